/* libmongoc, opened at run time: starting it takes as long as all the rest of a small job. */
#pragma once

#include <mongoc/mongoc.h>

#include "core/error.h"

/* clang-format off */
#define DV_MONGOC_FUNCTIONS(X) \
    X(init) X(log_set_handler) \
    X(uri_new_with_error) X(uri_destroy) X(uri_get_database) X(uri_get_hosts) \
    X(uri_get_srv_hostname) X(uri_get_write_concern) X(uri_set_password) \
    X(write_concern_is_acknowledged) X(write_concern_is_default) \
    X(client_new_from_uri_with_error) X(client_destroy) X(client_set_error_api) \
    X(client_get_collection) X(client_read_command_with_opts) X(client_write_command_with_opts) \
    X(collection_destroy) X(collection_find_with_opts) \
    X(cursor_next) X(cursor_error) X(cursor_destroy)
/* clang-format on */

typedef struct dv_mongoc {
#define DV_MONGOC_MEMBER(name) __typeof__(mongoc_##name) *(name);
    DV_MONGOC_FUNCTIONS(DV_MONGOC_MEMBER)
#undef DV_MONGOC_MEMBER
} dv_mongoc;

bool dv_mongoc_load(dv_mongoc *mongoc, dv_error *err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(bson_t, bson_destroy)
