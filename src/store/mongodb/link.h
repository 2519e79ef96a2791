/* The store, and connections to it. */
#pragma once

#include "codec/json/bson.h"
#include "store/mongodb/library.h"
#include "store/store.h"

#define DV_MONGO_DUPLICATE_KEY 11000

typedef struct dv_mongo dv_mongo;

/* For one thread at a time. It connects when it is used, and again after a failure. */
typedef struct dv_mongo_link {
    const dv_mongo *store;
    mongoc_client_t *client;
} dv_mongo_link;

struct dv_mongo {
    dv_store base;
    dv_mongoc mongoc;
    mongoc_uri_t *uri;
    const dv_settings *settings;
    dv_notes *notes;
    dv_access access;
    dv_arena arena;
    dv_mongo_link link;
    int64_t wire_version;
    bool needs_journal; /* The write concern alone would let a crash lose acknowledged writes. */
};

/* A database and a collection are a table's keyspace and name. */
typedef struct dv_mongo_collection {
    bool is_view;
    bool has_unique_ids; /* A time series has not. */
    bool has_id_index;
    bool has_collation; /* Texts that differ may be equal keys. */
    bool expires;
    bool has_loose_bucket_index; /* It is not unique. */
} dv_mongo_collection;

void dv_mongo_disconnect(dv_mongo_link *link);

/* These take `command`, and return its reply. They fail with DV_TRANSIENT where it was not sent,
 * DV_UNKNOWN where it may have run, and DV_BAD_ROW where the server cannot read it; only that
 * text may quote the command. */
bson_t *dv_mongo_read(dv_mongo_link *link, const char *database, bson_t *command, dv_error *err);
bson_t *dv_mongo_write(dv_mongo_link *link, const char *database, bson_t *command, dv_error *err);

/* Whether a server's error code says that it is stopping, stepping down or out of reach. */
bool dv_mongo_is_passing(int64_t code);

/* Takes `options`. The cursor must be closed before the link is disconnected. */
mongoc_cursor_t *dv_mongo_find(dv_mongo_link *link, const dv_table *table, const bson_t *filter,
                               bson_t *options, dv_error *err);
/* The document lasts until the next call, and has no data at the end. */
bool dv_mongo_next(const dv_mongo_link *link, mongoc_cursor_t *cursor, dv_slice *document,
                   dv_error *err);

static inline dv_slice dv_mongo_bytes(const bson_t *document)
{
    return (dv_slice){(const char *)bson_get_data(document), document->len};
}

/* Finds the member at a dotted path. */
bool dv_mongo_member(dv_slice document, const char *path, bson_iter_t *member);
bool dv_mongo_has(dv_slice document, const char *path);
/* What is missing or of another type gives 0, "" or an empty document. An array is a document. */
int64_t dv_mongo_integer(dv_slice document, const char *path);
const char *dv_mongo_text(dv_slice document, const char *path);
dv_slice dv_mongo_part(dv_slice document, const char *path);

/* Appends a member whose value is already encoded. */
static inline void dv_mongo_add(dv_buffer *out, const char *key, bson_type_t type, dv_slice value)
{
    dv_bson_end_member(out, dv_bson_begin_member(out, dv_slice_of(key)), type);
    dv_buffer_add(out, value.data, value.size);
}

/* Begins a member that is a document or an array, to be ended with dv_bson_end. */
static inline size_t dv_mongo_open(dv_buffer *out, const char *key, bson_type_t type)
{
    dv_mongo_add(out, key, type, (dv_slice){0});
    return dv_bson_begin(out);
}

static inline size_t dv_mongo_open_item(dv_buffer *out, size_t index)
{
    dv_bson_end_member(out, dv_bson_begin_item(out, (uint32_t)index), BSON_TYPE_DOCUMENT);
    return dv_bson_begin(out);
}
