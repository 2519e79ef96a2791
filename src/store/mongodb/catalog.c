#include "store/mongodb/catalog.h"

#include <inttypes.h>

#include "core/text.h"
#include "store/mongodb/part.h"

/* The index on its key, whose name ends with its type, is what makes a bucket. */
#define BUCKET_INDEX "bucket_"

bool dv_mongo_make_final(dv_error *err)
{
    err->fault = err->fault == DV_INTERRUPTED ? DV_INTERRUPTED : DV_FATAL;
    return false;
}

bson_t *dv_mongo_ask(dv_mongo *store, const char *database, bson_t *command, dv_error *err)
{
    bson_t *reply = dv_mongo_read(&store->link, database, command, err);
    if (!reply)
        dv_mongo_make_final(err);
    return reply;
}

static bool change(dv_mongo *store, const char *database, bson_t *command, dv_error *err)
{
    g_autoptr(bson_t) reply = dv_mongo_write(&store->link, database, command, err);
    if (!reply)
        return dv_mongo_make_final(err);
    dv_slice failure = dv_mongo_part(dv_mongo_bytes(reply), "writeErrors.0");
    return !dv_mongo_has(failure, "code") ||
           dv_fail(err, "%s: a write failed with error code %" PRId64, store->base.name,
                   dv_mongo_integer(failure, "code"));
}

static const char *database_of(dv_mongo *store, const char *keyspace, dv_error *err)
{
    const char *name = keyspace ? keyspace : store->mongoc.uri_get_database(store->uri);
    if (name && *name)
        return dv_arena_copy(&store->arena, dv_slice_of(name));
    dv_fail(err, "the job names no MongoDB database; end store.url with /NAME, or set "
                 "schema.keyspace (-k)");
    return NULL;
}

static bson_iter_t first_batch(const bson_t *reply)
{
    return dv_bson_members(dv_mongo_part(dv_mongo_bytes(reply), "cursor.firstBatch"));
}

bool dv_mongo_list_tables(dv_store *opaque, const char *keyspace, GPtrArray *names,
                          GPtrArray *references, dv_error *err)
{
    (void)references;
    dv_mongo *store = (dv_mongo *)opaque;
    const char *database = database_of(store, keyspace, err);
    if (!database)
        return false;
    g_autoptr(bson_t) reply =
        dv_mongo_ask(store, database,
                     BCON_NEW("listCollections", BCON_INT32(1), "nameOnly", BCON_BOOL(true),
                              "authorizedCollections", BCON_BOOL(true)),
                     err);
    if (!reply)
        return false;
    for (bson_iter_t item = first_batch(reply); bson_iter_next(&item);) {
        const char *name = dv_mongo_text(dv_bson_raw(&item), "name");
        if (strcmp(dv_mongo_text(dv_bson_raw(&item), "type"), "view") != 0 &&
            !g_str_has_prefix(name, "system."))
            g_ptr_array_add(names, g_strdup(name));
    }
    return true;
}

static bool explain_absence(dv_store *store, const char *database, const char *name, dv_error *err)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (!dv_mongo_list_tables(store, database, names, NULL, err))
        return false;
    const char *nearest = dv_nearest(name, (const char *const *)names->pdata, names->len);
    dv_fail(err, "the database %s has no collection %s%s%s", database, name,
            nearest ? "; the nearest is " : "", nearest ? nearest : "");
    return true;
}

static dv_table *new_table(dv_mongo *store, const char *database, const char *name,
                           dv_mongo_collection collection)
{
    dv_mongo_collection *native = dv_arena_new(&store->arena, dv_mongo_collection, 1);
    *native = collection;
    dv_table *table = dv_arena_new(&store->arena, dv_table, 1);
    *table = (dv_table){.keyspace = database,
                        .name = dv_arena_copy(&store->arena, dv_slice_of(name)),
                        .schemaless = true,
                        .native = native};
    return table;
}

static void set_bucket(dv_table *table, dv_bucket bucket)
{
    table->bucket = bucket;
    /* Documents that were appended are read in the order of their arrival. */
    ((dv_mongo_collection *)table->native)->has_id_index &= !bucket || dv_bucket_is_keyed(bucket);
}

/* A user who may not list indexes may still read and write. */
static void read_indexes(dv_mongo *store, dv_table *table)
{
    dv_error refused;
    g_autoptr(bson_t) reply = dv_mongo_ask(
        store, table->keyspace, BCON_NEW("listIndexes", BCON_UTF8(table->name)), &refused);
    if (!reply)
        return;
    dv_mongo_collection *collection = (dv_mongo_collection *)table->native;
    for (bson_iter_t item = first_batch(reply); bson_iter_next(&item);) {
        dv_slice index = dv_bson_raw(&item);
        const char *name = dv_mongo_text(index, "name");
        collection->expires |= dv_mongo_has(index, "expireAfterSeconds");
        for (dv_bucket bucket = DV_BUCKET_HASH; bucket < DV_BUCKET_COUNT; bucket++)
            if (g_str_has_prefix(name, BUCKET_INDEX) && dv_mongo_has(index, "key." DV_BUCKET_KEY) &&
                strcmp(name + strlen(BUCKET_INDEX), dv_bucket_names[bucket]) == 0) {
                set_bucket(table, bucket);
                collection->has_loose_bucket_index = !dv_mongo_integer(index, "unique");
            }
    }
}

bool dv_mongo_describe(dv_store *opaque, const char *keyspace, const char *name,
                       const dv_table **table, dv_error *err)
{
    dv_mongo *store = (dv_mongo *)opaque;
    const char *database = database_of(store, keyspace, err);
    *table = NULL;
    if (!database)
        return false;
    g_autoptr(bson_t) reply = dv_mongo_ask(
        store, database,
        BCON_NEW("listCollections", BCON_INT32(1), "filter", "{", "name", BCON_UTF8(name), "}"),
        err);
    if (!reply)
        return false;
    dv_slice found = dv_mongo_part(dv_mongo_bytes(reply), "cursor.firstBatch.0");
    const char *type = dv_mongo_text(found, "type");
    if (!*type)
        return explain_absence(opaque, database, name, err);
    dv_table *made = new_table(store, database, name,
                               (dv_mongo_collection){
                                   .is_view = strcmp(type, "view") == 0,
                                   .has_unique_ids = strcmp(type, "collection") == 0,
                                   .has_id_index = dv_mongo_has(found, "idIndex"),
                                   .has_collation = dv_mongo_has(found, "options.collation"),
                                   .expires = dv_mongo_has(found, "options.expireAfterSeconds"),
                               });
    if (strcmp(type, "collection") == 0)
        read_indexes(store, made);
    *table = made;
    return true;
}

/* With a key, making its index makes the collection, so that a kill cannot leave only that. */
static bool create(dv_mongo *store, const dv_table *table, dv_error *err)
{
    const char *const *key = dv_setting_list(store->settings, "schema.key");
    if (!*key || g_strv_contains(key, "_id"))
        return change(store, table->keyspace, BCON_NEW("create", BCON_UTF8(table->name)), err);
    g_autoptr(bson_t) fields = bson_new();
    for (; *key; key++)
        BSON_APPEND_INT32(fields, *key, 1);
    return change(store, table->keyspace,
                  BCON_NEW("createIndexes", BCON_UTF8(table->name), "indexes", "[", "{", "key",
                           BCON_DOCUMENT(fields), "name", "key", "unique", BCON_BOOL(true), "}",
                           "]"),
                  err);
}

static bool mark_as_bucket(dv_mongo *store, const dv_table *table, dv_error *err)
{
    g_autofree char *name = g_strconcat(BUCKET_INDEX, dv_bucket_names[table->bucket], NULL);
    return change(store, table->keyspace,
                  BCON_NEW("createIndexes", BCON_UTF8(table->name), "indexes", "[", "{", "key", "{",
                           DV_BUCKET_KEY, BCON_INT32(1), "}", "name", BCON_UTF8(name), "unique",
                           BCON_BOOL(dv_bucket_is_keyed(table->bucket)), "sparse", BCON_BOOL(true),
                           "}", "]"),
                  err);
}

static bool check_found(const dv_mongo *store, const dv_table *found, dv_bucket wanted,
                        dv_error *err)
{
    const dv_mongo_collection *collection = found->native;
    if (collection->expires && !dv_setting_bool(store->settings, "schema.allowExpiring"))
        return dv_fail(err,
                       "%s has an expiry (TTL) index, so old documents would be deleted soon after "
                       "they are loaded; if that is meant, pass --allow-expiring "
                       "(schema.allowExpiring)",
                       found->name);
    if (wanted && (!collection->has_unique_ids || collection->has_collation))
        return dv_fail(err,
                       "%s cannot be a bucket: it is a view or a time series, or has a "
                       "collation; `davit load` fills those",
                       found->name);
    /* Unloading would take their own _id for their place, and drop it. */
    bool empty = true;
    if (wanted && !found->bucket && !dv_bucket_is_keyed(wanted) &&
        !dv_mongo_is_empty((dv_store *)store, found, &empty, err))
        return false;
    return empty || dv_fail(err, "%s has documents, so it cannot become a %s bucket", found->name,
                            dv_bucket_names[wanted]);
}

const dv_table *dv_mongo_extend(dv_store *opaque, const dv_table *wanted, dv_error *err)
{
    dv_mongo *store = (dv_mongo *)opaque;
    const dv_table *found;
    if (!dv_mongo_describe(opaque, wanted->keyspace, wanted->name, &found, err) ||
        (found && !check_found(store, found, wanted->bucket, err)))
        return NULL;
    dv_mongo_collection plain = {.has_unique_ids = true, .has_id_index = true};
    dv_table *table = new_table(store, database_of(store, wanted->keyspace, err), wanted->name,
                                found ? *(const dv_mongo_collection *)found->native : plain);
    table->columns = wanted->columns;
    table->column_count = wanted->column_count;
    bool is_bucket = found && found->bucket;
    set_bucket(table, is_bucket ? found->bucket : wanted->bucket);
    if (store->access != DV_ACCESS_WRITE || is_bucket)
        return table;
    if (table->bucket)
        return mark_as_bucket(store, table, err) ? table : NULL;
    return found || create(store, table, err) ? table : NULL;
}

static dv_mongo_indexing indexing_of(dv_slice index, const char *const *key)
{
    size_t matched = 0;
    bson_iter_t field = dv_bson_members(dv_mongo_part(index, "key"));
    while (bson_iter_next(&field) && g_strv_contains(key, bson_iter_key(&field)))
        matched++;
    bool unique = dv_mongo_integer(index, "unique") && !dv_mongo_has(index, "collation") &&
                  !dv_mongo_has(index, "partialFilterExpression");
    field = dv_bson_members(dv_mongo_part(index, "key"));
    size_t fields = 0;
    while (bson_iter_next(&field))
        fields++;
    if (unique && matched == fields && fields == g_strv_length((char **)key))
        return DV_MONGO_UNIQUE;
    return matched > 0 ? DV_MONGO_INDEXED : DV_MONGO_NOT_INDEXED;
}

bool dv_mongo_find_index(dv_mongo *store, const dv_table *table, const char *const *key,
                         dv_mongo_indexing *indexing, dv_error *err)
{
    const dv_table *found;
    *indexing = DV_MONGO_UNIQUE;
    if (g_strv_contains(key, "_id") && ((const dv_mongo_collection *)table->native)->has_unique_ids)
        return true;
    /* In a dry run, a collection may be only as it would be made. */
    if (!dv_mongo_describe(&store->base, table->keyspace, table->name, &found, err))
        return false;
    if (!found)
        return true;
    g_autoptr(bson_t) reply =
        dv_mongo_ask(store, table->keyspace, BCON_NEW("listIndexes", BCON_UTF8(table->name)), err);
    if (!reply)
        return false;
    *indexing = DV_MONGO_NOT_INDEXED;
    for (bson_iter_t item = first_batch(reply); bson_iter_next(&item);)
        *indexing = MAX(*indexing, indexing_of(dv_bson_raw(&item), key));
    return true;
}

bool dv_mongo_is_empty(dv_store *store, const dv_table *table, bool *empty, dv_error *err)
{
    g_autoptr(bson_t) reply = dv_mongo_ask((dv_mongo *)store, table->keyspace,
                                           BCON_NEW("find", BCON_UTF8(table->name), "limit",
                                                    BCON_INT32(1), "singleBatch", BCON_BOOL(true)),
                                           err);
    *empty = reply && !dv_mongo_has(dv_mongo_bytes(reply), "cursor.firstBatch.0");
    return reply != NULL;
}

/* Dropping the collection would be quicker, but would lose its indexes, validator and sharding. */
bool dv_mongo_truncate(dv_store *store, const dv_table *table, dv_error *err)
{
    return change((dv_mongo *)store, table->keyspace,
                  BCON_NEW("delete", BCON_UTF8(table->name), "deletes", "[", "{", "q", "{", "}",
                           "limit", BCON_INT32(0), "}", "]"),
                  err);
}

/* The count command only estimates, from figures that a crash or a moving shard leaves wrong. */
bool dv_mongo_count(dv_store *store, const dv_read_plan *plan, uint64_t *total, GString *lines,
                    dv_error *err)
{
    const dv_table *table = plan->table;
    g_autoptr(bson_t) filter = dv_mongo_filter(&plan->part, err);
    if (!filter)
        return false;
    g_autoptr(bson_t) reply = dv_mongo_ask(
        (dv_mongo *)store, table->keyspace,
        BCON_NEW("aggregate", BCON_UTF8(table->name), "pipeline", "[", "{", "$match",
                 BCON_DOCUMENT(filter), "}", "{", "$count", "n", "}", "]", "cursor", "{", "}"),
        err);
    if (!reply)
        return false;
    *total = (uint64_t)dv_mongo_integer(dv_mongo_bytes(reply), "cursor.firstBatch.0.n");
    if (plan->part.limit > 0)
        *total = MIN(*total, plan->part.limit);
    g_string_append_printf(lines, "%" PRIu64 "\n", *total);
    return true;
}

bool dv_mongo_execute(dv_store *opaque, const char *statements, dv_error *err)
{
    dv_mongo *store = (dv_mongo *)opaque;
    const char *database =
        database_of(store, dv_setting_text(store->settings, "schema.keyspace"), err);
    dv_slice text = dv_slice_of(statements);
    text.data = dv_arena_copy(&store->arena, text);
    dv_json_lexer lexer = dv_json_lex(text, 0, &store->arena);
    dv_buffer command = {0};
    bool ok = database != NULL;
    while (ok && dv_slice_trim((dv_slice){lexer.at, (size_t)(lexer.end - lexer.at)}).size > 0) {
        command.size = 0;
        if (dv_bson_add_json(&lexer, &command) == BSON_TYPE_DOCUMENT)
            ok = change(store, database,
                        bson_new_from_data((const uint8_t *)command.data, command.size), err);
        else
            ok = dv_fail(err, "a statement for MongoDB is a command in JSON, such as "
                              "{\"drop\": \"events\"}");
    }
    dv_buffer_clear(&command);
    return ok;
}
