#include "store/mongodb/bulk.h"

#include <inttypes.h>

#include "store/mongodb/key.h"

enum {
    IMMUTABLE_FIELD = 66,
    FAILED_VALIDATION = 121,
    /* From here, a server can be told not to put the time in place of an empty BSON timestamp. */
    KEEPS_EMPTY_TIMESTAMPS = 25,
    KEYS_PER_LOOK_UP = 200
};

static void add_flag(dv_buffer *out, const char *key, bool value)
{
    dv_mongo_add(out, key, BSON_TYPE_BOOL, (dv_slice){&(char){(char)value}, 1});
}

static void *hash_of_names(dv_slice document)
{
    uint64_t hash = 1;
    for (bson_iter_t member = dv_bson_members(document); bson_iter_next(&member);) {
        dv_cell name = dv_bytes_cell(DV_TEXT, bson_iter_key(&member), bson_iter_key_len(&member));
        if (strcmp(name.bytes, "_id") != 0)
            hash = dv_cell_hash(&name, hash);
    }
    return GSIZE_TO_POINTER(hash);
}

static bool has_plain_names(dv_slice document)
{
    for (bson_iter_t member = dv_bson_members(document); bson_iter_next(&member);) {
        const char *name = bson_iter_key(&member);
        bool nests = BSON_ITER_HOLDS_DOCUMENT(&member) || BSON_ITER_HOLDS_ARRAY(&member);
        if (!*name || *name == '$' || strchr(name, '.') ||
            (nests && !has_plain_names(dv_bson_raw(&member))))
            return false;
    }
    return true;
}

/* $set is cheaper than the pipeline, and does the same where it adds no field and sees no path. */
static bool can_set(const dv_mongo_bulk *bulk, dv_slice document)
{
    uint64_t key;
    return bulk->existing && dv_mongo_hash_key(bulk->writer->key, document, &key) &&
           g_hash_table_lookup(bulk->existing, GSIZE_TO_POINTER(key)) == hash_of_names(document) &&
           has_plain_names(document);
}

static void add_statement(dv_mongo_bulk *bulk, dv_mongo_operation operation, size_t row)
{
    const dv_mongo_writer *writer = bulk->writer;
    const dv_write *write = bulk->write;
    dv_buffer *out = &bulk->command;
    dv_slice document = dv_mongo_document(write, row);
    if (operation == DV_MONGO_INSERT) {
        dv_mongo_add_identified(document, write->load_id, write->first + write->rows[row].number,
                                out);
        return;
    }
    size_t filter = dv_mongo_open(out, "q", BSON_TYPE_DOCUMENT);
    dv_mongo_add_filter(writer->key, document, out);
    dv_bson_end(out, filter);
    if (operation == DV_MONGO_DELETE) {
        dv_mongo_add(out, "limit", BSON_TYPE_INT32, (dv_slice){0});
        dv_bson_add_int32(out, writer->key_is_unique);
        return;
    }
    bool sets = can_set(bulk, document);
    if (!sets)
        dv_mongo_add(out, "u", BSON_TYPE_ARRAY, dv_mongo_bytes(writer->pipeline));
    size_t holder = dv_mongo_open(out, sets ? "u" : "c", BSON_TYPE_DOCUMENT);
    dv_mongo_add(out, sets ? "$set" : "row", BSON_TYPE_DOCUMENT, document);
    dv_bson_end(out, holder);
    add_flag(out, "upsert", writer->mode != DV_UPDATE);
    add_flag(out, "multi", !writer->key_is_unique && writer->mode != DV_IGNORE);
}

static bson_t *build(dv_mongo_bulk *bulk, dv_mongo_operation operation, const size_t *rows,
                     size_t count)
{
    static const char *const names[][2] = {
        {"insert", "documents"}, {"update", "updates"}, {"delete", "deletes"}};
    const dv_mongo *store = bulk->writer->store;
    dv_buffer *out = &bulk->command;
    out->size = 0;
    size_t start = dv_bson_begin(out);
    dv_mongo_add(out, names[operation][0], BSON_TYPE_UTF8, (dv_slice){0});
    dv_bson_add_string(out, dv_slice_of(bulk->writer->table->name));
    add_flag(out, "ordered", false);
    if (bulk->skips_validator)
        add_flag(out, "bypassDocumentValidation", true);
    if (operation != DV_MONGO_DELETE && store->wire_version >= KEEPS_EMPTY_TIMESTAMPS)
        add_flag(out, "bypassEmptyTsReplacement", true);
    if (bulk->last && store->needs_journal) {
        size_t concern = dv_mongo_open(out, "writeConcern", BSON_TYPE_DOCUMENT);
        add_flag(out, "j", true);
        dv_bson_end(out, concern);
    }
    size_t list = dv_mongo_open(out, names[operation][1], BSON_TYPE_ARRAY);
    for (size_t i = 0; i < count; i++) {
        size_t item = dv_mongo_open_item(out, i);
        add_statement(bulk, operation, rows[i]);
        dv_bson_end(out, item);
    }
    dv_bson_end(out, list);
    dv_bson_end(out, start);
    return bson_new_from_data((const uint8_t *)out->data, out->size);
}

static void refuse(dv_mongo_bulk *bulk, size_t row, dv_slice failure)
{
    int64_t code = dv_mongo_integer(failure, "code");
    g_autofree char *cause = g_strdup_printf("%s (MongoDB error %" PRId64 ")",
                                             code == DV_MONGO_DUPLICATE_KEY ? "duplicate key"
                                             : code == FAILED_VALIDATION
                                                 ? "the document fails the collection's validator"
                                                 : "the server refused the document",
                                             code);
    g_autoptr(GString) detail = g_string_new(dv_mongo_text(failure, "errmsg"));
    dv_slice reasons = dv_mongo_part(failure, "errInfo.details");
    bson_t view;
    if (code == FAILED_VALIDATION &&
        bson_init_static(&view, (const uint8_t *)reasons.data, reasons.size)) {
        char *json = bson_as_relaxed_extended_json(&view, NULL);
        g_string_append_printf(detail, ": %s", json ? json : "");
        bson_free(json);
    }
    dv_write_mark(bulk->write, row, DV_ROW_REFUSED, cause, detail->str);
}

/* A long list of errors says no more of the later ones than their codes. */
static bool is_on_key(const dv_mongo_writer *writer, dv_slice failure)
{
    bool on_key = true;
    for (bson_iter_t field = dv_bson_members(dv_mongo_part(failure, "keyPattern"));
         bson_iter_next(&field);)
        on_key &= g_strv_contains(writer->key, bson_iter_key(&field));
    return on_key;
}

static bool read_reply(dv_mongo_bulk *bulk, dv_slice reply, const size_t *rows, size_t count,
                       dv_error *err)
{
    bulk->matched += (size_t)dv_mongo_integer(reply, "n");
    for (bson_iter_t item = dv_bson_members(dv_mongo_part(reply, "upserted"));
         bson_iter_next(&item);)
        bulk->created++;
    for (bson_iter_t item = dv_bson_members(dv_mongo_part(reply, "writeErrors"));
         bson_iter_next(&item);) {
        dv_slice failure = dv_bson_raw(&item);
        int64_t code = dv_mongo_integer(failure, "code");
        size_t index = (size_t)dv_mongo_integer(failure, "index");
        /* The server may have left the rest of the command undone. */
        if (index >= count || dv_mongo_is_passing(code))
            return dv_fail_as(err, DV_UNKNOWN, "%s: a write was cut short by error %" PRId64,
                              bulk->writer->store->base.name, code);
        refuse(bulk, rows[index], failure);
        dv_mongo_clash clash = {rows[index], is_on_key(bulk->writer, failure),
                                code == IMMUTABLE_FIELD};
        if (code == DV_MONGO_DUPLICATE_KEY || clash.on_id)
            g_array_append_val(bulk->clashes, clash);
    }
    return true;
}

bool dv_mongo_send(dv_mongo_bulk *bulk, dv_mongo_operation operation, const size_t *rows,
                   size_t count, dv_error *err)
{
    if (count == 0)
        return true;
    g_autoptr(bson_t) reply = dv_mongo_write(&bulk->link, bulk->writer->table->keyspace,
                                             build(bulk, operation, rows, count), err);
    if (reply)
        return read_reply(bulk, dv_mongo_bytes(reply), rows, count, err);
    if (err->fault != DV_BAD_ROW)
        return false;
    if (count == 1) {
        dv_write_mark(bulk->write, *rows, DV_ROW_REFUSED, "the server cannot read the document",
                      err->text);
        return true;
    }
    return dv_mongo_send(bulk, operation, rows, count / 2, err) &&
           dv_mongo_send(bulk, operation, rows + count / 2, count - count / 2, err);
}

static bson_t *any_of(const char *const *key, const dv_slice *documents, size_t count,
                      dv_buffer *out)
{
    out->size = 0;
    size_t start = dv_bson_begin(out), list = dv_mongo_open(out, "$or", BSON_TYPE_ARRAY);
    for (size_t i = 0; i < count; i++) {
        size_t item = dv_mongo_open_item(out, i);
        dv_mongo_add_filter(key, documents[i], out);
        dv_bson_end(out, item);
    }
    dv_bson_end(out, list);
    dv_bson_end(out, start);
    return bson_new_from_data((const uint8_t *)out->data, out->size);
}

static dv_cell *keep(dv_arena *arena, dv_slice document)
{
    dv_cell *cell = dv_arena_new(arena, dv_cell, 1);
    *cell = dv_bytes_cell(DV_BSON, dv_arena_copy(arena, document), document.size);
    return cell;
}

static bool look_up_at_once(dv_mongo_bulk *bulk, const char *const *key, const dv_slice *documents,
                            size_t count,
                            uint64_t (*hash)(const char *const *key, dv_slice document),
                            GHashTable *hashes, dv_error *err)
{
    g_autoptr(bson_t) filter = any_of(key, documents, count, &bulk->command);
    mongoc_cursor_t *cursor = dv_mongo_find(&bulk->link, bulk->writer->table, filter,
                                            BCON_NEW("batchSize", BCON_INT32(1000)), err);
    if (!cursor)
        return false;
    dv_slice found;
    bool ok;
    while ((ok = dv_mongo_next(&bulk->link, cursor, &found, err)) && found.data)
        g_hash_table_insert(hashes, GSIZE_TO_POINTER(hash(key, found)),
                            bulk->keeps_found ? keep(bulk->keeps_found, found)
                                              : hash_of_names(found));
    bulk->writer->store->mongoc.cursor_destroy(cursor);
    return ok;
}

bool dv_mongo_look_up(dv_mongo_bulk *bulk, const char *const *key, const dv_slice *documents,
                      size_t count, uint64_t (*hash)(const char *const *key, dv_slice document),
                      GHashTable *hashes, dv_error *err)
{
    if (count == 0)
        return true;
    if (count <= KEYS_PER_LOOK_UP) {
        if (look_up_at_once(bulk, key, documents, count, hash, hashes, err))
            return true;
        /* A key that no filter can hold is in no document, and its own write says what is wrong. */
        if (err->fault != DV_BAD_ROW || count == 1)
            return err->fault == DV_BAD_ROW;
    }
    size_t step = count > KEYS_PER_LOOK_UP ? KEYS_PER_LOOK_UP : (count + 1) / 2;
    for (size_t done = 0; done < count; done += step)
        if (!dv_mongo_look_up(bulk, key, documents + done, MIN(count - done, step), hash, hashes,
                              err))
            return false;
    return true;
}
