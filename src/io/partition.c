#include "io/partition.h"

#include <string.h>

/* Unlike a URL, Hive keeps a % that two hexadecimal digits do not follow. */
static char *unescape(const char *text, dv_error *err)
{
    GString *plain = g_string_new(NULL);
    for (; *text; text++) {
        char c = *text;
        if (c == '%' && g_ascii_isxdigit(text[1]) && g_ascii_isxdigit(text[2])) {
            c = (char)(g_ascii_xdigit_value(text[1]) * 16 + g_ascii_xdigit_value(text[2]));
            text += 2;
        }
        g_string_append_c(plain, c);
    }
    bool valid = g_utf8_validate_len(plain->str, plain->len, NULL) ||
                 dv_fail(err, "a name=value directory is not UTF-8 text; rename it");
    return g_string_free(plain, !valid);
}

static bool add_pair(const char *escaped_name, const char *escaped_value, GPtrArray *pairs,
                     dv_error *err)
{
    g_autofree char *name = unescape(escaped_name, err);
    g_autofree char *value = unescape(escaped_value, err);
    if (!name || !value)
        return false;
    for (guint i = 0; i < pairs->len; i += 2)
        if (strcmp(pairs->pdata[i], name) == 0)
            return dv_fail(err,
                           "two of its directories give a value to %s; set connector.basePath "
                           "below the first",
                           name);
    bool is_null = strcmp(escaped_value, "__HIVE_DEFAULT_PARTITION__") == 0;
    g_ptr_array_add(pairs, g_steal_pointer(&name));
    g_ptr_array_add(pairs, is_null ? NULL : g_steal_pointer(&value));
    return true;
}

bool dv_partition_parse(const char *path, GPtrArray *pairs, dv_error *err)
{
    if (!strchr(path, '='))
        return true;
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    for (GStrv part = parts; part[1]; part++) {
        char *equals = strchr(*part, '=');
        if (!equals || equals == *part)
            continue;
        *equals = '\0';
        if (!add_pair(*part, equals + 1, pairs, err))
            return false;
    }
    return true;
}
