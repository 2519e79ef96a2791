/* libcurl, loaded when a job first needs it: linking it would add its thirty libraries to every
 * start. */
#pragma once

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include "core/error.h"

/* clang-format off */
#define DV_CURL_FUNCTIONS(X) \
    X(global_init) X(getdate) X(slist_append) X(slist_free_all) \
    X(easy_init) X(easy_setopt) X(easy_getinfo) X(easy_header) X(easy_pause) X(easy_strerror) \
    X(easy_cleanup) X(multi_init) X(multi_add_handle) X(multi_remove_handle) X(multi_perform) \
    X(multi_poll) X(multi_info_read) X(multi_cleanup)
/* clang-format on */

typedef struct dv_curl {
#define DV_CURL_MEMBER(name) __typeof__(curl_##name) *(name);
    DV_CURL_FUNCTIONS(DV_CURL_MEMBER)
#undef DV_CURL_MEMBER
} dv_curl;

bool dv_curl_load(dv_curl *curl, dv_error *err);
