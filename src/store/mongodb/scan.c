/* Ranges are bounds on the index, not filters: $gte and $lt match only values of their own type. */
#include "store/mongodb/scan.h"

#include "store/mongodb/catalog.h"
#include "store/mongodb/part.h"

enum {
    DOCUMENTS_PER_RANGE = 25000,
    RANGES_PER_CURSOR = 8,
    MOST_RANGES = 512
};

char *dv_mongo_range(const char *start_name, dv_slice start, dv_slice max)
{
    dv_buffer out = {0};
    size_t begun = dv_bson_begin(&out);
    if (start.data)
        dv_mongo_add(&out, start_name, BSON_TYPE_DOCUMENT, start);
    if (max.data)
        dv_mongo_add(&out, "max", BSON_TYPE_DOCUMENT, max);
    dv_bson_end(&out, begun);
    char *text = g_base64_encode((const guchar *)out.data, out.size);
    dv_buffer_clear(&out);
    return text;
}

/* Distinct ids at random, in the index's order, or none for a small collection. */
static bson_t *sample_ids(dv_mongo *store, const dv_table *table, size_t cursors, dv_error *err)
{
    g_autoptr(bson_t) counted =
        dv_mongo_ask(store, table->keyspace, BCON_NEW("count", BCON_UTF8(table->name)), err);
    if (!counted)
        return NULL;
    int64_t size = MIN(dv_mongo_integer(dv_mongo_bytes(counted), "n") / DOCUMENTS_PER_RANGE,
                       (int64_t)MIN(cursors * RANGES_PER_CURSOR, MOST_RANGES));
    if (size == 0)
        return bson_new();
    /* clang-format off */
    bson_t *command = BCON_NEW(
        "aggregate", BCON_UTF8(table->name),
        "pipeline", "[",
            "{", "$sample", "{", "size", BCON_INT64(size), "}", "}",
            "{", "$group", "{", "_id", "$_id", "}", "}",
            "{", "$match", "{", "_id", "{",
                "$nin", "[", BCON_MINKEY, BCON_MAXKEY, "]", "}", "}", "}",
            "{", "$sort", "{", "_id", BCON_INT32(1), "}", "}",
        "]",
        "cursor", "{", "batchSize", BCON_INT64(size + 1), "}");
    /* clang-format on */
    return dv_mongo_ask(store, table->keyspace, command, err);
}

static const char *keep_range(dv_mongo *store, dv_slice min, dv_slice max)
{
    g_autofree char *range = dv_mongo_range("min", min, max);
    return dv_arena_copy(&store->arena, dv_slice_of(range));
}

static const char *const *plan_ranges(dv_mongo *store, const dv_mongo_scan *scan, size_t cursors,
                                      dv_error *err)
{
    g_autoptr(bson_t) sample =
        scan->by_id ? sample_ids(store, scan->table, cursors, err) : bson_new();
    if (!sample)
        return NULL;
    const char **ranges = dv_arena_new(&store->arena, const char *, MOST_RANGES + 3);
    g_autoptr(bson_t) greatest = BCON_NEW("_id", BCON_MAXKEY);
    bson_iter_t id = dv_bson_members(dv_mongo_part(dv_mongo_bytes(sample), "cursor.firstBatch"));
    dv_slice min = {0};
    size_t count = 0;
    for (bool more = scan->by_id; more;) {
        more = count < MOST_RANGES && bson_iter_next(&id);
        dv_slice max = more ? dv_bson_raw(&id) : dv_mongo_bytes(greatest);
        ranges[count++] = keep_range(store, min, max);
        min = max;
    }
    ranges[count] = keep_range(store, min, (dv_slice){0});
    return ranges;
}

static bool select_columns(dv_mongo *store, dv_mongo_scan *scan, const dv_read_plan *plan,
                           dv_scan_traits *traits, dv_error *err)
{
    const dv_table *table = plan->table;
    for (size_t i = 0; i < table->column_count; i++)
        dv_names_add(scan->names, dv_slice_of(table->columns[i].name));
    const dv_type **types = dv_arena_new(&store->arena, const dv_type *, scan->width);
    scan->columns = dv_arena_new(&store->arena, size_t, scan->width);
    for (size_t i = 0; i < scan->width; i++) {
        const dv_term *term = &plan->selection[i];
        if (term->kind != DV_TERM_COLUMN)
            return dv_fail(err, "schema.mapping: MongoDB unloads only fields, not %s", term->text);
        scan->columns[i] = dv_names_find_exactly(scan->names, dv_slice_of(term->text));
        types[i] = table->columns[scan->columns[i]].type;
    }
    scan->whole = scan->width == 1 && types[0] == dv_plain_type(DV_KIND_DOCUMENT);
    traits->types = types;
    return true;
}

dv_scan *dv_mongo_open_scan(dv_store *opaque, const dv_read_plan *plan, size_t threads,
                            dv_scan_traits *traits, dv_error *err)
{
    dv_mongo *store = (dv_mongo *)opaque;
    const dv_mongo_collection *collection = plan->table->native;
    dv_mongo_scan *scan = dv_arena_new(&store->arena, dv_mongo_scan, 1);
    *scan = (dv_mongo_scan){.store = store,
                            .table = plan->table,
                            .by_id = collection->has_id_index && !collection->has_collation &&
                                     !dv_part_is_serial(&plan->part, plan->table),
                            .part = plan->part,
                            .filter = dv_mongo_filter(&plan->part, err),
                            .names = dv_names_new(),
                            .width = plan->selection_count};
    size_t connections = (size_t)dv_setting_integer(store->settings, "store.maxConnections");
    *traits = (dv_scan_traits){.cursors = MIN(threads, connections), .resumable = scan->by_id};
    if (scan->filter && select_columns(store, scan, plan, traits, err) &&
        (traits->ranges = plan_ranges(store, scan, traits->cursors, err)))
        return (dv_scan *)scan;
    dv_mongo_close_scan((dv_scan *)scan);
    return NULL;
}

void dv_mongo_close_scan(dv_scan *scan)
{
    bson_destroy(((dv_mongo_scan *)scan)->filter);
    dv_names_free(((dv_mongo_scan *)scan)->names);
}
