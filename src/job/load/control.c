#include "job/load/control.h"

#include "config/files.h"
#include "core/bounds.h"
#include "core/json.h"
#include "core/lines.h"
#include "mapping/syntax.h"

#define LARGEST_FILE (4 * DV_MIB)

enum {
    LEVEL_MAPPED,
    LEVEL_KEYS,
    LEVEL_FULL
};

static bool check_text(const GString *text, dv_error *err)
{
    if (text->len > LARGEST_FILE)
        return dv_fail(err, "it is larger than the limit of %zu MiB", LARGEST_FILE / DV_MIB);
    return g_utf8_validate_len(text->str, text->len, NULL) ||
           dv_fail(err, "expected JSON in UTF-8");
}

static cJSON *parse_file(const char *path, dv_error *err)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!dv_read_small_file(path, text, err) || !check_text(text, err))
        return NULL;
    const char *end = text->str;
    cJSON *json = cJSON_ParseWithOpts(text->str, &end, true);
    if (!json)
        dv_fail(err, "line %zu: this is not valid JSON",
                1 + dv_count_lines((dv_slice){text->str, (size_t)(end - text->str)}));
    return json;
}

static bool check_keys(const cJSON *object, const char *const *known, dv_error *err)
{
    g_autofree char *list = g_strjoinv(", ", (char **)known);
    if (!cJSON_IsObject(object))
        return dv_fail(err, "expected an object with the keys %s", list);
    for (const cJSON *member = object->child; member; member = member->next) {
        if (!g_strv_contains(known, member->string))
            return dv_fail(err, "the key \"%s\" is unknown; expected %s", member->string, list);
        if (cJSON_GetObjectItem(object, member->string) != member)
            return dv_fail(err, "the key \"%s\" is given twice", member->string);
    }
    return true;
}

static const char *name_at(const cJSON *object, const char *key, dv_error *err)
{
    const char *name = dv_json_text(object, key);
    return (name && *name) || dv_fail(err, "expected a name in \"%s\"", key) ? name : NULL;
}

/* Mappings only rename, so the other fields still go with the columns of their names. */
static bool write_mapping(const cJSON *mappings, GString *text, dv_error *err)
{
    if (mappings && !cJSON_IsArray(mappings))
        return dv_fail(err, "expected a list in \"mappings\"");
    g_autoptr(GHashTable) columns = g_hash_table_new(g_str_hash, g_str_equal);
    for (const cJSON *one = mappings ? mappings->child : NULL; one; one = one->next) {
        const char *field, *column;
        if (!check_keys(one, DV_CHOICES("source_field", "target_column"), err) ||
            !(field = name_at(one, "source_field", err)) ||
            !(column = name_at(one, "target_column", err)))
            return dv_fail_within(err, "mapping %u", g_hash_table_size(columns) + 1);
        if (!g_hash_table_add(columns, (char *)column))
            return dv_fail(err, "the column \"%s\" is mapped twice", column);
        dv_append_mapped_name(text, field);
        dv_append_mapped_name(g_string_append(text, " = "), column);
        g_string_append(text, ", ");
    }
    g_string_append(text, "* = *");
    return true;
}

static bool add_table(const dv_settings *settings, const dv_store_driver *driver,
                      const cJSON *entry, GPtrArray *tables, dv_error *err)
{
    if (!check_keys(entry, DV_CHOICES("namespace", "table", "table_name", "mappings"), err))
        return false;
    bool documented = cJSON_HasObjectItem(entry, "table_name");
    if (documented && cJSON_HasObjectItem(entry, "table"))
        return dv_fail(err, "\"table\" and \"table_name\" are both given; give one");
    const char *table = name_at(entry, documented ? "table_name" : "table", err), *space = NULL;
    g_autoptr(GString) mapping = g_string_new(NULL);
    if (!table ||
        (cJSON_HasObjectItem(entry, "namespace") && !(space = name_at(entry, "namespace", err))) ||
        !write_mapping(cJSON_GetObjectItem(entry, "mappings"), mapping, err))
        return false;
    /* On SQLite, ScalarDB makes the namespace a part of the table's name. */
    g_autofree char *joined = space && g_strv_contains(driver->schemes, "sqlite")
                                  ? g_strconcat(space, "$", table, NULL)
                                  : NULL;
    if (space && !joined)
        settings = dv_settings_with(settings, "schema.keyspace", space);
    settings = dv_settings_with(settings, "schema.table", joined ? joined : table);
    g_ptr_array_add(tables, (void *)dv_settings_with(settings, "schema.mapping", mapping->str));
    return true;
}

static bool add_tables(const dv_settings *settings, const dv_store_driver *driver,
                       const cJSON *json, GPtrArray *tables, dv_error *err)
{
    if (!check_keys(json, DV_CHOICES("tables"), err))
        return false;
    const cJSON *list = cJSON_GetObjectItem(json, "tables");
    if (!cJSON_IsArray(list) || !list->child)
        return dv_fail(err, "expected a list of at least one table in \"tables\"");
    settings = dv_settings_with(settings, "schema.controlFile", NULL);
    if (!dv_setting_given(settings, "schema.create"))
        settings = dv_settings_with(settings, "schema.create", "false");
    for (const cJSON *entry = list->child; entry; entry = entry->next)
        if (!add_table(settings, driver, entry, tables, err))
            return dv_fail_within(err, "table %u", tables->len + 1);
    return true;
}

bool dv_read_control_file(const dv_settings *settings, const dv_store_driver *driver,
                          GPtrArray *tables, dv_error *err)
{
    const char *path = dv_setting_text(settings, "schema.controlFile");
    g_autoptr(cJSON) json = parse_file(path, err);
    return (json && add_tables(settings, driver, json, tables, err)) ||
           dv_fail_within(err, "schema.controlFile %s", path);
}

static bool check_mapped(const dv_syntax_tree *mapping, const dv_table *table, int level,
                         dv_error *err)
{
    g_autofree bool *mapped = g_new0(bool, table->column_count + 1);
    for (size_t i = 0; i < mapping->count; i++) {
        const char *name = mapping->entries[i].target.text;
        const dv_column *column = dv_table_column(table, name);
        if (!column)
            return dv_fail(err, "the control file maps to the column \"%s\", which the table lacks",
                           name);
        mapped[column - table->columns] = true;
    }
    for (size_t i = 0; level != LEVEL_MAPPED && i < table->column_count; i++)
        if (!mapped[i] && (level == LEVEL_FULL || dv_table_is_key(table, &table->columns[i])))
            return dv_fail(err,
                           "the control file does not map the column \"%s\", as "
                           "schema.controlFileValidation = %s demands",
                           table->columns[i].name, level == LEVEL_FULL ? "FULL" : "KEYS");
    return true;
}

bool dv_validate_control(const dv_settings *settings, const dv_table *table, dv_error *err)
{
    dv_arena arena = {0};
    dv_syntax_tree mapping;
    bool ok =
        dv_mapping_parse(dv_setting_text(settings, "schema.mapping"), &arena, &mapping, err) &&
        check_mapped(&mapping, table, dv_setting_choice(settings, "schema.controlFileValidation"),
                     err);
    dv_arena_clear(&arena);
    return ok;
}
