#include "store/mongodb/writer.h"

#include "core/bounds.h"
#include "store/mongodb/catalog.h"
#include "store/mongodb/key.h"

#define MEMORY_PER_LANE (6 * DV_MIB)
#define MAX_RETRIES 10

const char *const dv_mongo_id_key[] = {"_id", NULL};

/* $set would sort new fields by name, and take a dot in one for a path. The document that an upsert
 * starts from has only the key's fields, which must not come first for that reason alone. */
static bson_t *pipeline_for(const dv_mongo_writer *writer)
{
#define IF_NEW "{\"$cond\": [{\"$eq\": [{\"$type\": \"$_id\"}, \"missing\"]}, \"$$row\", "
#define MERGED "{\"$mergeObjects\": [\"$$ROOT\", \"$$row\"]}"
    const char *result = MERGED;
    if (writer->table->bucket)
        result = "\"$$row\"";
    else if (writer->mode == DV_IGNORE)
        result = IF_NEW "\"$$ROOT\"]}";
    else if (writer->mode == DV_UPSERT && !g_strv_contains(writer->key, "_id"))
        result = IF_NEW MERGED "]}";
    g_autofree char *json = g_strdup_printf("{\"0\": {\"$replaceWith\": %s}}", result);
    return bson_new_from_json((const uint8_t *)json, -1, NULL);
}

static bool check_plan(const dv_write_plan *plan, dv_error *err)
{
    if (((const dv_mongo_collection *)plan->table->native)->is_view)
        return dv_fail(err, "%s is a view, which cannot be written", plan->table->name);
    for (size_t i = 0; i < plan->assignment_count; i++) {
        const dv_assignment *assignment = &plan->assignments[i];
        if (assignment->value.kind != DV_TERM_SLOT)
            return dv_fail(err, "schema.mapping: MongoDB has no function %s",
                           assignment->value.text);
        if (assignment->write_time || assignment->ttl)
            return dv_fail(err, "MongoDB keeps no write time or TTL with a value; remove them from "
                                "the job's schema settings");
    }
    return true;
}

static bool choose_key(dv_mongo *store, dv_mongo_writer *writer, dv_error *err)
{
    static const char *const bucket_key[] = {DV_BUCKET_KEY, NULL};
    if (dv_bucket_is_keyed(writer->table->bucket)) {
        writer->key = bucket_key;
        writer->key_is_unique = true;
        return !((const dv_mongo_collection *)writer->table->native)->has_loose_bucket_index ||
               dv_fail(err, "%s would get a key twice, since its index bucket_%s is not unique",
                       writer->table->name, dv_bucket_names[writer->table->bucket]);
    }
    const char *const *stated = dv_setting_list(store->settings, "schema.key");
    writer->key = *stated ? stated : dv_mongo_id_key;
    dv_mongo_indexing indexing;
    if (!dv_mongo_find_index(store, writer->table, writer->key, &indexing, err))
        return false;
    writer->key_is_unique = indexing == DV_MONGO_UNIQUE;
    if (writer->mode == DV_INSERT && !writer->key_is_unique) {
        if (*stated)
            dv_note(store->notes, DV_WARNING,
                    "%s has no unique index on schema.key, so an insert does not refuse a key that "
                    "it has; schema.mode = ignore passes over those",
                    writer->table->name);
        writer->key = dv_mongo_id_key;
    } else if (indexing == DV_MONGO_NOT_INDEXED) {
        dv_note(store->notes, DV_WARNING,
                "%s has no index on schema.key, so each record scans the whole collection",
                writer->table->name);
    }
    return true;
}

static bool hash_key(const dv_writer *writer, const dv_cell *cells, uint64_t *hash)
{
    return dv_mongo_hash_key(((const dv_mongo_writer *)writer)->key, dv_cell_slice(cells), hash);
}

/* One lane keeps the order of keys that `hash_key` cannot. A server on the same machine only spins
 * when it has more writers than cores. */
static size_t count_lanes(const dv_settings *settings, const dv_mongo_collection *collection,
                          dv_write_mode mode)
{
    if (collection->has_collation || (!collection->has_unique_ids && mode != DV_INSERT))
        return 1;
    size_t most = (size_t)dv_setting_integer(settings, "store.maxConnections");
    return dv_setting_given(settings, "store.maxConnections")
               ? most
               : MIN(most, MAX(g_get_num_processors(), 2));
}

dv_writer *dv_mongo_open_writer(dv_store *opaque, dv_write_plan *plan, const char *job,
                                size_t memory, dv_write_traits *traits, dv_error *err)
{
    (void)job;
    dv_mongo *store = (dv_mongo *)opaque;
    dv_mongo_writer *writer = dv_arena_new(&store->arena, dv_mongo_writer, 1);
    *writer = (dv_mongo_writer){.store = store, .table = plan->table, .mode = plan->mode};
    if (!check_plan(plan, err) || !choose_key(store, writer, err))
        return NULL;
    writer->pipeline = pipeline_for(writer);

    const dv_mongo_collection *collection = plan->table->native;
    bool appends = plan->table->bucket && !dv_bucket_is_keyed(plan->table->bucket);
    size_t lanes = appends ? 1 : count_lanes(store->settings, collection, plan->mode);
    bool inserts = plan->mode == DV_INSERT || plan->mode == DV_IGNORE;
    *traits = (dv_write_traits){.lanes = lanes,
                                .hash_key = collection->has_unique_ids ? hash_key : NULL,
                                .writer = (dv_writer *)writer,
                                .repeatable = !inserts,
                                .knows_own_rows = collection->has_unique_ids,
                                .adds_copies = inserts,
                                .memory = MIN(lanes * MEMORY_PER_LANE, memory / 4),
                                .max_retries = MAX_RETRIES};
    return (dv_writer *)writer;
}

void dv_mongo_close_writer(dv_writer *writer)
{
    bson_destroy(((dv_mongo_writer *)writer)->pipeline);
}
