/* The columns that a table needs for a source. */
#include "mapping/internal.h"

typedef struct lister {
    const dv_mapping *mapping;
    const dv_table *table;
    const dv_source *source;
    const dv_fields *fields;
    dv_arena *arena;
    dv_names *columns;
    dv_names *wanted;   /* The fields that entries name. */
    dv_names *reserved; /* What automatic mapping must not fill. */
    /* Entries in chains, as numbers plus one: one chain for each field, then one for each wanted
     * name that no field has. */
    size_t *first, *next;
    dv_filled_column *filled;
    size_t count;
} lister;

static void chain_entries(lister *self)
{
    const dv_syntax_tree *syntax = &self->mapping->syntax;
    const dv_fields *fields = self->fields;
    for (size_t i = 0; i < syntax->count; i++)
        dv_names_add(self->wanted, dv_slice_of(syntax->entries[i].field.spelling));
    size_t *field_of = dv_arena_new(self->arena, size_t, syntax->count);
    if (fields->names && syntax->count > 0) {
        const size_t *matches = dv_match_fields(self->wanted, fields, self->arena);
        for (size_t i = 0; i < fields->count; i++)
            if (matches[i] != DV_NO_NAME)
                field_of[matches[i]] = i + 1;
    }
    for (size_t i = syntax->count; i-- > 0;) {
        const dv_entry *entry = &syntax->entries[i];
        size_t name = dv_names_find(self->wanted, dv_slice_of(entry->field.spelling));
        bool by_index = fields->names ? entry->field.kind == DV_NODE_INDEX && fields->fixed
                                      : entry->field.kind == DV_NODE_INDEX || entry->simple;
        size_t field = by_index ? entry->field.index : field_of[name] - 1;
        size_t *first = &self->first[field < fields->count ? field : fields->count + name];
        self->next[i] = *first;
        *first = i + 1;
    }
}

static void add(lister *self, dv_filled_column column)
{
    size_t number = dv_names_find(self->columns, dv_slice_of(column.name));
    if (number < self->table->column_count)
        column.name = self->table->columns[number].name;
    dv_names_add(self->reserved, dv_slice_of(column.name));
    self->filled[self->count++] = column;
}

static void add_chain(lister *self, size_t link, dv_filled_column column)
{
    for (; link > 0; link = self->next[link - 1]) {
        const dv_node *target = &self->mapping->syntax.entries[link - 1].target;
        if (dv_target_attribute(target) != DV_NO_ATTRIBUTE)
            continue;
        column.name = target->text;
        add(self, column);
        column.repeats_field = true;
    }
}

static bool is_inferred(const lister *self, const char *name)
{
    for (dv_attribute i = 0; i < DV_ATTRIBUTE_COUNT; i++)
        if (self->mapping->preserves[i] && g_str_has_prefix(name, dv_attribute_functions[i]) &&
            name[strlen(dv_attribute_functions[i])] == '(')
            return false;
    return self->mapping->syntax.infers && !dv_names_has_like(self->reserved, dv_slice_of(name));
}

static void add_fields(lister *self)
{
    const dv_fields *fields = self->fields;
    const char *const *distinct = dv_distinct_names(fields, self->arena);
    const size_t *matches =
        fields->names ? dv_match_fields(self->columns, fields, self->arena) : NULL;
    for (size_t i = 0; i < fields->count; i++) {
        size_t number = matches ? matches[i] : i;
        dv_filled_column column = {
            number < self->table->column_count ? self->table->columns[number].name : distinct[i],
            .field = {DV_FIELD_INDEX, .index = i},
        };
        if (fields->names && !fields->fixed)
            column.field = (dv_field){DV_FIELD_NAME, .name = fields->names[i]};
        column.if_used = fields->fixed && fields->names && i > 0 && i + 1 == fields->count &&
                         fields->names[i].size == 0 && self->first[i] == 0;
        if (self->first[i] > 0)
            add_chain(self, self->first[i], column);
        else if (is_inferred(self, column.name))
            add(self, column);
    }
}

static dv_kind constant_kind(const char *type)
{
    if (g_strv_contains(DV_CHOICES("int", "bigint", "smallint", "tinyint", "counter"), type))
        return DV_KIND_INTEGER;
    if (g_strv_contains(DV_CHOICES("float", "double"), type))
        return DV_KIND_DOUBLE;
    if (strcmp(type, "boolean") == 0)
        return DV_KIND_BOOLEAN;
    return strcmp(type, "blob") == 0 ? DV_KIND_BLOB : DV_KIND_TEXT;
}

/* For an entry whose field is none of the source's names. */
static dv_filled_column describe_other(const lister *self, const dv_node *node, size_t name)
{
    dv_filled_column column = {0};
    if (node->kind == DV_NODE_LITERAL)
        column.type = dv_plain_type(constant_kind(node->qualifier));
    else if (node->kind == DV_NODE_CALL)
        column.type = dv_plain_type(DV_KIND_ANY);
    else if (dv_find_partition(self->source, self->wanted, name, self->arena, &column.value))
        return column;
    else if (dv_node_is_word(node, "_file"))
        column.type = dv_plain_type(DV_KIND_TEXT);
    else if (dv_node_is_word(node, "_line"))
        column.type = dv_plain_type(DV_KIND_INTEGER);
    else if (self->fields->names && !self->fields->fixed)
        column.field = (dv_field){DV_FIELD_NAME, .name = dv_slice_of(node->text)};
    return column;
}

static void add_others(lister *self)
{
    for (size_t i = 0; i < dv_names_count(self->wanted); i++) {
        size_t link = self->first[self->fields->count + i];
        if (link > 0)
            add_chain(self, link,
                      describe_other(self, &self->mapping->syntax.entries[link - 1].field, i));
    }
    for (size_t i = 0; i < self->source->partition_count; i++) {
        const char *const *pair = &self->source->partition[2 * i];
        if (is_inferred(self, pair[0]) && !dv_names_has_like(self->wanted, dv_slice_of(pair[0])))
            add(self, (dv_filled_column){dv_arena_copy(self->arena, dv_slice_of(pair[0])),
                                         .value = dv_text_cell(DV_TEXT, pair[1], self->arena)});
    }
}

const dv_filled_column *dv_mapping_columns(const dv_mapping *mapping, const dv_table *table,
                                           const dv_source *source, const dv_fields *fields,
                                           dv_arena *arena, size_t *count)
{
    static const dv_table missing = {0};
    const dv_syntax_tree *syntax = &mapping->syntax;
    lister self = {
        .mapping = mapping,
        .table = table ? table : &missing,
        .source = source,
        .fields = fields,
        .arena = arena,
        .columns = dv_column_names(table ? table : &missing),
        .wanted = dv_names_new(),
        .reserved = dv_names_new(),
        .first = dv_arena_new(arena, size_t, fields->count + syntax->count),
        .next = dv_arena_new(arena, size_t, syntax->count),
        .filled = dv_arena_new(arena, dv_filled_column,
                               fields->count + syntax->count + source->partition_count),
    };
    for (size_t i = 0; i < syntax->count; i++)
        dv_names_add(self.reserved, dv_slice_of(syntax->entries[i].target.spelling));
    for (size_t i = 0; i < syntax->excluded_count; i++)
        dv_names_add(self.reserved, dv_slice_of(syntax->excluded[i]));
    chain_entries(&self);
    add_fields(&self);
    add_others(&self);
    dv_names_free(self.columns);
    dv_names_free(self.wanted);
    dv_names_free(self.reserved);
    *count = self.count;
    return self.filled;
}
