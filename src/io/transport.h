/* Where files are kept: this machine or a server. One thread uses a transport at a time. */
#pragma once

#include "config/settings.h"
#include "io/stream.h"

typedef enum dv_file_kind {
    DV_NO_FILE,
    DV_PLAIN_FILE,
    DV_DIRECTORY,
    DV_PIPE, /* Or a device: it can be read once. */
} dv_file_kind;

typedef struct dv_file_info {
    char *name;       /* In a listing. */
    char *version;    /* What a server calls this content. May be NULL. */
    int64_t size;     /* Negative where unknown. */
    int64_t modified; /* Microseconds since 1970; 0 where unknown. */
    dv_file_kind kind;
    bool linked; /* A symbolic link leads to it. */
} dv_file_info;

/* A file that is being written in parts. It can pass between transports of the same URL. */
typedef struct dv_upload {
    char *path;
    char *id;        /* NULL while the server holds nothing of it. */
    GPtrArray *tags; /* One for each part so far. */
    int64_t size;
} dv_upload;

/* Of an upload. All but the last must have at least 5 MiB. */
#define DV_MAX_PARTS 10000

struct dv_transport;

/* What a server can do that takes files. */
typedef struct dv_writing {
    bool takes_any_order; /* Of the parts after the first, which are numbered by their tags. */
    bool (*add_part)(struct dv_transport *transport, dv_upload *upload, dv_slice bytes,
                     dv_error *err);
    /* Adds the last bytes. Only now does the file appear, in place of any that had its name. */
    bool (*commit)(struct dv_transport *transport, dv_upload *upload, dv_slice bytes,
                   dv_error *err);
    /* Removes the parts of an upload that has an id, even after a request to stop. */
    bool (*abandon)(struct dv_transport *transport, dv_upload *upload, dv_error *err);
    /* Removes the parts that killed runs left for this file, or below this path with a slash. */
    bool (*sweep)(struct dv_transport *transport, const char *path, dv_error *err);
    bool (*move)(struct dv_transport *transport, const char *from, const char *to, int64_t size,
                 dv_error *err);
    /* A file, or an empty directory whose path ends with a slash. It may be gone already. */
    bool (*remove)(struct dv_transport *transport, const char *path, dv_error *err);
} dv_writing;

/* The first member of each kind of transport. Paths are absolute, and not escaped. Errors do not
 * name the path, which the caller adds. */
typedef struct dv_transport {
    /* Put before a path, it names a file with no secret. Empty on this machine. */
    const char *origin;
    /* The path for a URL's path and query, where that is not the path itself. May be NULL. */
    char *(*path_of)(struct dv_transport *transport, const char *path, const char *query);
    bool (*stat)(struct dv_transport *transport, const char *path, dv_file_info *entry,
                 dv_error *err);
    /* Appends to an array from dv_listing_new. NULL where there are no directories. */
    bool (*list)(struct dv_transport *transport, const char *path, GArray *entries, dv_error *err);
    /* Reads the content that `entry` describes, or whatever is there if it is DV_NO_FILE. */
    dv_stream *(*open)(struct dv_transport *transport, const char *path, const dv_file_info *entry,
                       dv_error *err);
    const dv_writing *writing; /* NULL for HTTP, and on this machine, which io/output serves. */
    void (*free)(struct dv_transport *transport);
} dv_transport;

static inline bool dv_transport_is_local(const dv_transport *transport)
{
    return transport->origin[0] == '\0';
}

void dv_file_info_clear(dv_file_info *entry);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(dv_file_info, dv_file_info_clear)
GArray *dv_listing_new(void);
/* Compares two of its entries. */
int dv_by_name(const void *a, const void *b);

/* Appends a whole file of at most `limit` bytes. */
bool dv_transport_fetch(dv_transport *transport, const char *path, size_t limit, dv_buffer *out,
                        dv_error *err);

dv_transport *dv_local_transport_new(void);

/* The transports that a job's URLs have needed so far. */
typedef struct dv_transports dv_transports;

/* `settings` is the view at "connector" or below, or NULL for the defaults. */
dv_transports *dv_transports_new(const dv_settings *settings);
void dv_transports_free(dv_transports *transports);
/* The transport of a path or URL, and its *path there, which the caller frees. */
dv_transport *dv_transports_resolve(dv_transports *transports, const char *url, char **path,
                                    dv_error *err);

/* Appends the whole content, of at most `limit` bytes, of a path or URL. */
bool dv_fetch(const dv_settings *settings, const char *url, size_t limit, dv_buffer *out,
              dv_error *err);
