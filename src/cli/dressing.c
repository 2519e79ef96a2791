#include "cli/dressing.h"

#include "config/hocon.h"
#include "config/scanner.h"

static bool is_between(dv_slice text, char open, char close)
{
    return text.size >= 2 && text.data[0] == open && text.data[text.size - 1] == close;
}

/* NULL unless the text is a value of that kind. */
static dv_value *parse_as(dv_pool *pool, const dv_document *document, dv_value_kind kind,
                          const char *text)
{
    dv_error ignored;
    dv_value *value = g_utf8_validate(text, -1, NULL)
                          ? dv_parse_hocon_value(pool, document, text, &ignored)
                          : NULL;
    return value && value->kind == kind ? value : NULL;
}

const char *dv_unquote_argument(dv_pool *pool, const char *text)
{
    static const dv_document nowhere = {.name = ""};
    const dv_value *quoted = is_between(dv_slice_of(text), '"', '"')
                                 ? parse_as(pool, &nowhere, DV_VALUE_TEXT, text)
                                 : NULL;
    return quoted ? quoted->text.data : text;
}

/* JSON's escapes are live, unless some backslash is not one. */
static dv_value *dress_text(dv_pool *pool, const dv_document *document, const char *written)
{
    dv_origin origin = {document, 0};
    dv_slice trimmed = dv_slice_trim(dv_slice_of(written));
    g_autofree char *text =
        trimmed.size > 0 ? g_strndup(trimmed.data, trimmed.size) : g_strdup(written);
    dv_value *quoted =
        is_between(trimmed, '"', '"') ? parse_as(pool, document, DV_VALUE_TEXT, text) : NULL;
    if (quoted)
        return quoted;
    g_autoptr(GString) out = g_string_new(NULL);
    for (const char *at = text; *at;) {
        if (*at != '\\')
            g_string_append_c(out, *at++);
        else if (!dv_unescape(&at, out))
            return dv_value_scalar(pool, DV_VALUE_TEXT, dv_slice_of(text), origin);
    }
    return dv_value_scalar(pool, DV_VALUE_TEXT, (dv_slice){out->str, out->len}, origin);
}

static dv_value *split_at_commas(dv_pool *pool, const dv_document *document, dv_slice text)
{
    dv_value *list = dv_value_new(pool, DV_VALUE_LIST, (dv_origin){document, 0});
    bool quoted = false;
    for (size_t start = 0, i = 0; i <= text.size; i++) {
        if (i == text.size || (text.data[i] == ',' && !quoted)) {
            g_autofree char *item = g_strndup(text.data + start, i - start);
            g_ptr_array_add(list->items, dress_text(pool, document, item));
            start = i + 1;
        } else if (text.data[i] == '"' && (i == 0 || text.data[i - 1] != '\\')) {
            quoted = !quoted;
        }
    }
    return list;
}

static dv_value *dress_list(dv_pool *pool, const dv_document *document, dv_slice text)
{
    if (is_between(text, '[', ']'))
        text = (dv_slice){text.data + 1, text.size - 2};
    g_autofree char *bracketed = g_strdup_printf("[%.*s]", (int)text.size, text.data);
    dv_value *list = parse_as(pool, document, DV_VALUE_LIST, bracketed);
    return list ? list : split_at_commas(pool, document, text);
}

/* It replaces the earlier map, where a file would merge with it. */
static dv_value *dress_map(dv_pool *pool, const dv_document *document, dv_slice text)
{
    g_autofree char *braced =
        g_strdup_printf(is_between(text, '{', '}') ? "%.*s" : "{%.*s}", (int)text.size, text.data);
    dv_value *map = parse_as(pool, document, DV_VALUE_OBJECT, braced);
    if (map)
        map->sealed = true;
    return map;
}

dv_value *dv_dress_argument(dv_pool *pool, const dv_document *document, const dv_option *option,
                            const char *text)
{
    dv_slice trimmed = dv_slice_trim(dv_slice_of(text));
    dv_option_type type = option ? option->type : DV_OPTION_TEXT;
    dv_value *value = NULL;
    if (type == DV_OPTION_LIST)
        return dress_list(pool, document, trimmed);
    if ((type == DV_OPTION_TEXTS || type == DV_OPTION_TREE) && is_between(trimmed, '[', ']'))
        value = parse_as(pool, document, DV_VALUE_LIST, text);
    else if (type == DV_OPTION_MAP || type == DV_OPTION_TREE)
        value = dress_map(pool, document, trimmed);
    else if (type >= DV_OPTION_BOOL && type <= DV_OPTION_CORES && dv_slice_is(trimmed, "null"))
        value = parse_as(pool, document, DV_VALUE_NULL, text);
    else if (type >= DV_OPTION_BOOL && type <= DV_OPTION_CORES)
        value = parse_as(pool, document, DV_VALUE_REFERENCE, text);
    return value ? value : dress_text(pool, document, text);
}
