#include "store/cassandra/read/scan.h"

#include "store/cassandra/cql/term.h"
#include "store/cassandra/read/part.h"
#include "store/cassandra/read/range.h"
#include "store/cassandra/value/types.h"

enum {
    DEFAULT_SPLITS = 16,
    MOST_SPLITS = 1 << 20,
    FEWEST_CURSORS = 4,
    MOST_CURSORS = 32
};

typedef struct cut {
    size_t round;
    char *text;
} cut;

static void cut_range(GArray *cuts, dv_cql_token start, dv_cql_token end, double longest)
{
    if (start >= end)
        return;
    unsigned __int128 length = (unsigned __int128)end - (unsigned __int128)start;
    size_t count = (size_t)((double)length / longest) + 1;
    dv_cql_range range = {.end = start};
    for (size_t i = 0; i < count; i++) {
        range.start = range.end;
        range.end = i + 1 < count ? range.start + (dv_cql_token)(length / count) : end;
        cut cut = {i, dv_cql_range_text(&range)};
        g_array_append_val(cuts, cut);
    }
}

static int compare_rounds(const void *a, const void *b)
{
    size_t x = ((const cut *)a)->round, y = ((const cut *)b)->round;
    return (x > y) - (x < y);
}

static dv_cql_token shard_start(const dv_cql_partitioner *partitioner, uint32_t index,
                                uint32_t count)
{
    if (index == count)
        return partitioner->max;
    unsigned __int128 length =
        (unsigned __int128)partitioner->max - (unsigned __int128)partitioner->min;
    return partitioner->min + (dv_cql_token)(length / count * index);
}

/* Neighbours in the list are in different ring ranges, which spreads the work over the nodes. */
static void plan_ranges(dv_cql_scan *scan, dv_shard shard)
{
    const dv_cql_ring *ring = &scan->session->ring;
    uint32_t shards = MAX(shard.count, 1);
    dv_cql_token start = shard_start(ring->partitioner, shard.index, shards);
    dv_cql_token max = shard_start(ring->partitioner, shard.index + 1, shards);
    int64_t wanted = dv_setting_integer(scan->session->settings, "schema.splits");
    double splits = wanted > 0 ? (double)MIN(wanted, MOST_SPLITS) : DEFAULT_SPLITS;
    double longest = ((double)max - (double)start) / (scan->select.splits ? splits : 0.5);
    g_autoptr(GArray) cuts = g_array_new(FALSE, FALSE, sizeof(cut));
    for (size_t i = 0; scan->select.splits && i < ring->mark_count; i++) {
        dv_cql_token end = CLAMP(ring->marks[i].token, start, max);
        cut_range(cuts, start, end, longest);
        start = end;
    }
    cut_range(cuts, start, max, longest);
    g_array_sort(cuts, compare_rounds);
    for (size_t i = 0; i < cuts->len; i++)
        g_ptr_array_add(scan->ranges, g_array_index(cuts, cut, i).text);
    g_ptr_array_add(scan->ranges, NULL);
}

static size_t choose_cursors(const dv_cql_scan *scan, size_t threads)
{
    const dv_cql_session *session = scan->session;
    size_t cursors = (size_t)dv_setting_integer(session->settings, "engine.maxConcurrentQueries");
    if (cursors == 0)
        cursors = CLAMP(MAX(threads, 2 * session->ring.local_count), FEWEST_CURSORS, MOST_CURSORS);
    return MIN(MIN(cursors, session->max_requests), scan->ranges->len - 1);
}

static bool names_column(const dv_term *term, const char *name)
{
    return term->kind == DV_TERM_COLUMN && strcmp(term->text, name) == 0;
}

/* Asked for the key alone, the server reads every value of a row. Asked for one more column, it
 * skips the others. NULL where none is surely small, or a partition may have only static values. */
static const dv_column *column_to_count_by(const dv_cql_table *table)
{
    const dv_table *all = &table->table;
    if (table->has_statics || all->column_count < all->key_count + 2)
        return NULL;
    for (const dv_column *at = all->columns + all->key_count; at < all->columns + all->column_count;
         at++)
        if (!dv_type_is_nested(at->type) && dv_cql_vector_item_size(at->type) > 0)
            return at;
    return NULL;
}

/* Adds the columns of the primary key that the selection lacks. */
static bool select_from_table(dv_cql_scan *scan, dv_cql_session *session, const dv_read_plan *plan,
                              dv_error *err)
{
    dv_arena *arena = &session->arena;
    const dv_cql_table *table = scan->table = plan->table->native;
    g_autoptr(GString) text = g_string_new("SELECT");
    size_t count = 0, *key = dv_arena_new(arena, size_t, plan->table->key_count);
    for (; count < plan->selection_count; count++) {
        g_string_append(text, count ? ", " : " ");
        dv_cql_select_term(text, &plan->selection[count], arena);
    }
    for (size_t i = 0; i < plan->table->key_count; i++) {
        const char *name = plan->table->columns[i].name;
        while (key[i] < plan->selection_count && !names_column(&plan->selection[key[i]], name))
            key[i]++;
        if (key[i] < plan->selection_count)
            continue;
        g_string_append_printf(text, "%s%s", count ? ", " : " ", dv_cql_name(name, arena));
        key[i] = count++;
    }
    const dv_column *small = plan->selection_count == 0 ? column_to_count_by(table) : NULL;
    if (small) {
        g_string_append_printf(text, ", %s", dv_cql_name(small->name, arena));
        count++;
    }
    g_string_append_printf(text, " FROM %s", table->cql_name);
    if (!dv_cql_add_part(text, scan, &plan->part, arena, err))
        return false;
    scan->key = scan->select.splits ? key : NULL;
    scan->select.statement = dv_cql_prepare(&session->control, text->str, err);
    if (!scan->select.statement)
        return dv_fail_within(err, "Cassandra does not take %.600s", text->str);
    return scan->select.statement->results.count == count ||
           dv_fail(err, "Cassandra did not describe every result of %s", text->str);
}

static size_t result_named(const dv_table *table, const dv_term *term)
{
    const dv_column *column =
        term->kind == DV_TERM_COLUMN ? dv_table_column(table, term->text) : NULL;
    return column ? (size_t)(column - table->columns) : SIZE_MAX;
}

static bool select_from_query(dv_cql_scan *scan, dv_cql_session *session, const dv_read_plan *plan,
                              dv_error *err)
{
    if (!dv_part_is_whole(&plan->part))
        return dv_fail(err, "CQL has no subqueries, so conditions, order and limit belong in "
                            "schema.query (-query) itself");
    const dv_cql_query *query = plan->table->native;
    scan->table = query->target;
    scan->select = query->select;
    if (plan->selection_count == 0)
        scan->select.statement =
            dv_cql_prepare(&session->control, query->select.counting_text, err);
    for (size_t i = 0; i < plan->selection_count; i++)
        if (result_named(plan->table, &plan->selection[i]) == SIZE_MAX)
            return dv_fail(err, "functions and constants belong in schema.query (-query) itself");
    return scan->select.statement != NULL;
}

static bool is_write_time(const dv_term *term, const dv_type *type)
{
    return term->kind == DV_TERM_CALL && type->code == DV_CQL_BIGINT &&
           (g_ascii_strcasecmp(term->text, "writetime") == 0 ||
            g_ascii_strcasecmp(term->text, "maxwritetime") == 0);
}

static void describe_fields(dv_cql_scan *scan, const dv_read_plan *plan, dv_arena *arena)
{
    bool empties =
        strcmp(dv_setting_text(scan->session->settings, "schema.nullCollections"), "empty") == 0;
    dv_cql_field *fields = dv_arena_new(arena, dv_cql_field, plan->selection_count);
    for (size_t i = 0; i < plan->selection_count; i++) {
        const dv_term *term = &plan->selection[i];
        dv_cql_field *field = &fields[i];
        field->result = plan->table->query ? result_named(plan->table, term) : i;
        field->type = scan->select.statement->results.items[field->result].type;
        if (is_write_time(term, field->type))
            field->type = dv_cql_scalar_type(DV_CQL_WRITE_TIME);
        size_t column = result_named(&scan->table->table, term);
        field->null_is_empty = empties && dv_cql_is_collection(field->type) && column != SIZE_MAX &&
                               scan->table->details[column].has_cells;
    }
    scan->fields = fields;
    scan->field_count = plan->selection_count;
}

static dv_cql_scan *new_scan(dv_cql_session *session, const dv_read_plan *plan, size_t threads,
                             dv_error *err)
{
    dv_cql_scan *scan = g_new0(dv_cql_scan, 1);
    scan->session = session;
    scan->statements = g_ptr_array_new();
    scan->ranges = g_ptr_array_new_with_free_func(g_free);
    dv_shard shard = plan->part.shard;
    dv_read_plan unsharded = *plan;
    unsharded.part.shard = (dv_shard){0};
    if (!(plan->table->query ? select_from_query : select_from_table)(scan, session, &unsharded,
                                                                      err) ||
        !(scan->select.splits || shard.count <= 1 ||
          dv_fail(err, "executor.shard: a query that names its partitions, sorts or aggregates "
                       "cannot be cut into token ranges"))) {
        dv_cql_close_scan((dv_scan *)scan);
        return NULL;
    }
    g_ptr_array_add(scan->statements, (void *)scan->select.statement);
    describe_fields(scan, plan, &session->arena);
    plan_ranges(scan, shard);
    scan->cursors = choose_cursors(scan, threads);
    dv_note(session->notes, DV_DETAIL, "Query, in %u ranges: %s", scan->ranges->len - 1,
            scan->select.statement->text);
    return scan;
}

dv_cql_scan *dv_cql_open_key_scan(dv_cql_session *session, const dv_read_plan *plan, dv_error *err)
{
    return new_scan(session, plan, g_get_num_processors(), err);
}

dv_scan *dv_cql_open_scan(dv_store *store, const dv_read_plan *plan, size_t threads,
                          dv_scan_traits *traits, dv_error *err)
{
    dv_cql_session *session = dv_cql_session_of(store);
    dv_cql_scan *scan = new_scan(session, plan, threads, err);
    if (!scan)
        return NULL;
    const dv_type **types = dv_arena_new(&session->arena, const dv_type *, scan->field_count);
    for (size_t i = 0; i < scan->field_count; i++)
        types[i] = scan->fields[i].type;
    *traits = (dv_scan_traits){.types = types,
                               .ranges = (const char *const *)scan->ranges->pdata,
                               .cursors = scan->cursors,
                               .resumable = scan->key != NULL};
    return (dv_scan *)scan;
}

void dv_cql_close_scan(dv_scan *scan)
{
    g_ptr_array_unref(((dv_cql_scan *)scan)->statements);
    g_ptr_array_unref(((dv_cql_scan *)scan)->ranges);
    g_free(scan);
}

bool dv_cql_is_empty(dv_store *store, const dv_table *table, bool *empty, dv_error *err)
{
    dv_cql_session *session = dv_cql_session_of(store);
    const dv_cql_table *own =
        table->query ? ((const dv_cql_query *)table->native)->target : table->native;
    dv_cql_result first = {0};
    /* With no placement, it is a table that a dry run would have created. */
    if (own->placement.set_count > 0 &&
        !dv_cql_select(&session->control, &first, err, "SELECT %s FROM %s LIMIT 1",
                       own->partition_key, own->cql_name))
        return false;
    *empty = first.count == 0;
    return true;
}
