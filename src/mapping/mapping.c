/* The settings of a mapping, and the rules that loading and unloading share. */
#include <inttypes.h>

#include "core/text.h"
#include "mapping/field_schema.h"
#include "mapping/internal.h"

const char *const dv_attribute_functions[] = {[DV_WRITE_TIME] = "writetime", [DV_TTL] = "ttl"};

dv_attribute dv_target_attribute(const dv_node *target)
{
    if (dv_node_is_word(target, "__timestamp"))
        return DV_WRITE_TIME;
    if (dv_node_is_word(target, "__ttl"))
        return DV_TTL;
    for (dv_attribute i = 0; i < DV_ATTRIBUTE_COUNT; i++)
        if (target->kind == DV_NODE_CALL && !target->qualifier &&
            strcmp(target->text, dv_attribute_functions[i]) == 0)
            return i;
    return DV_NO_ATTRIBUTE;
}

/* Why the entry cannot be used in this direction, or NULL. */
static const char *misuse(const dv_entry *entry, bool loading)
{
    const dv_node *field = &entry->field, *target = &entry->target;
    bool attribute = dv_target_attribute(target) != DV_NO_ATTRIBUTE;
    if (field->kind == DV_NODE_CALL && dv_target_attribute(field) != DV_NO_ATTRIBUTE)
        return "writetime() and ttl() go on the right; a field with such a name needs double "
               "quotes";
    if (!loading && field->kind >= DV_NODE_LITERAL)
        return "when unloading, a function or constant goes on the right";
    if (!loading && attribute &&
        (target->argument_count != 1 || target->arguments->kind != DV_NODE_NAME))
        return "when unloading, writetime() and ttl() take one column";
    if (loading && target->kind != DV_NODE_NAME && !attribute)
        return "when loading, a function or constant goes on the left, with its column on the "
               "right";
    if (loading && attribute && field->kind == DV_NODE_CALL)
        return "writetime() and ttl() take a field or a constant, not a function";
    return NULL;
}

static void list_expected_fields(dv_mapping *mapping)
{
    const dv_syntax_tree *syntax = &mapping->syntax;
    const char **expected = dv_arena_new(&mapping->arena, const char *, syntax->count + 1);
    mapping->expected = expected;
    for (size_t i = 0; i < syntax->count && !syntax->infers; i++)
        if (syntax->entries[i].field.kind == DV_NODE_NAME)
            *expected++ = syntax->entries[i].field.text;
}

static bool read_settings(dv_mapping *mapping, bool loading, dv_error *err)
{
    const dv_settings *settings = mapping->settings;
    const char *text = dv_setting_text(settings, "mapping");
    if (!dv_mapping_parse(text && *text ? text : "*=*", &mapping->arena, &mapping->syntax, err))
        return dv_fail_within(err, "schema.mapping");
    for (size_t i = 0; i < mapping->syntax.count; i++) {
        const char *reason = misuse(&mapping->syntax.entries[i], loading);
        if (reason)
            return dv_fail(err, "schema.mapping, entry %zu: %s", i + 1, reason);
    }
    list_expected_fields(mapping);

    mapping->preserves[DV_WRITE_TIME] = dv_setting_bool(settings, "preserveTimestamp");
    mapping->preserves[DV_TTL] = dv_setting_bool(settings, "preserveTtl");
    if ((mapping->preserves[DV_WRITE_TIME] || mapping->preserves[DV_TTL]) &&
        !mapping->syntax.infers)
        return dv_fail(err, "schema.preserveTimestamp and schema.preserveTtl need a * entry in "
                            "schema.mapping, such as *=*");
    const char *instant = dv_setting_text(settings, "queryTimestamp");
    int64_t value;
    if (instant && dv_parse_instant(instant, &value))
        mapping->fixed[DV_WRITE_TIME] = dv_arena_printf(&mapping->arena, "%" PRId64, value);
    value = dv_setting_integer(settings, "queryTtl");
    if (value >= 0)
        mapping->fixed[DV_TTL] = dv_arena_printf(&mapping->arena, "%" PRId64, value);
    return true;
}

dv_mapping *dv_mapping_new(const dv_settings *settings, bool loading, dv_notes *notes,
                           dv_error *err)
{
    dv_mapping *mapping = g_new0(dv_mapping, 1);
    mapping->settings = dv_settings_at(settings, "schema");
    mapping->notes = notes;
    mapping->slots = g_array_new(false, false, sizeof(dv_slot));
    mapping->intakes = g_array_new(false, false, sizeof(dv_intake));
    if (read_settings(mapping, loading, err) &&
        dv_expressions_new(settings, notes, &mapping->expressions, err) &&
        (!loading || dv_field_schema_new(settings, &mapping->field_schema, err)))
        return mapping;
    dv_mapping_free(mapping);
    return NULL;
}

void dv_mapping_free(dv_mapping *mapping)
{
    if (!mapping)
        return;
    dv_expressions_free(mapping->expressions);
    dv_field_schema_free(mapping->field_schema);
    g_array_unref(mapping->slots);
    g_array_unref(mapping->intakes);
    dv_names_free(mapping->wanted);
    dv_arena_clear(&mapping->arena);
    g_free(mapping);
}

void dv_mapping_copy_times(dv_mapping *mapping)
{
    mapping->copies_times = true;
}

const char *const *dv_mapping_expected(const dv_mapping *mapping)
{
    const dv_expressions *expressions = mapping->expressions;
    return expressions && !dv_expressions_pass_all(expressions) ? dv_expressions_inputs(expressions)
                                                                : mapping->expected;
}

dv_expressions *dv_mapping_expressions(const dv_mapping *mapping)
{
    return mapping->expressions;
}

bool dv_mapping_infers(const dv_mapping *mapping)
{
    return mapping->syntax.infers;
}

bool dv_mapping_is_plain(const dv_mapping *mapping)
{
    return mapping->syntax.count == 0 && mapping->syntax.excluded_count == 0 &&
           !mapping->expressions;
}

void dv_mapping_add_targets(const dv_mapping *mapping, dv_names *names)
{
    for (size_t i = 0; i < mapping->syntax.count; i++)
        if (mapping->syntax.entries[i].target.kind == DV_NODE_NAME)
            dv_names_add(names, dv_slice_of(mapping->syntax.entries[i].target.spelling));
}

bool dv_mapping_check_table(const dv_mapping *mapping, const dv_table *table, dv_error *err)
{
    if (!table->query)
        return true;
    for (dv_attribute i = 0; i < DV_ATTRIBUTE_COUNT; i++)
        if (mapping->preserves[i] || mapping->fixed[i])
            return dv_fail(err, "schema.query does not go with schema.preserveTimestamp, "
                                "preserveTtl, queryTimestamp or queryTtl; say it in the query");
    for (size_t i = 0; i < mapping->syntax.count; i++) {
        const dv_entry *entry = &mapping->syntax.entries[i];
        if (entry->field.kind == DV_NODE_CALL)
            return dv_fail(err, "schema.mapping: with schema.query, %s belongs in the query",
                           entry->field.spelling);
    }
    return true;
}

bool dv_mapping_preserves(const dv_mapping *mapping, const dv_table *table, const dv_column *column,
                          dv_attribute attribute)
{
    if (mapping->copies_times)
        return dv_column_is_timed(column);
    if (!mapping->preserves[attribute] || dv_table_is_key(table, column))
        return false;
    const dv_type *type = column->type;
    const char *type_name = type->name ? type->name : "";
    bool has_one = type->kind != DV_KIND_LIST && type->kind != DV_KIND_SET &&
                   type->kind != DV_KIND_MAP && strcmp(type_name, "counter") != 0 &&
                   (type->kind != DV_KIND_STRUCT || g_str_has_prefix(type_name, "frozen<"));
    if (!has_one)
        dv_note(mapping->notes, DV_WARNING, "%s(%s) is not preserved: its type has no single one",
                dv_attribute_functions[attribute], column->name);
    return has_one;
}

dv_names *dv_column_names(const dv_table *table)
{
    dv_names *names = dv_names_new();
    for (size_t i = 0; i < table->column_count; i++) {
        /* A query may use a name twice; the later ones only keep the numbering. */
        g_autofree char *placeholder = g_strdup_printf("\xFF%zu", i);
        if (dv_names_add(names, dv_slice_of(table->columns[i].name)) != i)
            dv_names_add(names, dv_slice_of(placeholder));
    }
    return names;
}

const dv_column *dv_find_column(const dv_table *table, const dv_names *columns, const char *name,
                                const char *setting, dv_error *err)
{
    size_t number = dv_names_find(columns, dv_slice_of(name));
    if (number != DV_NO_NAME)
        return &table->columns[number];
    g_autofree const char **names = g_new(const char *, table->column_count + 1);
    for (size_t i = 0; i < table->column_count; i++)
        names[i] = table->columns[i].name;
    const char *nearest = dv_nearest(name, names, table->column_count);
    dv_fail(err, "%s: %s%s has no %s \"%s\"%s%s%s", setting, table->query ? "the query" : "table ",
            table->query ? "" : table->name, table->query ? "variable or result" : "column", name,
            nearest ? "; did you mean \"" : "", nearest ? nearest : "", nearest ? "\"?" : "");
    return NULL;
}

bool *dv_excluded_columns(dv_mapping *mapping, const dv_table *table, const dv_names *columns,
                          dv_error *err)
{
    bool *excluded = dv_arena_new(&mapping->arena, bool, table->column_count);
    for (size_t i = 0; i < mapping->syntax.excluded_count; i++) {
        if (table->schemaless &&
            dv_names_find(columns, dv_slice_of(mapping->syntax.excluded[i])) == DV_NO_NAME)
            continue;
        const dv_column *column =
            dv_find_column(table, columns, mapping->syntax.excluded[i], "schema.mapping", err);
        if (!column)
            return NULL;
        excluded[column - table->columns] = true;
    }
    return excluded;
}
