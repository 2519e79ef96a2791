#include "io/remote/bucket.h"

#include "io/remote/sigv4.h"
#include "io/remote/xml.h"

#define DEFAULT_REGION "us-east-1"
#define HOST_LABEL G_CSET_a_2_z G_CSET_DIGITS "-"

static bool is_made_of(const char *text, const char *characters)
{
    return *text && text[strspn(text, characters)] == '\0';
}

/* What the URL says, or else the setting of the same name. */
static const char *choose(GHashTable *parameters, const dv_settings *settings, const char *name)
{
    const char *value = g_hash_table_lookup(parameters, name);
    g_autofree char *path = g_strconcat("s3.", name, NULL);
    return value && *value ? value : dv_remote_setting(settings, path);
}

/* A copy of `given`, or of the first of two variables that is set, or of the profile's `key`. */
static char *or_from_aws(const dv_bucket *bucket, const char *given, const char *first,
                         const char *second, const char *key)
{
    if (given || bucket->is_oss)
        return g_strdup(given);
    given = dv_remote_variable(first);
    given = given ? given : dv_remote_variable(second);
    return given ? g_strdup(given) : dv_profile_value(bucket->profile, key);
}

static bool choose_keys(dv_bucket *bucket, GHashTable *parameters, const dv_settings *settings,
                        dv_error *err)
{
    const char *key_id = choose(parameters, settings, "accessKeyId");
    const char *secret = choose(parameters, settings, "secretAccessKey");
    const char *token = choose(parameters, settings, "sessionToken");
    if (bucket->profile)
        return true;
    if (bucket->is_oss && !key_id && !secret) {
        key_id = dv_remote_variable("OSS_ACCESS_KEY_ID");
        secret = dv_remote_variable("OSS_ACCESS_KEY_SECRET");
        token = dv_remote_variable("OSS_SESSION_TOKEN");
    }
    dv_credentials_set(&bucket->credentials, key_id, secret, token);
    bucket->has_looked = key_id || bucket->is_oss;
    return !key_id == !secret || dv_fail(err, "give both the key's id and its secret, or neither");
}

static bool choose_place(dv_bucket *bucket, GHashTable *parameters, const dv_settings *settings,
                         dv_error *err)
{
    bucket->region = or_from_aws(bucket, choose(parameters, settings, "region"), "AWS_REGION",
                                 "AWS_DEFAULT_REGION", "region");
    bucket->endpoint = or_from_aws(bucket, choose(parameters, settings, "endpoint"),
                                   "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "endpoint_url");
    if (!bucket->region && bucket->is_oss && !bucket->endpoint)
        return dv_fail(err, "set connector.s3.region, such as cn-hangzhou");
    if (!bucket->region)
        bucket->region = g_strdup(DEFAULT_REGION);
    if (!is_made_of(bucket->region, HOST_LABEL G_CSET_A_2_Z "_"))
        return dv_fail(err, "expected a region such as eu-west-1");
    if (bucket->endpoint &&
        !g_regex_match_simple("\\A(https?://)?[^/@?#\\s]+/?\\z", bucket->endpoint, G_REGEX_RAW, 0))
        return dv_fail(err, "expected an endpoint such as https://host:9000, with no path");
    const char *style = dv_remote_setting(settings, "s3.addressing");
    if (style && strcmp(style, "auto") != 0)
        bucket->by_path = strcmp(style, "path") == 0;
    else if (!bucket->is_oss && !(bucket->endpoint && strstr(bucket->endpoint, ".aliyuncs.com")))
        bucket->by_path = bucket->endpoint || !is_made_of(bucket->name, HOST_LABEL);
    return true;
}

bool dv_bucket_init(dv_bucket *bucket, const dv_address *address, const dv_settings *settings,
                    dv_error *err)
{
    static const char *const known[] = {
        "region", "profile", "endpoint", "accessKeyId", "secretAccessKey", "sessionToken", NULL};
    if (address->user || !is_made_of(address->host, HOST_LABEL G_CSET_A_2_Z "._"))
        return dv_fail(err, "expected %s://BUCKET/KEY; keys go in connector.s3", address->scheme);
    g_autoptr(GHashTable) parameters = dv_address_parameters(address, known, err);
    if (!parameters)
        return false;
    bucket->origin = g_strconcat(address->scheme, "://", address->host, NULL);
    bucket->name = g_strdup(address->host);
    bucket->is_oss = strcmp(address->scheme, "oss") == 0;
    bucket->profile = g_strdup(choose(parameters, settings, "profile"));
    return (choose_place(bucket, parameters, settings, err) &&
            choose_keys(bucket, parameters, settings, err)) ||
           dv_fail_within(err, "%s", bucket->origin);
}

void dv_bucket_clear(dv_bucket *bucket)
{
    g_free(bucket->origin);
    g_free(bucket->name);
    g_free(bucket->region);
    g_free(bucket->profile);
    g_free(bucket->endpoint);
    dv_credentials_clear(&bucket->credentials);
}

static char *host_of(const dv_bucket *bucket)
{
    GString *host = g_string_new(NULL);
    if (!bucket->by_path)
        g_string_printf(host, "%s.", bucket->name);
    if (bucket->endpoint) {
        const char *slashes = strstr(bucket->endpoint, "://");
        const char *name = slashes ? slashes + strlen("://") : bucket->endpoint;
        g_string_append_len(host, name, (gssize)strcspn(name, "/"));
    } else if (bucket->is_oss) {
        g_string_append_printf(host, "s3.oss-%s.aliyuncs.com", bucket->region);
    } else {
        g_string_append_printf(host, "s3.%s.amazonaws.com%s", bucket->region,
                               g_str_has_prefix(bucket->region, "cn-") ? ".cn" : "");
    }
    return g_string_free(host, false);
}

bool dv_bucket_address(dv_bucket *bucket, dv_s3_target target, dv_request *request, dv_error *err)
{
    if (!bucket->has_looked || dv_credentials_are_stale(&bucket->credentials)) {
        bucket->has_looked = dv_credentials_find(&bucket->credentials, bucket->profile,
                                                 bucket->region, bucket->remote.http, err);
        if (!bucket->has_looked)
            return false;
    }
    g_autofree char *host = host_of(bucket);
    g_autoptr(GString) path = g_string_new(NULL);
    if (bucket->by_path)
        g_string_printf(path, "/%s", bucket->name);
    g_string_append_uri_escaped(path, target.path, "/", false);
    const char *query = target.query ? target.query : "";
    bool plain = bucket->endpoint && g_str_has_prefix(bucket->endpoint, "http://");
    request->url = g_strconcat(plain ? "http://" : "https://", host, path->str, *query ? "?" : "",
                               query, NULL);
    dv_signing signing = {
        .credentials = &bucket->credentials,
        .region = bucket->region,
        .host = host,
        .path = path->str,
        .query = query,
        .copy_source = target.copy_source,
        .copy_range = target.copy_range,
        .seconds = g_get_real_time() / G_USEC_PER_SEC,
    };
    if (bucket->credentials.key_id)
        dv_sigv4_sign(&signing, request);
    else
        dv_sigv4_leave_unsigned(&signing, request);
    return true;
}

static dv_exchange *call_once(dv_bucket *bucket, dv_s3_target target, dv_request unaddressed,
                              dv_error *err)
{
    g_auto(dv_request) request = unaddressed;
    return dv_bucket_address(bucket, target, &request, err)
               ? dv_http_call(bucket->remote.http, &request, err)
               : NULL;
}

dv_exchange *dv_bucket_call(dv_bucket *bucket, dv_s3_target target, dv_request request,
                            dv_error *err)
{
    dv_exchange *reply = call_once(bucket, target, request, err);
    if (!reply || dv_exchange_is_ok(reply))
        return reply;
    g_autofree char *region = dv_exchange_header(reply, "x-amz-bucket-region");
    if (!region || strcmp(region, bucket->region) == 0 || !is_made_of(region, HOST_LABEL))
        return reply;
    dv_exchange_free(reply);
    g_free(bucket->region);
    bucket->region = g_steal_pointer(&region);
    return call_once(bucket, target, request, err);
}

/* Only the code is shown: the rest of the reply can repeat the request's token. */
bool dv_bucket_refusal(const dv_exchange *exchange, dv_error *err)
{
    g_autofree char *code = dv_xml_find(&exchange->body, "Code");
    return dv_fail(err, "the server answered %ld%s%.64s%s", exchange->status, code ? " " : "",
                   code ? code : "",
                   exchange->status == DV_HTTP_FORBIDDEN
                       ? "; check the credentials (connector.s3, AWS_ACCESS_KEY_ID or a profile) "
                         "and what they allow"
                       : "");
}
