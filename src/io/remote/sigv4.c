#include "io/remote/sigv4.h"

#define ALGORITHM "AWS4-HMAC-SHA256"
#define PAYLOAD "UNSIGNED-PAYLOAD"
#define DIGEST_BYTES 32

/* The key is the secret, keyed in turn by each part of the scope. */
static char *signature(const char *secret, const char *scope, const char *text)
{
    g_autofree char *first = g_strconcat("AWS4", secret, NULL);
    g_auto(GStrv) parts = g_strsplit(scope, "/", -1);
    guint8 digest[DIGEST_BYTES];
    const guint8 *key = (const guint8 *)first;
    gsize size = strlen(first);
    for (GStrv part = parts; *part; part++) {
        g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, key, size);
        g_hmac_update(hmac, (const guchar *)*part, -1);
        size = sizeof digest;
        g_hmac_get_digest(hmac, digest, &size);
        key = digest;
    }
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, key, size, text, -1);
}

void dv_sigv4_sign(const dv_signing *signing, dv_request *request)
{
    const dv_credentials *keys = signing->credentials;
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(signing->seconds);
    g_autofree char *stamp = g_date_time_format(time, "%Y%m%dT%H%M%SZ");
    g_autofree char *scope = g_strdup_printf("%.8s/%s/s3/aws4_request", stamp, signing->region);
    const char *const headers[][2] = {
        {"host", signing->host},
        {"x-amz-content-sha256", PAYLOAD},
        {"x-amz-copy-source", signing->copy_source},
        {"x-amz-copy-source-range", signing->copy_range},
        {"x-amz-date", stamp},
        {"x-amz-security-token", keys->token},
    };
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) canonical = g_string_new(request->method ? request->method : "GET");
    g_string_append_printf(canonical, "\n%s\n%s\n", signing->path, signing->query);
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
        if (!headers[i][1])
            continue;
        dv_request_header(request, headers[i][0], headers[i][1]);
        g_string_append_printf(canonical, "%s:%s\n", headers[i][0], headers[i][1]);
        g_string_append_printf(names, "%s%s", i > 0 ? ";" : "", headers[i][0]);
    }
    g_string_append_printf(canonical, "\n%s\n" PAYLOAD, names->str);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, canonical->str, -1);
    g_autofree char *text = g_strjoin("\n", ALGORITHM, stamp, scope, hash, NULL);
    g_autofree char *signed_text = signature(keys->secret, scope, text);
    g_autofree char *value =
        g_strdup_printf(ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s", keys->key_id,
                        scope, names->str, signed_text);
    dv_request_header(request, "Authorization", value);
}

void dv_sigv4_leave_unsigned(const dv_signing *signing, dv_request *request)
{
    if (signing->copy_source)
        dv_request_header(request, "x-amz-copy-source", signing->copy_source);
    if (signing->copy_range)
        dv_request_header(request, "x-amz-copy-source-range", signing->copy_range);
}
