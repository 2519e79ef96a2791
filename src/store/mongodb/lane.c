/* Rows go in rounds. No round has a key twice, so the server may apply each in any order. */
#include "store/mongodb/lane.h"

#include "core/bounds.h"
#include "store/mongodb/bulk.h"
#include "store/mongodb/key.h"

#define MAX_DOCUMENT_BYTES (16 * DV_MIB)
#define ROUND_BYTES DV_MIB
#define ROUND_ROWS 5000
/* A round ends once it has put off this many more rows than it has taken. */
#define SPARE_REPEATS 64
/* What an insert that is refused for its key costs the server, in look-ups of a key. */
#define CLASH_COST 16
#define PUT_BACK_TRIES 6
#define FIRST_PAUSE_MICROSECONDS 50000UL

typedef struct lane {
    dv_mongo_bulk bulk;
    GHashTable *keys;    /* Those in the round. */
    GHashTable *claimed; /* Documents that a row of this write has been counted for. */
    bool nearly_all_new; /* Of the keys in the last round of upserts. */
    size_t uncertain;    /* Rows of this write whose count may differ from the first sending's. */
    dv_arena arena;
    /* Indexes of rows. */
    size_t keyed[ROUND_ROWS], keyless[ROUND_ROWS], later[ROUND_ROWS + SPARE_REPEATS];
    size_t keyed_count, keyless_count;
} lane;

typedef struct pending {
    size_t row;
    uint64_t hash;
    bool has_key;
} pending;

dv_lane *dv_mongo_open_lane(dv_writer *opaque, size_t index, dv_error *err)
{
    (void)index;
    (void)err;
    const dv_mongo_writer *writer = (const dv_mongo_writer *)opaque;
    lane *self = g_new0(lane, 1);
    self->bulk = (dv_mongo_bulk){.writer = writer,
                                 .link = {.store = writer->store},
                                 .clashes = g_array_new(false, false, sizeof(dv_mongo_clash))};
    self->keys = dv_mongo_new_hashes();
    self->claimed = dv_mongo_new_hashes();
    return (dv_lane *)self;
}

void dv_mongo_close_lane(dv_lane *opaque)
{
    lane *self = (lane *)opaque;
    dv_mongo_disconnect(&self->bulk.link);
    dv_buffer_clear(&self->bulk.command);
    g_array_unref(self->bulk.clashes);
    g_hash_table_unref(self->keys);
    g_hash_table_unref(self->claimed);
    dv_arena_clear(&self->arena);
    g_free(self);
}

static void settle(dv_write *write, size_t row, dv_outcome outcome)
{
    write->rows[row].outcome = outcome;
    write->rows[row].problem = NULL;
}

static uint64_t hash_of_key(const char *const *key, dv_slice document)
{
    uint64_t hash = 0;
    dv_mongo_hash_key(key, document, &hash);
    return hash;
}

static uint64_t hash_of_bytes(const char *const *key, dv_slice document)
{
    (void)key;
    dv_cell cell = dv_bytes_cell(DV_BSON, document.data, document.size);
    return dv_cell_hash(&cell, 0);
}

static bool was_sent_before(const dv_write *write, size_t row)
{
    return write->first + write->rows[row].number < write->sent_before;
}

static dv_slice as_stored(lane *self, size_t row)
{
    const dv_write *write = self->bulk.write;
    dv_buffer *out = &self->bulk.command;
    out->size = 0;
    size_t start = dv_bson_begin(out);
    dv_mongo_add_identified(dv_mongo_document(write, row), write->load_id,
                            write->first + write->rows[row].number, out);
    dv_bson_end(out, start);
    return (dv_slice){dv_arena_copy(&self->arena, dv_buffer_slice(out)), out->size};
}

/* A row that may have been sent before, and is refused for a document that is the same in every
 * byte, wrote that document, unless an earlier row did. */
static bool recognise_own(lane *self, const size_t *rows, size_t count, dv_error *err)
{
    dv_mongo_bulk *bulk = &self->bulk;
    for (size_t i = 0; i < count; i++)
        if (was_sent_before(bulk->write, rows[i]) && !bulk->write->rows[rows[i]].problem)
            g_hash_table_add(self->claimed,
                             GSIZE_TO_POINTER(hash_of_bytes(NULL, as_stored(self, rows[i]))));
    dv_slice *documents = dv_arena_new(&self->arena, dv_slice, bulk->clashes->len);
    size_t *suspects = dv_arena_new(&self->arena, size_t, bulk->clashes->len), found = 0;
    for (size_t i = 0; i < bulk->clashes->len; i++) {
        suspects[found] = g_array_index(bulk->clashes, dv_mongo_clash, i).row;
        if (!was_sent_before(bulk->write, suspects[found]))
            continue;
        documents[found] = as_stored(self, suspects[found]);
        found++;
    }
    g_autoptr(GHashTable) stored = dv_mongo_new_hashes();
    if (!dv_mongo_look_up(bulk, dv_mongo_id_key, documents, found, hash_of_bytes, stored, err))
        return false;
    for (size_t i = 0; i < found; i++) {
        void *hash = GSIZE_TO_POINTER(hash_of_bytes(NULL, documents[i]));
        if (!g_hash_table_contains(stored, hash) || !g_hash_table_add(self->claimed, hash))
            continue;
        settle(bulk->write, suspects[i], DV_ROW_DONE);
        bson_iter_t id = dv_bson_members(dv_mongo_document(bulk->write, suspects[i]));
        self->uncertain += bson_iter_find(&id, "_id");
    }
    return true;
}

static bool apply(lane *self, dv_mongo_operation operation, const size_t *rows, size_t count,
                  dv_error *err)
{
    self->bulk.matched = self->bulk.created = 0;
    g_array_set_size(self->bulk.clashes, 0);
    return dv_mongo_send(&self->bulk, operation, rows, count, err);
}

static bool insert(lane *self, const size_t *rows, size_t count, dv_error *err)
{
    dv_mongo_bulk *bulk = &self->bulk;
    if (!apply(self, DV_MONGO_INSERT, rows, count, err) || !recognise_own(self, rows, count, err))
        return false;
    for (size_t i = 0; bulk->writer->mode == DV_IGNORE && i < bulk->clashes->len; i++) {
        const dv_mongo_clash *clash = &g_array_index(bulk->clashes, dv_mongo_clash, i);
        if (clash->on_key && bulk->write->rows[clash->row].outcome == DV_ROW_REFUSED)
            settle(bulk->write, clash->row, DV_ROW_SKIPPED);
    }
    return true;
}

/* Inserts those of the `old` documents whose keys, which `documents` have, are now in none. */
static bool restore_missing(lane *self, GHashTable *old, const dv_slice *documents, size_t count,
                            dv_error *err)
{
    dv_mongo_bulk *bulk = &self->bulk;
    g_autoptr(GHashTable) present = dv_mongo_new_hashes();
    if (!dv_mongo_look_up(bulk, bulk->writer->key, documents, count, hash_of_key, present, err))
        return false;
    dv_write *write = bulk->write;
    dv_write back = {.rows = dv_arena_new(&self->arena, dv_row, count), .arena = write->arena};
    for (size_t i = 0; i < count; i++) {
        void *hash = GSIZE_TO_POINTER(hash_of_key(bulk->writer->key, documents[i]));
        const dv_cell *document = g_hash_table_lookup(old, hash);
        if (!document || g_hash_table_contains(present, hash))
            continue;
        self->keyed[back.count] = back.count;
        back.rows[back.count++].cells = document;
    }
    bulk->write = &back;
    bool ok = apply(self, DV_MONGO_INSERT, self->keyed, back.count, err);
    bulk->write = write;
    for (size_t i = 0; ok && i < back.count; i++)
        if (back.rows[i].problem)
            ok = dv_reject(err, "%s", back.rows[i].problem->cause);
    return ok;
}

/* The old documents exist nowhere else, so this goes on even after a request to stop. One may be
 * older than the collection's validator. */
static bool put_back(lane *self, GHashTable *old, const dv_slice *documents, size_t count,
                     dv_error *err)
{
    dv_error why;
    bool ok = restore_missing(self, old, documents, count, &why);
    for (int tries = 1; !ok && why.fault != DV_FATAL && tries < PUT_BACK_TRIES; tries++) {
        self->bulk.skips_validator |= why.fault == DV_BAD_ROW;
        dv_mongo_disconnect(&self->bulk.link);
        g_usleep(FIRST_PAUSE_MICROSECONDS << tries);
        ok = restore_missing(self, old, documents, count, &why);
    }
    self->bulk.skips_validator = false;
    return ok || dv_fail(err,
                         "documents may be missing: they were deleted for others with their keys "
                         "that were then not written, and could not be put back: %s",
                         why.text);
}

/* Makes a round of the rows that the last command refused for their _id, or else for a duplicate.
 * Returns their number. */
static size_t take_clashes(lane *self, bool on_id)
{
    const dv_mongo_bulk *bulk = &self->bulk;
    size_t count = 0;
    for (size_t i = 0; i < bulk->clashes->len; i++) {
        const dv_mongo_clash *clash = &g_array_index(bulk->clashes, dv_mongo_clash, i);
        if (clash->on_id != on_id)
            continue;
        settle(bulk->write, clash->row, DV_ROW_DONE);
        self->keyed[count++] = clash->row;
    }
    return count;
}

/* In a bucket, 5 and "5" have one key, but the server never changes a document's _id. The first
 * insert is a trial: nothing is deleted for a document that is refused for more than its key. */
static bool replace_other_ids(lane *self, dv_error *err)
{
    dv_mongo_bulk *bulk = &self->bulk;
    if (!apply(self, DV_MONGO_INSERT, self->keyed, take_clashes(self, true), err))
        return false;
    size_t count = take_clashes(self, false);
    dv_slice *documents = dv_arena_new(&self->arena, dv_slice, count);
    for (size_t i = 0; i < count; i++)
        documents[i] = dv_mongo_document(bulk->write, self->keyed[i]);
    g_autoptr(GHashTable) old = dv_mongo_new_hashes();
    bulk->keeps_found = &self->arena;
    bool found = dv_mongo_look_up(bulk, bulk->writer->key, documents, count, hash_of_key, old, err);
    bulk->keeps_found = NULL;
    if (!found)
        return false;
    bool sent = apply(self, DV_MONGO_DELETE, self->keyed, count, err) &&
                apply(self, DV_MONGO_INSERT, self->keyed, count, err);
    bool replaced = sent;
    for (size_t i = 0; i < count; i++)
        replaced &= !bulk->write->rows[self->keyed[i]].problem;
    return (replaced || put_back(self, old, documents, count, err)) && sent;
}

/* Adds to `existing` the hashes of those of the round's keys that some document has. */
static bool find_existing(lane *self, GHashTable *existing, dv_error *err)
{
    dv_mongo_bulk *bulk = &self->bulk;
    dv_slice *documents = dv_arena_new(&self->arena, dv_slice, self->keyed_count);
    for (size_t i = 0; i < self->keyed_count; i++)
        documents[i] = dv_mongo_document(bulk->write, self->keyed[i]);
    return dv_mongo_look_up(bulk, bulk->writer->key, documents, self->keyed_count, hash_of_key,
                            existing, err);
}

static bool is_among(const lane *self, size_t row, GHashTable *existing)
{
    const dv_mongo_bulk *bulk = &self->bulk;
    return g_hash_table_size(existing) > 0 &&
           g_hash_table_contains(
               existing, GSIZE_TO_POINTER(
                             hash_of_key(bulk->writer->key, dv_mongo_document(bulk->write, row))));
}

/* An insert is many times faster than an update, unless it is refused. So this inserts the rows
 * whose keys seem to be new, and keeps the others in the round. */
static bool insert_new(lane *self, GHashTable *existing, dv_error *err)
{
    dv_write *write = self->bulk.write;
    dv_error ignored; /* It only saves time, and needs a right that writing does not. */
    if (!self->nearly_all_new)
        find_existing(self, existing, &ignored);
    size_t *fresh = dv_arena_new(&self->arena, size_t, self->keyed_count), count = 0, left = 0;
    for (size_t i = 0; i < self->keyed_count; i++) {
        if (is_among(self, self->keyed[i], existing))
            self->keyed[left++] = self->keyed[i];
        else
            fresh[count++] = self->keyed[i];
    }
    if (!apply(self, DV_MONGO_INSERT, fresh, count, err))
        return false;
    /* A document that is refused alone may pass once it is merged with the old one. */
    for (size_t i = 0; i < count; i++)
        if (write->rows[fresh[i]].problem) {
            settle(write, fresh[i], DV_ROW_DONE);
            self->keyed[left++] = fresh[i];
        }
    self->nearly_all_new = left * CLASH_COST < self->keyed_count;
    self->keyed_count = left;
    return true;
}

static bool upsert(lane *self, dv_error *err)
{
    const dv_mongo_writer *writer = self->bulk.writer;
    g_autoptr(GHashTable) existing = dv_mongo_new_hashes();
    if (writer->key_is_unique && !insert_new(self, existing, err))
        return false;
    self->bulk.existing = writer->table->bucket ? NULL : existing;
    bool ok = apply(self, DV_MONGO_UPDATE, self->keyed, self->keyed_count, err);
    self->bulk.existing = NULL;
    return ok && (!writer->table->bucket || replace_other_ids(self, err));
}

/* The server says only how many rows had an effect, and only that number is reported. */
static void skip_all_but(lane *self, size_t effective)
{
    for (size_t i = 0; i < self->keyed_count; i++) {
        if (self->bulk.write->rows[self->keyed[i]].outcome != DV_ROW_DONE)
            continue;
        if (effective > 0)
            effective--;
        else
            settle(self->bulk.write, self->keyed[i], DV_ROW_SKIPPED);
    }
}

/* Where a row may match many documents, their number does not show how many rows matched any. */
static bool change_existing(lane *self, dv_mongo_operation operation, dv_error *err)
{
    dv_mongo_bulk *bulk = &self->bulk;
    bool unique = bulk->writer->key_is_unique;
    g_autoptr(GHashTable) existing = dv_mongo_new_hashes();
    if ((!unique && !find_existing(self, existing, err)) ||
        !apply(self, operation, self->keyed, self->keyed_count, err))
        return false;
    if (unique)
        skip_all_but(self, bulk->matched);
    for (size_t i = 0; !unique && i < self->keyed_count; i++)
        if (!bulk->write->rows[self->keyed[i]].problem && !is_among(self, self->keyed[i], existing))
            settle(bulk->write, self->keyed[i], DV_ROW_SKIPPED);
    return true;
}

static bool write_round(lane *self, dv_error *err)
{
    const dv_mongo_writer *writer = self->bulk.writer;
    dv_arena_reset(&self->arena);
    if (writer->mode == DV_UPSERT)
        return upsert(self, err);
    if (writer->mode == DV_UPDATE || writer->mode == DV_DELETE)
        return change_existing(self, writer->mode == DV_UPDATE ? DV_MONGO_UPDATE : DV_MONGO_DELETE,
                               err);
    if (!insert(self, self->keyless, self->keyless_count, err))
        return false;
    if (writer->mode == DV_INSERT || writer->key_is_unique)
        return insert(self, self->keyed, self->keyed_count, err);
    if (!apply(self, DV_MONGO_UPDATE, self->keyed, self->keyed_count, err))
        return false;
    skip_all_but(self, self->bulk.created);
    return true;
}

/* Takes a round from the front of the queue, and returns how many rows that removed. */
static size_t choose_round(lane *self, pending *queue, size_t count)
{
    size_t seen = 0, later = 0, bytes = 0;
    self->keyed_count = self->keyless_count = 0;
    g_hash_table_remove_all(self->keys);
    for (; seen < count && seen - later < ROUND_ROWS && later < seen - later + SPARE_REPEATS;
         seen++) {
        const pending *next = &queue[seen];
        size_t size = dv_mongo_document(self->bulk.write, next->row).size;
        if (seen > 0 && bytes + size > ROUND_BYTES)
            break;
        if (next->has_key && !g_hash_table_add(self->keys, GSIZE_TO_POINTER(next->hash))) {
            self->later[later++] = seen;
            continue;
        }
        bytes += size;
        if (next->has_key)
            self->keyed[self->keyed_count++] = next->row;
        else
            self->keyless[self->keyless_count++] = next->row;
    }
    /* The rows that were put off move up to the rest, in their order. */
    while (later > 0)
        queue[--seen] = queue[self->later[--later]];
    return seen;
}

/* Refuses the rows that cannot be sent, and returns how many others there are. */
static size_t fill_queue(const dv_mongo_writer *writer, dv_write *write, pending *queue)
{
    g_autofree char *names = g_strjoinv(", ", (char **)writer->key);
    g_autofree char *keyless = g_strdup_printf(
        "the record has no value for the key (%s) that schema.mode matches on; check schema.key",
        names);
    size_t count = 0;
    for (size_t row = 0; row < write->count; row++) {
        dv_slice document = dv_mongo_document(write, row);
        pending next = {.row = row};
        next.has_key = dv_mongo_hash_key(writer->key, document, &next.hash);
        if (document.size > MAX_DOCUMENT_BYTES)
            dv_write_mark(write, row, DV_ROW_REFUSED,
                          "the document is too large: MongoDB's limit is 16 MiB", NULL);
        else if (!next.has_key && writer->mode != DV_INSERT && writer->mode != DV_IGNORE)
            dv_write_mark(write, row, DV_ROW_REFUSED, keyless, NULL);
        else
            queue[count++] = next;
    }
    return count;
}

/* Earlier rounds are in doubt too: a server that has crashed had not yet made them last. */
static bool give_up(dv_write *write, const pending *unsent, size_t count, const dv_error *err)
{
    dv_write_mark(write, 0, DV_ROW_UNKNOWN, err->text, NULL);
    for (size_t row = 1; row < write->count; row++) {
        write->rows[row].outcome = DV_ROW_UNKNOWN;
        write->rows[row].problem = write->rows[0].problem;
    }
    for (size_t i = 0; i < count; i++)
        write->rows[unsent[i].row].outcome = DV_ROW_RETRY;
    return err->fault == DV_TRANSIENT || err->fault == DV_UNKNOWN;
}

/* Only a look at the collection before each sending could settle it, at twice the cost. */
static void warn_of_uncertain(lane *self, const dv_write *write)
{
    const dv_mongo_writer *writer = self->bulk.writer;
    bool hides_effect =
        writer->mode == DV_DELETE || (writer->mode == DV_IGNORE && !writer->key_is_unique);
    size_t skipped = 0;
    for (size_t row = 0; hides_effect && row < write->count; row++)
        skipped += write->rows[row].outcome == DV_ROW_SKIPPED && was_sent_before(write, row);
    if (self->uncertain > 0)
        dv_note(writer->store->notes, DV_WARNING,
                "%zu records that were sent again met equal documents, and count as written; those "
                "may also have been there before the load",
                self->uncertain);
    if (skipped > 0)
        dv_note(writer->store->notes, DV_WARNING,
                "%zu records that were sent again count as skipped, but may have had their effect "
                "the first time",
                skipped);
}

bool dv_mongo_write_rows(dv_lane *opaque, dv_write *write, dv_error *err)
{
    lane *self = (lane *)opaque;
    g_autofree pending *queue = g_new(pending, write->count);
    size_t count = fill_queue(self->bulk.writer, write, queue);
    self->bulk.write = write;
    g_hash_table_remove_all(self->claimed);
    self->uncertain = 0;
    for (size_t done = 0; done < count;) {
        done += choose_round(self, queue + done, count - done);
        self->bulk.last = done == count;
        if (!write_round(self, err)) {
            dv_mongo_disconnect(&self->bulk.link);
            return give_up(write, queue + done, count - done, err);
        }
    }
    warn_of_uncertain(self, write);
    return true;
}
