/* One unordered write command for some rows, and what the server says of each. */
#pragma once

#include "store/mongodb/writer.h"

typedef enum dv_mongo_operation {
    DV_MONGO_INSERT,
    DV_MONGO_UPDATE,
    DV_MONGO_DELETE,
} dv_mongo_operation;

/* A row that an insert refused for a key that exists, or an update for its other _id. */
typedef struct dv_mongo_clash {
    size_t row;
    bool on_key; /* Rather than in another unique index. */
    bool on_id;  /* Of an update. */
} dv_mongo_clash;

typedef struct dv_mongo_bulk {
    const dv_mongo_writer *writer;
    dv_mongo_link link;
    dv_write *write;
    bool last;            /* No more of the write follows, so all of it must now be made to last. */
    bool skips_validator; /* Needs a right that writing does not. */
    dv_buffer command;
    dv_arena *keeps_found; /* Where set, dv_mongo_look_up maps each hash to its document's cell. */
    GHashTable *existing;  /* Otherwise to a hash of its field names; an update may use that. */

    /* What dv_mongo_send adds to. */
    size_t matched, created; /* Documents; the second are among the first. */
    GArray *clashes;
} dv_mongo_bulk;

static inline dv_slice dv_mongo_document(const dv_write *write, size_t row)
{
    return dv_cell_slice(write->rows[row].cells);
}

/* Marks the rows that the server refuses. After a failure, any of the rows may be applied. */
bool dv_mongo_send(dv_mongo_bulk *bulk, dv_mongo_operation operation, const size_t *rows,
                   size_t count, dv_error *err);

/* Adds, to a set made by dv_mongo_new_hashes, what `hash` gives for each document in the collection
 * that has the key of one of these. */
bool dv_mongo_look_up(dv_mongo_bulk *bulk, const char *const *key, const dv_slice *documents,
                      size_t count, uint64_t (*hash)(const char *const *key, dv_slice document),
                      GHashTable *hashes, dv_error *err);

static inline GHashTable *dv_mongo_new_hashes(void)
{
    return g_hash_table_new(NULL, NULL);
}
