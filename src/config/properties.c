#include "config/properties.h"

#include "config/origin.h"
#include "config/scanner.h"
#include "core/bounds.h"

static const char *skip_any(const char *at, const char *set)
{
    while (*at && strchr(set, *at))
        at++;
    return at;
}

/* Reads up to a character of `stops`, across continued lines. Returns NULL for a bad escape. */
static const char *read_until(const char *at, const char *stops, GString *out)
{
    g_string_truncate(out, 0);
    while (!strchr(stops, *at)) {
        if (*at != '\\') {
            g_string_append_c(out, *at++);
        } else if (strchr("\r\n", at[1])) {
            at += 1 + (at[1] == '\r');
            at = skip_any(at + (*at == '\n'), " \t\f");
        } else if (!strchr("tnrfu", at[1])) {
            g_string_append_c(out, at[1]);
            at += 2;
        } else if (!dv_unescape(&at, out)) {
            return NULL;
        }
    }
    return at;
}

/* Where a key is both a value and a parent, the parent stands. */
static void put(dv_pool *pool, dv_value *object, char **keys, bool at_root, dv_value *value)
{
    for (char **next = keys; *next; next++) {
        const char *key = dv_arena_copy(&pool->arena, dv_slice_of(*next));
        key = at_root && next == keys ? dv_pool_root_key(pool, key) : key;
        dv_value *child = dv_object_get(object, key);
        if (!child || child->kind != DV_VALUE_OBJECT) {
            child = next[1] ? dv_value_new(pool, DV_VALUE_OBJECT, value->origin) : value;
            dv_object_set(object, key, child);
        }
        object = child;
    }
}

dv_value *dv_parse_properties(dv_pool *pool, const dv_document *document, bool at_root,
                              dv_error *err)
{
    dv_value *root = dv_value_new(pool, DV_VALUE_OBJECT, (dv_origin){document, 0});
    g_autoptr(GString) key = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    const char *at = document->text;
    while (*(at = skip_any(at, " \t\f\r\n"))) {
        dv_origin origin = {document, (size_t)(at - document->text)};
        if (*at == '#' || *at == '!') {
            while (*at && *at != '\n')
                at++;
            continue;
        }
        at = read_until(at, "=: \t\f\r\n", key);
        if (at) {
            at = skip_any(at, " \t\f");
            at = read_until(skip_any(at + (*at == '=' || *at == ':'), " \t\f"), "\r\n", text);
        }
        g_auto(GStrv) keys = g_strsplit(key->str, ".", DV_MAX_NESTING + 1);
        if (!at || g_strv_length(keys) > DV_MAX_NESTING) {
            dv_fail_at(err, origin, "%s",
                       at ? "nesting is limited to " G_STRINGIFY(DV_MAX_NESTING) " levels"
                          : "expected four hex digits after \\u");
            return NULL;
        }
        put(pool, root, keys, at_root,
            dv_value_scalar(pool, DV_VALUE_TEXT, (dv_slice){text->str, text->len}, origin));
    }
    return root;
}
