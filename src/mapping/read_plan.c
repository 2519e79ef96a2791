/* What an unload selects, and what its fields are called. */
#include "mapping/internal.h"

typedef struct selected {
    const char *name;
    dv_term term;
    size_t index; /* In an indexed mapping. */
} selected;

typedef struct planner {
    dv_mapping *mapping;
    const dv_table *table;
    const dv_names *columns;
    bool *taken; /* For each column: an entry selects it. */
    dv_names *fields;
    GArray *selection;
} planner;

static bool to_term(planner *self, const dv_node *node, dv_term *term, dv_error *err)
{
    /* A query's results are named as they are spelled, calls too. */
    if (node->kind == DV_NODE_NAME || self->table->query) {
        const dv_column *column =
            dv_find_column(self->table, self->columns, node->spelling, "schema.mapping", err);
        *term = (dv_term){.kind = DV_TERM_COLUMN, .text = column ? column->name : NULL};
        return column != NULL;
    }
    if (node->kind == DV_NODE_STAR)
        return dv_fail(err, "schema.mapping: expected a column, not *, as a function's argument");
    dv_term *arguments = dv_arena_new(&self->mapping->arena, dv_term, node->argument_count);
    *term = (dv_term){
        .kind = node->kind == DV_NODE_CALL ? DV_TERM_CALL : DV_TERM_LITERAL,
        .text = node->text,
        .qualifier = node->qualifier,
        .arguments = arguments,
        .argument_count = node->argument_count,
    };
    for (size_t i = 0; i < node->argument_count; i++)
        if (!to_term(self, &node->arguments[i], &arguments[i], err))
            return false;
    return true;
}

static bool has_field(const planner *self, const char *name)
{
    return dv_names_find_exactly(self->fields, dv_slice_of(name)) != DV_NO_NAME;
}

static bool select_entry(planner *self, const dv_entry *entry, dv_error *err)
{
    selected field = {.name = entry->field.text, .index = entry->field.index};
    if (has_field(self, field.name))
        return dv_fail(err, "schema.mapping: the field \"%s\" is mapped twice", field.name);
    if (!to_term(self, &entry->target, &field.term, err))
        return false;
    if (field.term.kind == DV_TERM_COLUMN)
        self->taken[dv_names_find(self->columns, dv_slice_of(field.term.text))] = true;
    dv_names_add(self->fields, dv_slice_of(field.name));
    g_array_append_val(self->selection, field);
    return true;
}

static void select_attributes(planner *self, const dv_column *column)
{
    dv_arena *arena = &self->mapping->arena;
    for (dv_attribute i = 0; i < DV_ATTRIBUTE_COUNT; i++) {
        if (!dv_mapping_preserves(self->mapping, self->table, column, i))
            continue;
        const char *function = dv_attribute_functions[i];
        dv_term *argument = dv_arena_new(arena, dv_term, 1);
        *argument = (dv_term){.kind = DV_TERM_COLUMN, .text = column->name};
        selected field = {
            .name = dv_arena_printf(arena, "%s(%s)", function, column->name),
            .term = {DV_TERM_CALL, .text = function, .arguments = argument, .argument_count = 1},
        };
        if (!has_field(self, field.name))
            g_array_append_val(self->selection, field);
    }
}

static bool infer(planner *self, dv_error *err)
{
    const bool *excluded = dv_excluded_columns(self->mapping, self->table, self->columns, err);
    for (size_t i = 0; excluded && i < self->table->column_count; i++) {
        const dv_column *column = &self->table->columns[i];
        selected field = {.name = column->name, .term = {DV_TERM_COLUMN, .text = column->name}};
        bool inferred = !excluded[i] && !self->taken[i] && !has_field(self, column->name);
        if (inferred)
            g_array_append_val(self->selection, field);
        if (inferred || self->taken[i])
            select_attributes(self, column);
    }
    return excluded != NULL;
}

static int by_index(const void *a, const void *b)
{
    size_t left = ((const selected *)a)->index, right = ((const selected *)b)->index;
    return (left > right) - (left < right);
}

static bool select_all(planner *self, dv_error *err)
{
    const dv_syntax_tree *syntax = &self->mapping->syntax;
    for (size_t i = 0; i < syntax->count; i++)
        if (!select_entry(self, &syntax->entries[i], err))
            return false;
    if (syntax->indexed)
        g_array_sort(self->selection, by_index);
    if (syntax->infers && !infer(self, err))
        return false;
    return self->selection->len > 0 || dv_fail(err, "schema.mapping leaves no column to unload");
}

const dv_read_plan *dv_mapping_plan_read(dv_mapping *mapping, const dv_table *table,
                                         const char *const **names, dv_error *err)
{
    dv_arena *arena = &mapping->arena;
    g_autoptr(GArray) selection = g_array_new(false, false, sizeof(selected));
    dv_names *columns = dv_column_names(table);
    planner self = {mapping,        table,
                    columns,        dv_arena_new(arena, bool, table->column_count),
                    dv_names_new(), selection};
    bool ok = dv_mapping_check_table(mapping, table, err) && select_all(&self, err);
    dv_names_free(columns);
    dv_names_free(self.fields);
    if (!ok)
        return NULL;

    dv_term *terms = dv_arena_new(arena, dv_term, selection->len);
    const char **field_names = dv_arena_new(arena, const char *, selection->len + 1);
    for (size_t i = 0; i < selection->len; i++) {
        terms[i] = g_array_index(selection, selected, i).term;
        field_names[i] = g_array_index(selection, selected, i).name;
    }
    *names = field_names;
    dv_read_plan *plan = dv_arena_new(arena, dv_read_plan, 1);
    *plan = (dv_read_plan){.table = table, .selection = terms, .selection_count = selection->len};
    return plan;
}
