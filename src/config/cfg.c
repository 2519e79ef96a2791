#include "config/cfg.h"

#include <inttypes.h>
#include <libconfig.h>

#include "config/origin.h"
#include "core/bounds.h"

typedef struct converter {
    dv_pool *pool;
    const dv_document *document;
    GArray *lines; /* The offset of each. */
    bool at_root;
    dv_error *err;
} converter;

static dv_origin origin_of(const converter *c, const char *included_file, size_t line)
{
    if (included_file) {
        dv_document *other = dv_arena_new(&c->pool->arena, dv_document, 1);
        other->name = dv_arena_printf(&c->pool->arena, "%s:%zu", included_file, line);
        other->layer = c->document->layer;
        return (dv_origin){other, 0};
    }
    size_t offset = g_array_index(c->lines, size_t, CLAMP(line, 1, c->lines->len) - 1);
    return (dv_origin){c->document, offset + strspn(c->document->text + offset, " \t")};
}

static dv_value *convert_scalar(const converter *c, const config_setting_t *setting,
                                dv_origin origin)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    dv_value_kind kind = DV_VALUE_NUMBER;
    const char *text = digits;
    if (config_setting_type(setting) == CONFIG_TYPE_STRING) {
        kind = DV_VALUE_TEXT;
        text = config_setting_get_string(setting);
    } else if (config_setting_type(setting) == CONFIG_TYPE_BOOL) {
        kind = DV_VALUE_BOOL;
        text = config_setting_get_bool(setting) ? "true" : "false";
    } else if (config_setting_type(setting) == CONFIG_TYPE_FLOAT) {
        g_ascii_formatd(digits, sizeof digits, "%.15g", config_setting_get_float(setting));
    } else {
        g_snprintf(digits, sizeof digits, "%lld", config_setting_get_int64(setting));
    }
    return dv_value_scalar(c->pool, kind, dv_slice_of(text), origin);
}

static dv_value *convert(const converter *c, const config_setting_t *setting, int depth)
{
    dv_origin origin =
        origin_of(c, config_setting_source_file(setting), config_setting_source_line(setting));
    if (!config_setting_is_aggregate(setting))
        return convert_scalar(c, setting, origin);
    if (depth > DV_MAX_NESTING) {
        dv_fail_at(c->err, origin, "nesting is limited to %d levels", DV_MAX_NESTING);
        return NULL;
    }
    bool group = config_setting_is_group(setting);
    dv_value *container = dv_value_new(c->pool, group ? DV_VALUE_OBJECT : DV_VALUE_LIST, origin);
    for (int i = 0; i < config_setting_length(setting); i++) {
        const config_setting_t *child = config_setting_get_elem(setting, (unsigned)i);
        dv_value *value = convert(c, child, depth + 1);
        if (!value)
            return NULL;
        if (!group) {
            g_ptr_array_add(container->items, value);
            continue;
        }
        const char *key = dv_arena_copy(&c->pool->arena, dv_slice_of(config_setting_name(child)));
        key = depth == 0 && c->at_root ? dv_pool_root_key(c->pool, key) : key;
        dv_object_assign(c->pool, container, key, value);
    }
    return container;
}

/* libconfig 1.5 wraps an integer that needs 64 bits but has no L, without a word. */
static bool check_integers(const dv_document *document, dv_error *err)
{
    g_autoptr(GRegex) words = g_regex_new(
        "\"(?:[^\"\\\\]++|\\\\.)*+\"|(?:#|//)[^\\n]*+|/\\*.*?\\*/|[A-Za-z*][-\\w*]*+|([-+.\\w]++)",
        G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(words, document->text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *word = g_match_info_fetch(match, 1);
        if (!word || !*word)
            continue;
        char *end = NULL;
        int64_t number = g_ascii_strtoll(word, &end, strpbrk(word, "xX") ? 16 : 10);
        int start = 0;
        g_match_info_fetch_pos(match, 1, &start, NULL);
        if (!*end && (number > INT32_MAX || number < INT32_MIN))
            return dv_fail_at(err, (dv_origin){document, (size_t)start},
                              "this number needs 64 bits; write an L after it");
    }
    return true;
}

dv_value *dv_parse_cfg(dv_pool *pool, const dv_document *document, const char *directory,
                       bool at_root, dv_error *err)
{
    if (!check_integers(document, err))
        return NULL;
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; i == 0 || document->text[i - 1]; i++)
        if (i == 0 || document->text[i - 1] == '\n')
            g_array_append_val(lines, i);
    converter c = {pool, document, lines, at_root, err};
    g_autofree char *ended = g_strconcat(document->text, "\n", NULL);
    dv_value *root = NULL;
    config_t config;
    config_init(&config);
    config_set_include_dir(&config, directory);
    if (config_read_string(&config, ended))
        root = convert(&c, config_root_setting(&config), 0);
    else
        dv_fail_at(err,
                   origin_of(&c, config_error_file(&config), (size_t)config_error_line(&config)),
                   "%s (a .cfg file has libconfig's syntax; HOCON goes in a .conf file)",
                   config_error_text(&config));
    config_destroy(&config);
    return root;
}

static bool add_members(config_setting_t *parent, const dv_value *container, dv_error *err);

static bool add_setting(config_setting_t *parent, const char *key, const dv_value *value,
                        dv_error *err)
{
    int64_t number = 0;
    int type = CONFIG_TYPE_STRING;
    if (!dv_value_is_scalar(value))
        type = value->kind == DV_VALUE_OBJECT ? CONFIG_TYPE_GROUP : CONFIG_TYPE_LIST;
    else if (value->kind == DV_VALUE_BOOL)
        type = CONFIG_TYPE_BOOL;
    else if (value->kind == DV_VALUE_NUMBER &&
             (value->text.data[0] != '0' || value->text.size == 1) &&
             g_ascii_string_to_signed(value->text.data, 10, INT32_MIN, INT32_MAX, &number, NULL))
        type = CONFIG_TYPE_INT;
    config_setting_t *setting = config_setting_add(parent, key, type);
    if (!setting)
        return dv_fail(err, "libconfig's syntax has no way to write the key \"%s\"; use HOCON",
                       key);
    if (type == CONFIG_TYPE_BOOL)
        config_setting_set_bool(setting, dv_slice_is(value->text, "true"));
    else if (type == CONFIG_TYPE_INT)
        config_setting_set_int(setting, (int)number);
    else if (type == CONFIG_TYPE_STRING)
        config_setting_set_string(setting, value->text.data);
    return dv_value_is_scalar(value) || add_members(setting, value, err);
}

static bool add_members(config_setting_t *parent, const dv_value *container, dv_error *err)
{
    for (size_t i = 0; i < container->items->len; i++) {
        const char *key = container->kind == DV_VALUE_OBJECT ? dv_object_key(container, i) : NULL;
        const dv_value *value = key ? dv_object_get(container, key) : dv_value_item(container, i);
        if ((!key || value->kind != DV_VALUE_NULL) && !add_setting(parent, key, value, err))
            return false;
    }
    return true;
}

bool dv_write_cfg(const dv_value *root, FILE *out, dv_error *err)
{
    config_t config;
    config_init(&config);
    bool built = add_members(config_root_setting(&config), root, err);
    if (built)
        config_write(&config, out);
    config_destroy(&config);
    return built;
}
