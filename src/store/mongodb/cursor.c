/* One range's documents, as rows. */
#include "codec/json/bucket.h"
#include "codec/json/writer.h"
#include "core/bounds.h"
#include "core/stop.h"
#include "store/mongodb/fields.h"
#include "store/mongodb/part.h"
#include "store/mongodb/scan.h"

#define BATCH_BYTES (256 * DV_KIB)
#define BATCH_CELLS (64 * DV_KIB)
#define FIRST_PAUSE_MICROSECONDS 100000
#define DOCUMENTS_PER_REPLY 10000
#define MAX_RETRIES 7
#define NEW_TYPE "a field has a type that it did not have when the unload began; unload again"

typedef struct cursor {
    const dv_mongo_scan *scan;
    dv_mongo_link link;
    mongoc_cursor_t *found;
    char *range;    /* What is left after the last batch. */
    GBytes *bounds; /* Of the range that `found` reads. */
    bool at_start;  /* The next document may be the one that the range starts after. */
    bool ended;
    GArray *documents; /* dv_slice: those of the last batch, in its arena. */
    GArray *id_ends;
    dv_buffer ids;
    dv_cell *fields; /* One for each of the table's columns. */
} cursor;

dv_cursor *dv_mongo_open_cursor(dv_scan *opaque, dv_error *err)
{
    (void)err;
    const dv_mongo_scan *scan = (const dv_mongo_scan *)opaque;
    cursor *self = g_new(cursor, 1);
    *self = (cursor){.scan = scan,
                     .link = {.store = scan->store},
                     .documents = g_array_new(false, false, sizeof(dv_slice)),
                     .id_ends = g_array_new(false, false, sizeof(size_t)),
                     .fields = g_new(dv_cell, scan->table->column_count)};
    return (dv_cursor *)self;
}

static void end_query(cursor *self)
{
    if (self->found)
        self->scan->store->mongoc.cursor_destroy(g_steal_pointer(&self->found));
}

void dv_mongo_close_cursor(dv_cursor *opaque)
{
    cursor *self = (cursor *)opaque;
    end_query(self);
    dv_mongo_disconnect(&self->link);
    g_free(self->range);
    g_clear_pointer(&self->bounds, g_bytes_unref);
    g_array_unref(self->documents);
    g_array_unref(self->id_ends);
    dv_buffer_clear(&self->ids);
    g_free(self->fields);
    g_free(self);
}

bool dv_mongo_seek(dv_cursor *opaque, const char *range, dv_error *err)
{
    (void)err;
    cursor *self = (cursor *)opaque;
    end_query(self);
    g_free(self->range);
    self->range = g_strdup(range);
    self->ended = false;
    return true;
}

static dv_slice all_bounds(const cursor *self)
{
    return (dv_slice){g_bytes_get_data(self->bounds, NULL), g_bytes_get_size(self->bounds)};
}

static dv_slice bound(const cursor *self, const char *name)
{
    return dv_mongo_has(all_bounds(self), name) ? dv_mongo_part(all_bounds(self), name)
                                                : (dv_slice){0};
}

static void add_bound(bson_t *options, const char *name, dv_slice id)
{
    bson_t view;
    if (id.data && bson_init_static(&view, (const uint8_t *)id.data, id.size))
        BSON_APPEND_DOCUMENT(options, name, &view);
}

static bool begin_query(cursor *self, dv_error *err)
{
    gsize size;
    guchar *decoded = g_base64_decode(self->range, &size);
    g_clear_pointer(&self->bounds, g_bytes_unref);
    self->bounds = g_bytes_new_take(decoded, size);
    if (size == 0 || dv_bson_problem(all_bounds(self)))
        return dv_fail(err,
                       "the job's saved progress is damaged; --job.resume never starts afresh");
    bson_t *options = BCON_NEW("batchSize", BCON_INT32(DOCUMENTS_PER_REPLY));
    if (self->scan->by_id)
        BCON_APPEND(options, "hint", "{", "_id", BCON_INT32(1), "}", "sort", "{", "_id",
                    BCON_INT32(1), "}");
    dv_mongo_add_order(options, &self->scan->part);
    self->at_start = bound(self, "after").data != NULL;
    /* An upper bound is never included, not even the one that the server assumes. So the last range
     * has none, and asks for the greatest possible id by name. */
    g_autoptr(bson_t) filter = bson_copy(self->scan->filter);
    if (bound(self, "max").data) {
        add_bound(options, "min", bound(self, self->at_start ? "after" : "min"));
        add_bound(options, "max", bound(self, "max"));
    } else if (self->scan->by_id) {
        BCON_APPEND(filter, "_id", BCON_MAXKEY);
    }
    self->found = dv_mongo_find(&self->link, self->scan->table, filter, options, err);
    return self->found != NULL;
}

static dv_slice id_at(const cursor *self, size_t row)
{
    size_t start = row > 0 ? g_array_index(self->id_ends, size_t, row - 1) : 0;
    return (dv_slice){self->ids.data + start, g_array_index(self->id_ends, size_t, row) - start};
}

/* Returns false for the document that an earlier batch or run ended with. */
static bool keep_id(cursor *self, dv_slice document)
{
    size_t start = dv_bson_begin(&self->ids);
    bson_iter_t id = dv_bson_members(document);
    if (bson_iter_find(&id, "_id"))
        dv_mongo_add(&self->ids, "_id", bson_iter_type(&id), dv_bson_raw(&id));
    dv_bson_end(&self->ids, start);
    bool repeated =
        self->at_start && dv_slice_equal(dv_buffer_slice(&self->ids), bound(self, "after"));
    self->at_start = false;
    if (repeated)
        self->ids.size = start;
    else
        g_array_append_val(self->id_ends, self->ids.size);
    return !repeated;
}

static bool gather(cursor *self, dv_arena *arena, dv_error *err)
{
    g_array_set_size(self->documents, 0);
    g_array_set_size(self->id_ends, 0);
    self->ids.size = 0;
    if (!self->ended && !self->found && !begin_query(self, err))
        return false;
    size_t bytes = 0;
    while (!self->ended && bytes < BATCH_BYTES &&
           self->documents->len * self->scan->width < BATCH_CELLS) {
        dv_slice document;
        if (!dv_mongo_next(&self->link, self->found, &document, err))
            return false;
        self->ended = !document.data;
        if (self->ended || (self->scan->by_id && !keep_id(self, document)))
            continue;
        document.data = dv_arena_copy(arena, document);
        g_array_append_val(self->documents, document);
        bytes += document.size;
    }
    return true;
}

/* A lost connection, or a cursor that the server gave up waiting on, costs only the batch. */
static bool gather_patiently(cursor *self, dv_arena *arena, dv_error *err)
{
    for (unsigned tries = 0; !gather(self, arena, err); tries++) {
        end_query(self);
        dv_mongo_disconnect(&self->link);
        if (err->fault != DV_TRANSIENT && err->fault != DV_UNKNOWN)
            return dv_fail(err, "%s", err->text);
        if (!self->scan->by_id || tries == MAX_RETRIES)
            return dv_fail_as(err, DV_TRANSIENT, "a range of %s cannot be read: %s",
                              self->scan->table->name, err->text);
        dv_note(self->scan->store->notes, DV_WARNING, "%s; trying again", err->text);
        if (!dv_pause((int64_t)FIRST_PAUSE_MICROSECONDS << tries, err))
            return false;
    }
    return true;
}

static dv_cell cell_of(const dv_type *type, const bson_iter_t *member, dv_arena *arena)
{
    if (type->flags & DV_TYPE_ANY_VALUE && !BSON_ITER_HOLDS_NULL(member))
        return dv_bson_box(member, arena);
    if (!BSON_ITER_HOLDS_OID(member))
        return dv_bson_cell(member, arena);
    char *hex = dv_arena_alloc(arena, 2 * sizeof(bson_oid_t) + 1);
    bson_oid_to_string(bson_iter_oid(member), hex);
    return dv_bytes_cell(DV_TEXT, hex, 2 * sizeof(bson_oid_t));
}

/* Returns why the document cannot be a row, or NULL. */
static const char *split(cursor *self, dv_slice document, dv_cell *cells, dv_arena *arena)
{
    const dv_mongo_scan *scan = self->scan;
    const dv_table *table = scan->table;
    memset(self->fields, 0, table->column_count * sizeof *self->fields);
    size_t next = 0;
    for (bson_iter_t member = dv_bson_members(document); bson_iter_next(&member); next++) {
        dv_slice key = dv_bson_key(&member);
        if (next >= table->column_count || !dv_slice_is(key, table->columns[next].name))
            next = dv_names_find_exactly(scan->names, key);
        if (next == DV_NO_NAME && table->lists_every_field)
            return "it has a field that no document had when the unload began; unload again";
        if (next == DV_NO_NAME)
            continue;
        if (self->fields[next].tag != DV_UNSET)
            return "it has one field twice; unload it as BSON";
        if (!dv_mongo_type_holds(table->columns[next].type, &member))
            return NEW_TYPE;
        self->fields[next] = cell_of(table->columns[next].type, &member, arena);
    }
    for (size_t i = 0; i < scan->width; i++) {
        const dv_column *column = &table->columns[scan->columns[i]];
        bson_iter_t nested;
        cells[i] = self->fields[scan->columns[i]];
        if (cells[i].tag != DV_UNSET || !strchr(column->name, '.') ||
            !dv_mongo_member(document, column->name, &nested))
            continue;
        if (!dv_mongo_type_holds(column->type, &nested))
            return NEW_TYPE;
        cells[i] = cell_of(column->type, &nested, arena);
    }
    return NULL;
}

static dv_cell whole_document(const dv_table *table, dv_slice document, dv_arena *arena)
{
    if (!table->bucket || dv_bucket_is_keyed(table->bucket))
        return dv_bytes_cell(DV_BSON, document.data, document.size);
    dv_buffer out = {0};
    dv_bson_add_renamed(document, "_id", DV_BUCKET_OWN_ID, "_id", &out);
    return dv_buffer_to_cell(&out, DV_BSON, arena);
}

bool dv_mongo_fetch(dv_cursor *opaque, dv_batch *batch, dv_error *err)
{
    cursor *self = (cursor *)opaque;
    if (!gather_patiently(self, &batch->arena, err))
        return false;
    dv_batch_shape(batch, self->scan->width, self->documents->len);
    for (size_t row = 0; row < batch->count; row++) {
        dv_slice document = g_array_index(self->documents, dv_slice, row);
        dv_cell *cells = dv_batch_row(batch, row);
        const char *problem = dv_bson_problem(document);
        if (!problem && self->scan->whole)
            cells[0] = whole_document(self->scan->table, document, &batch->arena);
        else if (!problem)
            problem = split(self, document, cells, &batch->arena);
        if (!problem)
            continue;
        memset(cells, 0, batch->width * sizeof *cells);
        if (self->scan->by_id)
            cells[0] = dv_bytes_cell(DV_BSON, dv_arena_copy(&batch->arena, id_at(self, row)),
                                     id_at(self, row).size);
        dv_batch_reject(batch, row, DV_STAGE_MAPPING, NULL,
                        dv_arena_printf(&batch->arena, "the document is left out: %s", problem));
    }
    if (self->scan->by_id && batch->count > 0) {
        g_free(self->range);
        self->range = dv_mongo_rest(opaque, batch, batch->count - 1);
    }
    return true;
}

char *dv_mongo_rest(dv_cursor *opaque, const dv_batch *batch, size_t row)
{
    (void)batch;
    const cursor *self = (const cursor *)opaque;
    return dv_mongo_range("after", id_at(self, row), bound(self, "max"));
}
