#include "io/remote/credentials.h"

#include <cjson/cJSON.h>

#include "io/remote/remote.h"
#include "io/remote/xml.h"

#define RENEWAL_MARGIN (5 * G_TIME_SPAN_MINUTE)
#define CONTAINER_HOST "169.254.170.2"

void dv_credentials_set(dv_credentials *credentials, const char *key_id, const char *secret,
                        const char *token)
{
    dv_credentials_clear(credentials);
    credentials->key_id = g_strdup(key_id);
    credentials->secret = g_strdup(secret);
    credentials->token = g_strdup(token);
}

void dv_credentials_clear(dv_credentials *credentials)
{
    g_free(credentials->key_id);
    g_free(credentials->secret);
    g_free(credentials->token);
    *credentials = (dv_credentials){0};
}

bool dv_credentials_are_stale(const dv_credentials *credentials)
{
    return credentials->expires && g_get_real_time() > credentials->expires - RENEWAL_MARGIN;
}

/* GKeyFile refuses what these files allow: comments after a semicolon, and nested settings. */
static char *file_value(const char *variable, const char *name, const char *section,
                        const char *key)
{
    const char *given = dv_remote_variable(variable);
    g_autofree char *usual = g_build_filename(g_get_home_dir(), ".aws", name, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(given ? given : usual, &text, NULL, NULL))
        return NULL;
    g_auto(GStrv) lines =
        g_strsplit(g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text, "\n", -1);
    bool inside = false;
    for (GStrv line = lines; *line; line++) {
        char *mark = strchr(g_strstrip(*line), **line == '[' ? ']' : '=');
        if (!mark)
            continue;
        *mark = '\0';
        if (**line == '[')
            inside = strcmp(g_strstrip(*line + 1), section) == 0;
        else if (inside && g_ascii_strcasecmp(g_strstrip(*line), key) == 0)
            return g_strdup(g_strstrip(mark + 1));
    }
    return NULL;
}

char *dv_profile_value(const char *profile, const char *key)
{
    profile = profile ? profile : dv_remote_variable("AWS_PROFILE");
    profile = profile ? profile : "default";
    char *value = file_value("AWS_SHARED_CREDENTIALS_FILE", "credentials", profile, key);
    g_autofree char *section =
        g_strconcat(strcmp(profile, "default") == 0 ? "" : "profile ", profile, NULL);
    return value ? value : file_value("AWS_CONFIG_FILE", "config", section, key);
}

static bool set_temporary(dv_credentials *credentials, const char *key_id, const char *secret,
                          const char *token, const char *expiry, dv_error *err)
{
    if (!key_id || !secret)
        return dv_fail(err, "its reply has no keys");
    dv_credentials_set(credentials, key_id, secret, token);
    g_autoptr(GDateTime) time = expiry ? g_date_time_new_from_iso8601(expiry, NULL) : NULL;
    credentials->expires = time ? g_date_time_to_unix(time) * G_USEC_PER_SEC : 0;
    return true;
}

static char *read_token(const char *path, dv_error *err)
{
    char *token = NULL;
    g_autoptr(GError) failure = NULL;
    if (!g_file_get_contents(path, &token, NULL, &failure))
        dv_fail(err, "%s", failure->message);
    return token ? g_strstrip(token) : NULL;
}

static char *token_service(const char *region)
{
    const char *url = dv_remote_variable("AWS_ENDPOINT_URL_STS");
    url = url ? url : dv_remote_variable("AWS_ENDPOINT_URL");
    return url ? g_strdup(url)
               : g_strconcat("https://sts.", region, ".amazonaws.com",
                             g_str_has_prefix(region, "cn-") ? ".cn/" : "/", NULL);
}

static bool exchange_token(dv_credentials *credentials, const char *token_file, const char *role,
                           const char *region, dv_http *http, dv_error *err)
{
    g_autofree char *token = read_token(token_file, err);
    if (!token || !(role || dv_fail(err, "set AWS_ROLE_ARN")))
        return false;
    const char *session = dv_remote_variable("AWS_ROLE_SESSION_NAME");
    g_autoptr(GString) form = g_string_new("Action=AssumeRoleWithWebIdentity&Version=2011-06-15");
    g_string_append_uri_escaped(g_string_append(form, "&RoleArn="), role, NULL, false);
    g_string_append_uri_escaped(g_string_append(form, "&RoleSessionName="),
                                session ? session : "davit", NULL, false);
    g_string_append_uri_escaped(g_string_append(form, "&WebIdentityToken="), token, NULL, false);
    g_auto(dv_request) request = {.method = "POST",
                                  .is_form = true,
                                  .url = token_service(region),
                                  .body = {form->str, form->len}};
    g_autoptr(dv_exchange) reply = dv_http_call(http, &request, err);
    if (!reply)
        return false;
    if (!dv_exchange_is_ok(reply)) {
        g_autofree char *code = dv_xml_find(&reply->body, "Code");
        return dv_fail(err, "the token service answered %ld %s", reply->status, code ? code : "");
    }
    g_autofree char *key_id = dv_xml_find(&reply->body, "AccessKeyId");
    g_autofree char *secret = dv_xml_find(&reply->body, "SecretAccessKey");
    g_autofree char *session_token = dv_xml_find(&reply->body, "SessionToken");
    g_autofree char *expiry = dv_xml_find(&reply->body, "Expiration");
    return set_temporary(credentials, key_id, secret, session_token, expiry, err);
}

static bool from_web_identity(dv_credentials *credentials, const char *token_file, const char *role,
                              const char *region, dv_http *http, dv_error *err)
{
    return exchange_token(credentials, token_file, role, region, http, err) ||
           dv_fail_within(err, "the web identity token gives no credentials");
}

/* Keys may travel unencrypted only on this machine, or from the agents of ECS and EKS. */
static bool is_safe_endpoint(const char *url)
{
    static const char *const hosts[] = {"localhost",      "127.0.0.1",    "::1", CONTAINER_HOST,
                                        "169.254.170.23", "fd00:ec2::23", NULL};
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    const char *scheme = uri && g_uri_get_host(uri) ? g_uri_get_scheme(uri) : "";
    return strcmp(scheme, "https") == 0 ||
           (strcmp(scheme, "http") == 0 && g_strv_contains(hosts, g_uri_get_host(uri)));
}

static const char *member(const cJSON *json, const char *name)
{
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(json, name));
}

static bool from_container(dv_credentials *credentials, const char *url, dv_http *http,
                           dv_error *err)
{
    if (!is_safe_endpoint(url))
        return dv_fail(err, "expected an https URL, or http on this machine");
    const char *token_file = dv_remote_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    g_autofree char *token =
        token_file ? read_token(token_file, err)
                   : g_strdup(dv_remote_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"));
    if (token_file && !token)
        return false;
    g_auto(dv_request) request = {.url = g_strdup(url), .no_proxy = true};
    if (token)
        dv_request_header(&request, "Authorization", token);
    g_autoptr(dv_exchange) reply = dv_http_call(http, &request, err);
    if (!reply || !(dv_exchange_is_ok(reply) || dv_fail(err, "it answered %ld", reply->status)))
        return false;
    cJSON *json = cJSON_ParseWithLength(reply->body.data, reply->body.size);
    bool ok =
        set_temporary(credentials, member(json, "AccessKeyId"), member(json, "SecretAccessKey"),
                      member(json, "Token"), member(json, "Expiration"), err);
    cJSON_Delete(json);
    return ok;
}

static bool from_profile(dv_credentials *credentials, const char *profile, const char *region,
                         dv_http *http, dv_error *err)
{
    g_autofree char *key_id = dv_profile_value(profile, "aws_access_key_id");
    g_autofree char *secret = dv_profile_value(profile, "aws_secret_access_key");
    g_autofree char *token = dv_profile_value(profile, "aws_session_token");
    g_autofree char *token_file = dv_profile_value(profile, "web_identity_token_file");
    g_autofree char *role = dv_profile_value(profile, "role_arn");
    if (token_file)
        return from_web_identity(credentials, token_file, role, region, http, err);
    if (key_id && secret && !role) {
        dv_credentials_set(credentials, key_id, secret, token);
        return true;
    }
    profile = profile ? profile : dv_remote_variable("AWS_PROFILE");
    return (!profile && !role) ||
           dv_fail(err,
                   "the AWS profile %s is missing, or has neither keys of its own nor a web "
                   "identity token; `aws configure export-credentials --format env` gives keys",
                   profile ? profile : "default");
}

bool dv_credentials_find(dv_credentials *credentials, const char *profile, const char *region,
                         dv_http *http, dv_error *err)
{
    const char *key_id = dv_remote_variable("AWS_ACCESS_KEY_ID");
    const char *secret = dv_remote_variable("AWS_SECRET_ACCESS_KEY");
    const char *token_file = dv_remote_variable("AWS_WEB_IDENTITY_TOKEN_FILE");
    dv_credentials_clear(credentials);
    if (!profile && (key_id || secret)) {
        dv_credentials_set(credentials, key_id, secret, dv_remote_variable("AWS_SESSION_TOKEN"));
        return (key_id && secret) ||
               dv_fail(err, "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither");
    }
    if (!profile && token_file)
        return from_web_identity(credentials, token_file, dv_remote_variable("AWS_ROLE_ARN"),
                                 region, http, err);
    if (!from_profile(credentials, profile, region, http, err))
        return false;
    const char *relative = dv_remote_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    g_autofree char *url = relative
                               ? g_strconcat("http://" CONTAINER_HOST, relative, NULL)
                               : g_strdup(dv_remote_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI"));
    return credentials->key_id || !url || from_container(credentials, url, http, err) ||
           dv_fail_within(err, "the container's endpoint gives no credentials");
}
