/* Matches a source's field names with the names that a job looks for. */
#include "mapping/internal.h"

static const char *numbered_name(size_t index, dv_arena *arena)
{
    return dv_arena_printf(arena, "column_%zu", index + 1);
}

const char *const *dv_distinct_names(const dv_fields *fields, dv_arena *arena)
{
    const char **names = dv_arena_new(arena, const char *, fields->count + 1);
    dv_names *taken = dv_names_new();
    /* A name with no blanks around it has the first claim. */
    for (int pass = 0; pass < 2 && fields->names; pass++)
        for (size_t i = 0; i < fields->count; i++) {
            dv_slice name = dv_slice_trim(fields->names[i]);
            if (names[i] || name.size == 0 || (pass == 0 && name.size < fields->names[i].size) ||
                memchr(name.data, '\0', name.size) || dv_names_has_like(taken, name))
                continue;
            names[i] = dv_arena_copy(arena, name);
            dv_names_add(taken, name);
        }
    for (size_t i = 0; i < fields->count; i++) {
        if (names[i])
            continue;
        const char *name =
            fields->names ? dv_arena_copy(arena, dv_slice_trim(fields->names[i])) : "";
        names[i] = *name ? dv_arena_printf(arena, "%s_2", name) : numbered_name(i, arena);
        /* Later repeats take their field's number, so that many cost no more than a few. */
        while (dv_names_has_like(taken, dv_slice_of(names[i])))
            name = names[i] = dv_arena_printf(arena, "%s_%zu", *name ? name : names[i], i + 1);
        dv_names_add(taken, dv_slice_of(names[i]));
    }
    dv_names_free(taken);
    return names;
}

size_t *dv_match_fields(const dv_names *wanted, const dv_fields *fields, dv_arena *arena)
{
    const char *const *distinct = dv_distinct_names(fields, arena);
    size_t *matches = dv_arena_new(arena, size_t, fields->count);
    bool *supplied = dv_arena_new(arena, bool, dv_names_count(wanted));
    for (size_t i = 0; i < fields->count; i++)
        matches[i] = DV_NO_NAME;
    /* The name as it is written, then as a created column would have it, then in any case. */
    for (int pass = 0; pass < 3; pass++)
        for (size_t i = 0; i < fields->count; i++) {
            if (matches[i] != DV_NO_NAME)
                continue;
            dv_slice name = pass == 0 ? fields->names[i] : dv_slice_of(distinct[i]);
            size_t match = (pass < 2 ? dv_names_find_exactly : dv_names_find)(wanted, name);
            if (match != DV_NO_NAME && !supplied[match]) {
                supplied[match] = true;
                matches[i] = match;
            }
        }
    return matches;
}

static bool fills_column(const dv_entry *entry)
{
    return dv_target_attribute(&entry->target) == DV_NO_ATTRIBUTE;
}

/* The table's own spelling of a column's name, where it has one. */
static const char *spelled(const dv_table *table, const dv_names *columns, const char *name)
{
    size_t number = dv_names_find(columns, dv_slice_of(name));
    return number == DV_NO_NAME ? name : table->columns[number].name;
}

/* Sets the target of the first entry that takes each field, and marks the fields that any does. */
static void name_mapped_fields(const dv_syntax_tree *syntax, const dv_fields *fields,
                               const char **names, bool *mapped, dv_arena *arena)
{
    dv_names *wanted = dv_names_new();
    size_t *numbers = dv_arena_new(arena, size_t, syntax->count);
    for (size_t i = 0; i < syntax->count; i++)
        numbers[i] = dv_names_add(wanted, dv_slice_of(syntax->entries[i].field.spelling));
    size_t *field_of = dv_arena_new(arena, size_t, dv_names_count(wanted));
    const size_t *matches = fields->names ? dv_match_fields(wanted, fields, arena) : NULL;
    for (size_t i = 0; matches && i < fields->count; i++)
        if (matches[i] != DV_NO_NAME)
            field_of[matches[i]] = i + 1;
    dv_names_free(wanted);

    for (size_t i = 0; i < syntax->count; i++) {
        const dv_entry *entry = &syntax->entries[i];
        bool by_index = entry->field.kind == DV_NODE_INDEX ? fields->fixed || !fields->names
                                                           : entry->simple && !fields->names;
        size_t field = by_index ? entry->field.index : field_of[numbers[i]] - 1;
        if (field >= fields->count)
            continue;
        mapped[field] = true;
        if (!names[field] && fills_column(entry))
            names[field] = entry->target.text;
    }
}

/* Names that automatic mapping must not give a field: other entries fill them, or none may. */
static dv_names *reserved_names(const dv_syntax_tree *syntax)
{
    dv_names *reserved = dv_names_new();
    for (size_t i = 0; i < syntax->count; i++)
        dv_names_add(reserved, dv_slice_of(syntax->entries[i].target.spelling));
    for (size_t i = 0; i < syntax->excluded_count; i++)
        dv_names_add(reserved, dv_slice_of(syntax->excluded[i]));
    return reserved;
}

static bool is_preserved_field(const dv_mapping *mapping, const char *name)
{
    for (dv_attribute i = 0; i < DV_ATTRIBUTE_COUNT; i++)
        if (mapping->preserves[i] && g_str_has_prefix(name, dv_attribute_functions[i]) &&
            name[strlen(dv_attribute_functions[i])] == '(')
            return true;
    return false;
}

const char *const *dv_mapping_column_names(const dv_mapping *mapping, const dv_table *table,
                                           const dv_fields *fields, dv_arena *arena, dv_error *err)
{
    (void)err;
    static const dv_table missing = {0};
    table = table ? table : &missing;
    const char **names = dv_arena_new(arena, const char *, fields->count + 1);
    bool *mapped = dv_arena_new(arena, bool, fields->count);
    name_mapped_fields(&mapping->syntax, fields, names, mapped, arena);

    dv_names *columns = dv_column_names(table), *reserved = reserved_names(&mapping->syntax);
    const char *const *distinct = dv_distinct_names(fields, arena);
    const size_t *matches = fields->names ? dv_match_fields(columns, fields, arena) : NULL;
    for (size_t i = 0; i < fields->count; i++) {
        size_t column = matches ? matches[i] : i;
        const char *name = column < table->column_count ? table->columns[column].name : distinct[i];
        if (names[i])
            names[i] = spelled(table, columns, names[i]);
        else if (mapping->syntax.infers && !mapped[i] && !is_preserved_field(mapping, name) &&
                 !dv_names_has_like(reserved, dv_slice_of(name)))
            names[i] = name;
    }
    dv_names_free(columns);
    dv_names_free(reserved);
    return names;
}

static dv_kind kind_of(const dv_node *field)
{
    static const char *const integers[] = {"int", "bigint", "smallint", "tinyint", "counter", NULL};
    const char *type = field->kind == DV_NODE_LITERAL ? field->qualifier : "";
    if (dv_node_is_word(field, "_line") || g_strv_contains(integers, type))
        return DV_KIND_INTEGER;
    if (strcmp(type, "float") == 0 || strcmp(type, "double") == 0)
        return DV_KIND_DOUBLE;
    if (strcmp(type, "boolean") == 0)
        return DV_KIND_BOOLEAN;
    if (strcmp(type, "blob") == 0)
        return DV_KIND_BLOB;
    return *type || dv_node_is_word(field, "_file") ? DV_KIND_TEXT : DV_KIND_ANY;
}

const dv_column *dv_mapping_other_columns(const dv_mapping *mapping, const dv_source *source,
                                          dv_arena *arena)
{
    const dv_syntax_tree *syntax = &mapping->syntax;
    dv_column *columns =
        dv_arena_new(arena, dv_column, syntax->count + source->partition_count + 1);
    dv_column *next = columns;
    dv_names *reserved = reserved_names(syntax);
    for (size_t i = 0; i < syntax->count; i++) {
        const dv_entry *entry = &syntax->entries[i];
        dv_names_add(reserved, dv_slice_of(entry->field.spelling));
        if (fills_column(entry))
            *next++ =
                (dv_column){entry->target.text, .type = dv_plain_type(kind_of(&entry->field))};
    }
    for (size_t i = 0; syntax->infers && i < source->partition_count; i++) {
        dv_slice name = dv_slice_of(source->partition[2 * i]);
        if (!dv_names_has_like(reserved, name))
            *next++ = (dv_column){dv_arena_copy(arena, name), .type = dv_plain_type(DV_KIND_TEXT)};
    }
    dv_names_free(reserved);
    return columns;
}
