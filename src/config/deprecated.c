#include "config/deprecated.h"

#include "config/origin.h"

#define AUTH "advanced.auth-provider."
#define SSL "advanced.ssl-engine-factory."

static const struct spelling {
    const char *old;
    const char *current; /* NULL: it has no effect. */
    /* Old values and what they now are, in turn. "" is no value at all. */
    const char *const *values;
} spellings[] = {
    {"hosts", "basic.contact-points", NULL},
    {"port", "basic.default-port", NULL},
    {"query.consistency", "basic.request.consistency", NULL},
    {"query.serialConsistency", "basic.request.serial-consistency", NULL},
    {"query.fetchSize", "basic.request.page-size", NULL},
    {"query.idempotence", "basic.request.default-idempotence", NULL},
    {"socket.readTimeout", "basic.request.timeout", NULL},
    {"protocol.compression", "advanced.protocol.compression", NULL},
    {"pooling.heartbeat", "advanced.heartbeat.interval", NULL},
    {"pooling.local.connections", "advanced.connection.pool.local.size", NULL},
    {"pooling.remote.connections", "advanced.connection.pool.remote.size", NULL},
    {"pooling.local.requests", "advanced.connection.max-requests-per-connection", NULL},
    {"pooling.remote.requests", NULL, NULL},
    {"policy.maxRetries", "advanced.retry-policy.max-retries", NULL},
    {"policy.lbp.dcAwareRoundRobin.localDc", "basic.load-balancing-policy.local-datacenter", NULL},
    {"policy.lbp.whiteList.hosts", "basic.load-balancing-policy.evaluator.allow", NULL},
    {"policy.lbp.", NULL, NULL},
    {"auth.provider", AUTH "class",
     DV_CHOICES("None", "", "DsePlainTextAuthProvider", "PlainTextAuthProvider")},
    {"auth.username", AUTH "username", NULL},
    {"auth.password", AUTH "password", NULL},
    {"auth.authorizationId", AUTH "authorization-id", NULL},
    {"auth.principal", AUTH "login-configuration.principal", NULL},
    {"auth.keyTab", AUTH "login-configuration.keyTab", NULL},
    {"auth.saslService", AUTH "service", NULL},
    {"ssl.provider", SSL "class",
     DV_CHOICES("None", "", "JDK", "DefaultSslEngineFactory", "OpenSSL",
                "DefaultSslEngineFactory")},
    {"ssl.cipherSuites", SSL "cipher-suites", NULL},
    {"ssl.truststore.path", SSL "truststore-path", NULL},
    {"ssl.truststore.password", SSL "truststore-password", NULL},
    {"ssl.truststore.algorithm", NULL, NULL},
    {"ssl.keystore.path", SSL "keystore-path", NULL},
    {"ssl.keystore.password", SSL "keystore-password", NULL},
    {"ssl.keystore.algorithm", NULL, NULL},
    {"ssl.openssl.keyCertChain", SSL "keystore-path", NULL},
    {"ssl.openssl.privateKey", SSL "private-key-path", NULL},
    {"timestampGenerator", "advanced.timestamp-generator.class",
     DV_CHOICES("AtomicMonotonicTimestampGenerator", "AtomicTimestampGenerator",
                "ThreadLocalMonotonicTimestampGenerator", "ThreadLocalTimestampGenerator")},
    {"addressTranslator", "advanced.address-translator.class",
     DV_CHOICES("IdentityTranslator", "PassThroughAddressTranslator")},
};

static const struct spelling *find_spelling(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        const char *old = spellings[i].old;
        if (g_str_has_suffix(old, ".") ? g_str_has_prefix(path, old) : strcmp(path, old) == 0)
            return &spellings[i];
    }
    return NULL;
}

bool dv_is_deprecated_driver_path(const char *path, const char **current)
{
    const struct spelling *spelling = find_spelling(path);
    *current = spelling ? spelling->current : NULL;
    return spelling != NULL;
}

static dv_value *with(dv_pool *pool, const dv_value *tree, const char *path, dv_value *value)
{
    g_auto(GStrv) keys = g_strsplit(path, ".", -1);
    return dv_value_with(pool, tree, (const char *const *)keys, value);
}

static dv_value *translate(dv_pool *pool, const struct spelling *spelling, dv_value *value)
{
    if (!spelling->values || !dv_value_is_scalar(value))
        return value;
    for (const char *const *pair = spelling->values; *pair; pair += 2)
        if (g_ascii_strcasecmp(pair[0], value->text.data) == 0)
            return *pair[1]
                       ? dv_value_scalar(pool, DV_VALUE_TEXT, dv_slice_of(pair[1]), value->origin)
                       : NULL;
    return value;
}

static void respell(dv_layers *layers, const char *path, dv_value *value, dv_value **driver)
{
    const struct spelling *spelling = find_spelling(path);
    if (!spelling && value->kind == DV_VALUE_OBJECT) {
        for (size_t i = 0; i < value->items->len; i++) {
            const char *key = dv_object_key(value, i);
            g_autofree char *below = g_strconcat(path, *path ? "." : "", key, NULL);
            respell(layers, below, dv_object_get(value, key), driver);
        }
    } else if (!spelling) {
        *driver = with(&layers->pool, *driver, path, value);
    } else if (value->kind != DV_VALUE_NULL) {
        g_autofree char *place = dv_origin_text(value->origin);
        g_autofree char *warning =
            g_strdup_printf("%s: driver.%s is deprecated%s%s", place, path,
                            spelling->current ? "; use " DV_DRIVER_ROOT "." : " and has no effect",
                            spelling->current ? spelling->current : "");
        dv_add_finding(layers->findings.warnings, warning);
        dv_value *translated = spelling->current ? translate(&layers->pool, spelling, value) : NULL;
        if (translated)
            *driver = with(&layers->pool, *driver, spelling->current, translated);
    }
}

dv_value *dv_respell_driver_settings(dv_layers *layers, const dv_value *old, dv_value *driver)
{
    if (!driver)
        driver = dv_value_new(&layers->pool, DV_VALUE_OBJECT, old->origin);
    respell(layers, "", (dv_value *)old, &driver);
    return driver;
}
