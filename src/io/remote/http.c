#include "io/remote/http.h"

#include "core/bounds.h"
#include "core/stop.h"
#include "io/remote/curl.h"
#include "io/stream.h"

#define MAX_REDIRECTS 10
#define MAX_REPLY_BYTES (16 * DV_MIB)
#define TRANSFER_BUFFER_BYTES (256L * 1024)
#define FIRST_DELAY_MICROSECONDS 100000
#define MAX_DELAY_DOUBLINGS 7
/* A server that has never answered is more likely misnamed than busy. */
#define RETRIES_BEFORE_CONTACT 2
#define DEFAULT_RETRIES 8
#define DEFAULT_TIMEOUT_SECONDS 60

struct dv_http {
    dv_curl curl;
    CURLM *multi;
    const char *ca_file;
    long timeout_seconds;
    int max_retries;
    bool contacted;
};

typedef struct transfer {
    dv_exchange exchange;
    dv_http *http;
    CURL *handle;
    struct curl_slist *headers;
    char *url;
    bool follow, paused;
    int redirects;
    char reason[CURL_ERROR_SIZE];
} transfer;

void dv_request_header(dv_request *request, const char *name, const char *value)
{
    if (!request->headers)
        request->headers = g_ptr_array_new_with_free_func(g_free);
    /* A line break would start a header of the value's choosing. */
    g_ptr_array_add(request->headers,
                    g_strdelimit(g_strconcat(name, ": ", value, NULL), "\r\n", ' '));
}

void dv_request_clear(dv_request *request)
{
    g_clear_pointer(&request->url, g_free);
    g_clear_pointer(&request->headers, g_ptr_array_unref);
}

dv_http *dv_http_new(const dv_settings *settings, dv_error *err)
{
    dv_http *http = g_new(dv_http, 1);
    *http = (dv_http){.timeout_seconds = DEFAULT_TIMEOUT_SECONDS, .max_retries = DEFAULT_RETRIES};
    if (settings) {
        http->ca_file = dv_setting_text(settings, "remote.caFile");
        http->timeout_seconds =
            MAX(dv_setting_integer(settings, "remote.timeout") / G_USEC_PER_SEC, 1);
        http->max_retries = (int)dv_setting_integer(settings, "remote.maxRetries");
    }
    if (!dv_curl_load(&http->curl, err)) {
        g_free(http);
        return NULL;
    }
    http->multi = http->curl.multi_init();
    return http;
}

void dv_http_free(dv_http *http)
{
    if (http)
        http->curl.multi_cleanup(http->multi);
    g_free(http);
}

/* Where the response so far is a redirect to be followed, its target. */
static char *redirect_of(const transfer *t, long status)
{
    return t->follow && status / 100 == 3 ? dv_exchange_header(&t->exchange, "Location") : NULL;
}

static size_t take_header(const char *line, size_t one, size_t size, void *data)
{
    (void)one;
    transfer *t = data;
    long status = 0;
    if (size > 0 && (line[0] == '\r' || line[0] == '\n')) {
        t->http->curl.easy_getinfo(t->handle, CURLINFO_RESPONSE_CODE, &status);
        g_autofree char *target = redirect_of(t, status);
        t->exchange.status = status >= DV_HTTP_OK && !target ? status : 0;
        t->http->contacted = true;
    }
    return size;
}

static size_t take_body(const char *bytes, size_t one, size_t size, void *data)
{
    (void)one;
    dv_exchange *exchange = data;
    if (exchange->status == 0)
        return size;
    if (exchange->backlog > 0 && exchange->body.size >= exchange->backlog &&
        dv_exchange_is_ok(exchange)) {
        ((transfer *)exchange)->paused = true;
        return CURL_WRITEFUNC_PAUSE;
    }
    size_t direct = MIN(size, exchange->sink_room);
    if (direct > 0) {
        exchange->sink = mempcpy(exchange->sink, bytes, direct);
        exchange->sink_room -= direct;
    }
    dv_buffer_add(&exchange->body, bytes + direct, size - direct);
    return exchange->body.size > MAX_REPLY_BYTES ? 0 : size;
}

#define SET(option, value) t->http->curl.easy_setopt(t->handle, CURLOPT_##option, value)

static void set_method(transfer *t, const dv_request *request)
{
    const dv_curl *curl = &t->http->curl;
    if (g_strcmp0(request->method, "HEAD") == 0) {
        SET(NOBODY, 1L);
    } else if (request->method) {
        SET(CUSTOMREQUEST, request->method);
        if (strcmp(request->method, "DELETE") == 0)
            return;
        SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        SET(POSTFIELDS, request->body.data ? request->body.data : "");
        SET(UPLOAD_BUFFERSIZE, TRANSFER_BUFFER_BYTES);
        t->headers = curl->slist_append(t->headers, "Expect:");
        t->headers = curl->slist_append(
            t->headers, request->is_form ? "Content-Type: application/x-www-form-urlencoded"
                                         : "Content-Type: application/octet-stream");
    }
}

static struct curl_blob blob_of(const char *text)
{
    return (struct curl_blob){(void *)text, strlen(text), CURL_BLOB_COPY};
}

static void set_certificates(transfer *t, const dv_request *request)
{
    if (request->authorities) {
        struct curl_blob authorities = blob_of(request->authorities);
        SET(CAINFO_BLOB, &authorities);
        SET(CAINFO, NULL);
        SET(CAPATH, NULL);
    } else if (t->http->ca_file) {
        SET(CAINFO, t->http->ca_file);
    }
    if (request->identity) {
        struct curl_blob identity = blob_of(request->identity);
        SET(SSLCERT_BLOB, &identity);
        SET(SSLKEY_BLOB, &identity);
    }
}

dv_exchange *dv_http_start(dv_http *http, const dv_request *request)
{
    transfer *t = g_new0(transfer, 1);
    t->http = http;
    t->handle = http->curl.easy_init();
    t->url = g_strdup(request->url);
    t->follow = request->follow;
    set_method(t, request);
    for (guint i = 0; request->headers && i < request->headers->len; i++)
        t->headers = http->curl.slist_append(t->headers, request->headers->pdata[i]);
    SET(URL, t->url);
    SET(HTTPHEADER, t->headers);
    SET(RANGE, request->range[0] ? request->range : NULL);
    SET(PATH_AS_IS, 1L);
    SET(USERAGENT, "davit");
    /* HTTP/2 would put parallel ranges on one connection, and buffer for a slow reader. */
    SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    SET(NOSIGNAL, 1L);
    SET(SUPPRESS_CONNECT_HEADERS, 1L);
    SET(BUFFERSIZE, TRANSFER_BUFFER_BYTES);
    SET(CONNECTTIMEOUT, http->timeout_seconds);
    SET(LOW_SPEED_LIMIT, 1L);
    SET(LOW_SPEED_TIME, http->timeout_seconds);
    SET(ERRORBUFFER, t->reason);
    SET(HEADERFUNCTION, take_header);
    SET(HEADERDATA, t);
    SET(WRITEFUNCTION, take_body);
    SET(WRITEDATA, t);
    SET(PRIVATE, t);
    if (request->no_proxy)
        SET(PROXY, "");
    set_certificates(t, request);
    http->curl.multi_add_handle(http->multi, t->handle);
    return &t->exchange;
}

static bool is_secure(GUri *uri)
{
    return strcmp(g_uri_get_scheme(uri), "https") == 0;
}

static bool same_origin(GUri *a, GUri *b)
{
    return is_secure(a) == is_secure(b) && g_uri_get_port(a) == g_uri_get_port(b) &&
           g_ascii_strcasecmp(g_uri_get_host(a), g_uri_get_host(b)) == 0;
}

static bool follow(transfer *t, const char *target, dv_error *err)
{
    GUriFlags flags =
        G_URI_FLAGS_ENCODED | G_URI_FLAGS_SCHEME_NORMALIZE | G_URI_FLAGS_PARSE_RELAXED;
    g_autoptr(GUri) from = g_uri_parse(t->url, flags, NULL);
    g_autoptr(GUri) to = from ? g_uri_parse_relative(from, target, flags, NULL) : NULL;
    if (!to || !g_uri_get_host(to) || !(is_secure(to) || !strcmp(g_uri_get_scheme(to), "http")))
        return dv_fail(err, "the server redirects to something that is not an HTTP URL");
    if (is_secure(from) && !is_secure(to))
        return dv_fail(err, "the server redirects from https to plain http, which is refused");
    if (++t->redirects > MAX_REDIRECTS)
        return dv_fail(err, "the server redirects more than %d times", MAX_REDIRECTS);
    t->http->curl.multi_remove_handle(t->http->multi, t->handle);
    if (!same_origin(from, to))
        SET(HTTPHEADER, NULL);
    g_free(t->url);
    t->url = g_uri_to_string(to);
    SET(URL, t->url);
    t->http->curl.multi_add_handle(t->http->multi, t->handle);
    return true;
}

static void fail_transfer(transfer *t, CURLcode code)
{
    dv_error *err = &t->exchange.failure;
    const char *reason = t->reason[0] ? t->reason : t->http->curl.easy_strerror(code);
    switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        dv_fail(err, "%s; connector.remote.caFile names the certificates to trust", reason);
        break;
    case CURLE_WRITE_ERROR:
        dv_fail(err, "the server's reply is larger than the limit of %zu bytes", MAX_REPLY_BYTES);
        break;
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
        dv_fail(err, "%s", reason);
        break;
    default:
        dv_fail_as(err, DV_TRANSIENT, "%s", reason);
    }
}

static void finish(transfer *t, CURLcode code)
{
    long status = 0;
    t->http->curl.easy_getinfo(t->handle, CURLINFO_RESPONSE_CODE, &status);
    g_autofree char *target = redirect_of(t, status);
    if (code != CURLE_OK)
        fail_transfer(t, code);
    else if (target && follow(t, target, &t->exchange.failure))
        return;
    else if (!target && t->exchange.status == 0)
        fail_transfer(t, CURLE_GOT_NOTHING);
    t->exchange.done = true;
}

void dv_http_pump(dv_http *http, int milliseconds)
{
    int count;
    if (milliseconds > 0)
        http->curl.multi_poll(http->multi, NULL, 0, milliseconds, NULL);
    http->curl.multi_perform(http->multi, &count);
    for (const CURLMsg *message; (message = http->curl.multi_info_read(http->multi, &count));) {
        char *owner = NULL;
        http->curl.easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        finish((transfer *)owner, message->data.result);
    }
}

bool dv_http_back_off(dv_http *http, int failures, dv_error *err)
{
    if (failures > MIN(http->max_retries, http->contacted ? INT_MAX : RETRIES_BEFORE_CONTACT))
        return dv_fail(err, "%s (tries: %d; see connector.remote.maxRetries)", err->text, failures);
    double delay = FIRST_DELAY_MICROSECONDS << MIN(failures - 1, MAX_DELAY_DOUBLINGS);
    return dv_pause((int64_t)(delay * g_random_double_range(0.5, 1)), err);
}

dv_exchange *dv_http_call(dv_http *http, const dv_request *request, dv_error *err)
{
    for (int failures = 1;; failures++) {
        g_autoptr(dv_exchange) exchange = dv_http_start(http, request);
        exchange->backlog = request->head_only ? 1 : 0;
        while (!exchange->done && !(request->head_only && exchange->status)) {
            if (request->yields && !dv_keep_going(err))
                return NULL;
            dv_http_pump(http, DV_IDLE_MILLISECONDS);
        }
        bool answered = !exchange->failure.fault || (request->head_only && exchange->status);
        if (answered && !dv_exchange_is_busy(exchange))
            return g_steal_pointer(&exchange);
        dv_error why = exchange->failure;
        if ((answered || why.fault == DV_TRANSIENT) && !request->once &&
            dv_http_back_off(http, failures, &why))
            continue;
        if (answered && why.fault != DV_INTERRUPTED)
            return g_steal_pointer(&exchange);
        dv_fail_as(err, why.fault == DV_INTERRUPTED ? why.fault : DV_FATAL, "%s", why.text);
        return NULL;
    }
}

void dv_exchange_free(dv_exchange *exchange)
{
    transfer *t = (transfer *)exchange;
    if (!t)
        return;
    const dv_curl *curl = &t->http->curl;
    curl->multi_remove_handle(t->http->multi, t->handle);
    curl->easy_cleanup(t->handle);
    curl->slist_free_all(t->headers);
    dv_buffer_clear(&exchange->body);
    g_free(t->url);
    g_free(t);
}

void dv_exchange_resume(dv_exchange *exchange)
{
    transfer *t = (transfer *)exchange;
    if (!t->paused)
        return;
    t->paused = false;
    CURLcode code = t->http->curl.easy_pause(t->handle, CURLPAUSE_CONT);
    if (code != CURLE_OK) {
        fail_transfer(t, code);
        exchange->done = true;
    }
}

char *dv_exchange_header(const dv_exchange *exchange, const char *name)
{
    const transfer *t = (const transfer *)exchange;
    struct curl_header *header;
    return t->http->curl.easy_header(t->handle, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK
               ? g_strdup(header->value)
               : NULL;
}

bool dv_exchange_is_busy(const dv_exchange *exchange)
{
    static const long busy[] = {408, 429, 500, 502, 503, 504};
    for (size_t i = 0; i < G_N_ELEMENTS(busy); i++)
        if (exchange->status == busy[i])
            return true;
    return false;
}

int64_t dv_exchange_modified(const dv_exchange *exchange)
{
    g_autofree char *text = dv_exchange_header(exchange, "Last-Modified");
    time_t seconds = text ? ((const transfer *)exchange)->http->curl.getdate(text, NULL) : 0;
    return MAX(seconds, 0) * G_USEC_PER_SEC;
}
