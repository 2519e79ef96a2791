/* An HTTP client. One thread uses it at a time, and its exchanges advance only when pumped. */
#pragma once

#include "config/settings.h"
#include "core/buffer.h"
#include "core/error.h"

enum {
    DV_HTTP_OK = 200,
    DV_HTTP_PARTIAL = 206,
    DV_HTTP_REDIRECT = 307,
    DV_HTTP_UNAUTHORIZED = 401,
    DV_HTTP_FORBIDDEN = 403,
    DV_HTTP_NOT_FOUND = 404,
    DV_HTTP_PRECONDITION_FAILED = 412,
    DV_HTTP_BAD_RANGE = 416,
};

typedef struct dv_http dv_http;

typedef struct dv_request {
    const char *method; /* NULL for GET. */
    char *url;
    GPtrArray *headers; /* They never follow a redirect to another host, port or scheme. */
    char range[48];     /* Such as "0-99", or empty. */
    dv_slice body;      /* Borrowed until the exchange is freed. */
    /* In PEM, where not NULL: the only certificates to trust, and our own with its key. */
    const char *authorities, *identity;
    bool is_form;
    bool follow; /* Redirects. */
    bool no_proxy;
    bool head_only; /* The call returns once the headers have come. */
    bool once;      /* Not safe to repeat, so never retried. */
    bool
        yields; /* Given up at a request to stop. Others end well, so that an unload can tidy up. */
} dv_request;

void dv_request_header(dv_request *request, const char *name, const char *value);
void dv_request_clear(dv_request *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(dv_request, dv_request_clear)

typedef struct dv_exchange {
    long status; /* 0 until the headers of the last response have come. */
    bool done;
    dv_error failure; /* Of the connection; DV_TRANSIENT where another try may work. */
    /* The body goes to `sink` while that has room, and is then added to `body`. */
    char *sink;
    size_t sink_room;
    dv_buffer body;
    /* Unless 0: a successful response pauses once `body` holds this much, until it is resumed. */
    size_t backlog;
} dv_exchange;

/* `settings` is the view at "connector" or below, or NULL for the defaults. */
dv_http *dv_http_new(const dv_settings *settings, dv_error *err);
/* Accepts NULL. */
void dv_http_free(dv_http *http);

dv_exchange *dv_http_start(dv_http *http, const dv_request *request);
/* Waits up to `milliseconds` for the network, then advances every exchange. */
void dv_http_pump(dv_http *http, int milliseconds);
/* Waits before the retry that follows this many failures, or fails with `err` as it is. */
bool dv_http_back_off(dv_http *http, int failures, dv_error *err);
/* A whole exchange, with retries. Fails only where there is no response at all. */
dv_exchange *dv_http_call(dv_http *http, const dv_request *request, dv_error *err);

/* Accepts NULL. */
void dv_exchange_free(dv_exchange *exchange);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(dv_exchange, dv_exchange_free)
void dv_exchange_resume(dv_exchange *exchange);
/* A copy of a response header, or NULL. */
char *dv_exchange_header(const dv_exchange *exchange, const char *name);
/* Its Last-Modified in microseconds since 1970, or 0. */
int64_t dv_exchange_modified(const dv_exchange *exchange);
/* Whether the status says that the server is busy or failing, rather than refusing. */
bool dv_exchange_is_busy(const dv_exchange *exchange);

static inline bool dv_exchange_is_ok(const dv_exchange *exchange)
{
    return exchange->status / 100 == 2;
}
