/* Where the bytes of one output file go. One thread uses it at a time. */
#pragma once

#include "core/error.h"
#include "core/slice.h"

typedef struct dv_sink dv_sink;

/* Each transport's own structure starts with this. */
struct dv_sink {
    bool (*write)(dv_sink *sink, dv_slice bytes, dv_error *err);
    /* Gives up its descriptor until the next write. */
    bool (*park)(dv_sink *sink, dv_error *err);
    /* Makes the bytes durable. */
    bool (*finish)(dv_sink *sink, dv_error *err);
    void (*free)(dv_sink *sink);
};

/* Standard output for NULL; otherwise a pipe or device that exists. */
dv_sink *dv_stream_sink(const char *path, dv_error *err);
/* Appends to `path`, taking `fd`, on which it is open. Errors name `place`. */
dv_sink *dv_file_sink(int fd, const char *path, const char *place);
