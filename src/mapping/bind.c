#include "core/text.h"
#include "mapping/bucket.h"
#include "mapping/compatible.h"

#define NAMES_SHOWN 5
#define NAME_BYTES_SHOWN 60
#define NEW_FIELD_FIX                                                                       \
    "map it in schema.mapping, or set schema.onNewField to ignore to drop it or to add to " \
    "add a column"

typedef struct binder {
    const dv_mapping *mapping;
    const dv_source *source;
    const dv_fields *fields;
    dv_arena *arena;
    const size_t *matches; /* For each field, its wanted name; NULL without names. */
    size_t *field_of;      /* For each wanted name, its field plus one. */
    size_t *slot_of;       /* For each field, then each wanted name: its first slot plus one. */
    dv_field *projected;
    dv_bound_slot *slots;
    GString *lacking; /* Columns that are left to the database. */
    size_t lacking_count;
    bool reads_any;
} binder;

static void list_name(GString *list, size_t *count, dv_slice name)
{
    g_autofree char *shown =
        dv_printable((dv_slice){name.data, MIN(name.size, NAME_BYTES_SHOWN)}, false);
    if (++*count <= NAMES_SHOWN)
        g_string_append_printf(list, "%s\"%s\"", *count > 1 ? ", " : "", shown);
    else if (*count == NAMES_SHOWN + 1)
        g_string_append(list, " and more");
}

/* A constant is written as in CQL, whatever the codec settings say of the file's values. */
static dv_cell literal_cell(const dv_node *literal, const dv_type *type, dv_arena *arena)
{
    const char *text = dv_literal_text(literal, arena);
    int64_t micros = 0;
    bool is_timestamp = type->kind == DV_KIND_TIMESTAMP && !(type->flags & DV_TYPE_KEPT_AS_TEXT);
    if (is_timestamp &&
        g_ascii_string_to_signed(text, 10, INT64_MIN / 1000, INT64_MAX / 1000, &micros, NULL))
        micros *= 1000;
    else
        is_timestamp = is_timestamp && dv_parse_instant(text, &micros);
    if (is_timestamp) {
        int64_t fraction = (micros % G_USEC_PER_SEC + G_USEC_PER_SEC) % G_USEC_PER_SEC;
        return (dv_cell){DV_TIMESTAMP, .nanos = (uint32_t)fraction * 1000,
                         .integer = micros / G_USEC_PER_SEC - (micros % G_USEC_PER_SEC < 0)};
    }
    if (type->kind == DV_KIND_DATE && strlen(text) == strlen("2024-01-31") &&
        !(type->flags & DV_TYPE_KEPT_AS_TEXT) && dv_parse_instant(text, &micros))
        return dv_integer_cell(DV_DATE, micros / G_TIME_SPAN_DAY);
    if (text != literal->text)
        return dv_text_cell(DV_TEXT, text, arena);
    if (g_ascii_strcasecmp(text, "true") == 0 || g_ascii_strcasecmp(text, "false") == 0)
        return dv_integer_cell(DV_BOOL, g_ascii_tolower(*text) == 't');
    bool numeral =
        g_regex_match_simple("^-?(0|[1-9]\\d*)(\\.\\d+)?([eE][+-]?\\d+)?$", text, G_REGEX_RAW, 0);
    return dv_text_cell(numeral ? DV_NUMERAL : DV_TEXT, text, arena);
}

static bool bind_constant(binder *self, dv_bound_slot *slot, dv_cell cell, const char *origin,
                          dv_error *err)
{
    const dv_converter *converter = slot->converter;
    if (!dv_cell_is_absent(&cell) && !converter->convert(converter, &cell, self->arena, err))
        return dv_fail(err, "%s does not fit column \"%s\": %s", origin, slot->column, err->text);
    slot->supply = DV_SUPPLY_CONSTANT;
    slot->constant = cell;
    slot->converter = NULL;
    return true;
}

/* The field that the slot takes, or DV_NO_POSITION. Without a header, one may lie past `count`. */
static size_t find_field(const binder *self, const dv_intake *intake)
{
    const dv_fields *fields = self->fields;
    if (!fields->names)
        return intake->position;
    if (intake->node->kind == DV_NODE_INDEX && fields->fixed)
        return intake->position < fields->count ? intake->position : DV_NO_POSITION;
    return self->field_of[intake->name] - 1;
}

static void project(binder *self, size_t index, const dv_intake *intake, size_t field)
{
    const dv_fields *fields = self->fields;
    bool seen = field < fields->count;
    size_t *first = &self->slot_of[seen ? field : fields->count + intake->name];
    const dv_type *type = intake->converter->type;
    bool is_json = type->kind == DV_KIND_JSON || type->flags & DV_TYPE_ANY_VALUE;
    if (*first > 0) {
        self->slots[index].supply = DV_SUPPLY_COPY;
        self->slots[index].original = *first - 1;
        self->projected[*first - 1].as_json &= is_json;
        return;
    }
    *first = index + 1;
    self->reads_any |= seen || !intake->inferred;
    if (fields->fixed || !fields->names)
        self->projected[index] = (dv_field){DV_FIELD_INDEX, .index = field};
    else
        self->projected[index] =
            (dv_field){DV_FIELD_NAME, .as_json = is_json,
                       .name = seen ? fields->names[field] : dv_slice_of(intake->node->text)};
}

static bool demands(const binder *self, const dv_intake *intake, bool seen)
{
    const dv_settings *settings = self->mapping->settings;
    if (dv_setting_bool(settings, "allowMissingFields"))
        return false;
    /* Without a header, only the other records show that a short one is cut off. */
    return !intake->inferred || self->mapping->plan.table->query ||
           (seen && !self->fields->names) || dv_setting_bool(settings, "requireAllColumns") ||
           dv_setting_given(settings, "allowMissingFields");
}

static void explain_absence(binder *self, dv_bound_slot *slot, const dv_intake *intake, bool seen)
{
    if (!intake->refuses_unset && !demands(self, intake, seen)) {
        if (!seen)
            list_name(self->lacking, &self->lacking_count, dv_slice_of(slot->column));
        return;
    }
    if (seen && self->fields->fixed)
        return;
    const char *field = self->fields->names
                            ? dv_arena_printf(self->arena, "\"%s\"", intake->node->text)
                            : dv_arena_printf(self->arena, "at index %zu", intake->position);
    bool upserts = intake->refuses_unset && self->mapping->plan.mode == DV_UPSERT;
    slot->if_unset = dv_arena_printf(
        self->arena, "there is no field %s; %s%s", field,
        intake->refuses_unset ? "every row needs one, so add it or name it in schema.mapping"
                              : "correct schema.mapping, or set schema.allowMissingFields = true",
        upserts ? " (schema.mode = update needs only the key)" : "");
}

static void fit_declared(const binder *self, const dv_type *from, dv_bound_slot *slot)
{
    const dv_mapping *mapping = self->mapping;
    if (from->kind == DV_KIND_BLOB && slot->converter->type->kind == DV_KIND_TEXT)
        dv_note(mapping->notes, DV_WARNING,
                "the column %s is text and its field is binary, which is written as codec.binary "
                "says; if the bytes are text, set the connector's binaryAsString",
                slot->column);
    slot->converter =
        dv_zone_converter(from, slot->converter, mapping->codec, slot->column, self->arena);
}

static bool bind_slot(binder *self, size_t index, dv_error *err)
{
    const dv_intake *intake = &g_array_index(self->mapping->intakes, dv_intake, index);
    dv_bound_slot *slot = &self->slots[index];
    *slot = (dv_bound_slot){
        .converter = intake->converter,
        .column = self->mapping->plan.slots[index].name,
        .unsets_null = self->mapping->null_to_unset || intake->attribute == DV_WRITE_TIME,
        .counts_unset = intake->attribute == DV_NO_ATTRIBUTE,
    };
    if (intake->refuses_null && (intake->refuses_unset || !slot->unsets_null))
        slot->if_null = "the value is null, and the column needs one";
    if (intake->node->kind == DV_NODE_LITERAL)
        return bind_constant(self, slot,
                             literal_cell(intake->node, intake->converter->type, self->arena),
                             "the constant in schema.mapping", err);

    size_t field = find_field(self, intake);
    bool seen = field < self->fields->count;
    dv_cell value;
    if (!seen &&
        dv_find_partition(self->source, self->mapping->wanted, intake->name, self->arena, &value))
        return bind_constant(self, slot, value, "the value in its directory's name", err);
    if (!seen && dv_node_is_word(intake->node, "_file"))
        return bind_constant(self, slot, dv_text_cell(DV_TEXT, self->source->name, self->arena),
                             "_file", err);
    if (!seen && dv_node_is_word(intake->node, "_line")) {
        slot->supply = DV_SUPPLY_LINE;
        return true;
    }
    if (!self->fields->names && field == DV_NO_POSITION)
        return dv_fail(err,
                       "schema.mapping names the field \"%s\", but there is no header; use "
                       "indexes, as in 0=a, or set -header true",
                       intake->node->text);
    if (seen && self->fields->typing &&
        !dv_fit_converter(self->fields->typing, field, slot->column, &slot->converter, self->arena,
                          err))
        return false;
    if (self->source->is_table && !self->fields->typing && !self->mapping->plan.table->schemaless)
        slot->converter =
            dv_stored_converter(slot->converter, self->mapping->codec, slot->column, self->arena);
    if (seen && self->fields->declared && self->fields->declared[field])
        fit_declared(self, self->fields->declared[field], slot);
    if (seen || !self->fields->fixed)
        project(self, index, intake, field);
    /* A path's first key is all that the names show of it. */
    explain_absence(
        self, slot, intake,
        seen || (!self->fields->fixed && self->fields->names && strchr(intake->node->text, '.')));
    return true;
}

/* The first slot of a table with no schema takes a whole record, where records are documents. */
static void bind_document(binder *self)
{
    self->reads_any = self->mapping->syntax.infers && dv_fields_vary(self->fields);
    self->projected[0].kind = self->reads_any ? DV_FIELD_WHOLE : DV_FIELD_NONE;
}

static bool refuses_new_fields(const dv_mapping *mapping)
{
    const dv_settings *settings = mapping->settings;
    if (!mapping->syntax.infers || strcmp(dv_setting_text(settings, "onNewField"), "ignore") == 0)
        return false;
    return dv_setting_given(settings, "onNewField") ||
           !(mapping->plan.table->query || dv_setting_given(settings, "allowExtraFields"));
}

/* The fields that may fill no column: those left out knowingly, and the first keys of paths. */
static void list_ignored(binder *self, bool with_known, dv_names *ignored)
{
    const dv_mapping *mapping = self->mapping;
    const dv_fields *fields = self->fields;
    for (size_t i = 0; !fields->names && with_known && i < mapping->positions; i++)
        dv_names_add(ignored, dv_slice_of(dv_arena_printf(self->arena, "%zu", i)));
    for (size_t i = 0; fields->names && i < dv_names_count(mapping->wanted); i++) {
        const char *name = dv_names_at(mapping->wanted, i), *dot = strchr(name, '.');
        size_t field = self->field_of[i] - 1;
        bool seen = field < fields->count;
        if (with_known && self->slot_of[seen ? field : fields->count + i] == 0)
            dv_names_add(ignored, seen ? fields->names[field] : dv_slice_of(name));
        if (dot && !seen && !fields->fixed)
            dv_names_add(ignored, (dv_slice){name, (size_t)(dot - name)});
    }
}

/* Those that only other tables of the load take, by name or by index. */
static void list_shared(const binder *self, dv_names *ignored)
{
    const dv_names *shared = self->mapping->shared;
    const dv_fields *fields = self->fields;
    for (size_t i = 0; self->matches && i < fields->count; i++) {
        g_autofree char *index = g_strdup_printf("%zu", i);
        if (self->matches[i] == DV_NO_NAME && (dv_names_has_like(shared, fields->names[i]) ||
                                               dv_names_has_like(shared, dv_slice_of(index))))
            dv_names_add(ignored, fields->names[i]);
    }
    for (size_t i = 0; (!fields->fixed || !fields->names) && i < dv_names_count(shared); i++) {
        const char *name = dv_names_at(shared, i);
        dv_names_add(ignored, dv_slice_of(name));
        dv_names_add(ignored, (dv_slice){name, strcspn(name, ".")});
    }
}

static bool check_new_fields(binder *self, const dv_names *ignored, dv_error *err)
{
    const dv_fields *fields = self->fields;
    if (!fields->names)
        return fields->count <= self->mapping->positions ||
               dv_fail(err,
                       "the first record has %zu fields, and there are columns for %zu; "
                       "for each of the others, " NEW_FIELD_FIX,
                       fields->count, self->mapping->positions);
    g_autoptr(GString) list = g_string_new("");
    size_t count = 0;
    for (size_t i = 0; i < fields->count; i++)
        if (self->matches[i] == DV_NO_NAME && dv_slice_trim(fields->names[i]).size > 0 &&
            dv_names_find_exactly(ignored, fields->names[i]) == DV_NO_NAME)
            list_name(list, &count, fields->names[i]);
    if (count == 0)
        return true;
    return dv_fail(err, "no column fits the field%s %s; " NEW_FIELD_FIX "%s%s",
                   count > 1 ? "s" : "", list->str,
                   self->lacking_count > 0 ? ". Columns with no field: " : "", self->lacking->str);
}

static bool settle_extra_fields(binder *self, dv_projection *projection, dv_error *err)
{
    bool allowed = dv_setting_bool(self->mapping->settings, "allowExtraFields");
    bool takes_all = self->mapping->plan.table->schemaless && self->mapping->syntax.infers &&
                     dv_fields_vary(self->fields);
    if (takes_all || (allowed && !refuses_new_fields(self->mapping)))
        return true;
    dv_names *ignored = dv_names_new();
    list_ignored(self, allowed, ignored);
    if (self->mapping->shared)
        list_shared(self, ignored);
    projection->extra_field_fix =
        allowed ? NEW_FIELD_FIX : "map it in schema.mapping, or set schema.allowExtraFields = true";
    projection->ignored_count = dv_names_count(ignored);
    dv_slice *names = dv_arena_new(self->arena, dv_slice, projection->ignored_count);
    for (size_t i = 0; i < projection->ignored_count; i++)
        names[i] = dv_slice_of(dv_arena_copy(self->arena, dv_slice_of(dv_names_at(ignored, i))));
    projection->ignored = names;
    bool ok = !allowed || check_new_fields(self, ignored, err);
    dv_names_free(ignored);
    return ok;
}

/* A name that two fields fit equally well would fill its column by chance. */
static bool check_repeats(const binder *self, dv_error *err)
{
    const dv_fields *fields = self->fields;
    for (size_t i = 0; self->matches && !self->mapping->syntax.indexed && i < fields->count; i++) {
        size_t name = self->matches[i] == DV_NO_NAME
                          ? dv_names_find(self->mapping->wanted, fields->names[i])
                          : DV_NO_NAME;
        size_t twin = name == DV_NO_NAME ? DV_NO_POSITION : self->field_of[name] - 1;
        if (twin == DV_NO_POSITION || self->slot_of[twin] == 0)
            continue;
        const char *wanted = dv_names_at(self->mapping->wanted, name);
        if (!dv_slice_is(fields->names[twin], wanted) || dv_slice_is(fields->names[i], wanted))
            return dv_fail(err,
                           "fields %zu and %zu both fit \"%s\"; rename one, or choose in "
                           "schema.mapping",
                           MIN(i, twin) + 1, MAX(i, twin) + 1, wanted);
    }
    return true;
}

static bool bind_all(binder *self, dv_projection *projection, dv_error *err)
{
    const dv_fields *fields = self->fields;
    for (size_t i = 0; self->matches && i < fields->count; i++)
        if (self->matches[i] != DV_NO_NAME)
            self->field_of[self->matches[i]] = i + 1;
    bool schemaless = self->mapping->plan.table->schemaless;
    if (schemaless)
        bind_document(self);
    for (size_t i = schemaless; i < projection->width; i++)
        if (!bind_slot(self, i, err))
            return false;
    if (!check_repeats(self, err))
        return false;
    if (fields->count > 0 && !self->reads_any && self->lacking_count > 0) {
        return dv_fail(err,
                       "no field fits any column (%s); set schema.mapping, or for CSV check "
                       "-header, -delim and connector.csv.skipLines",
                       self->lacking->str);
    }
    if (!settle_extra_fields(self, projection, err))
        return false;
    if (fields->count > 0 && self->lacking_count > 0)
        dv_note(self->mapping->notes, DV_WARNING,
                "the input %s no field for %s, which %s left to the database",
                fields->fixed ? "has" : "starts with", self->lacking->str,
                self->lacking_count > 1 ? "are" : "is");
    return true;
}

const dv_binding *dv_mapping_bind(const dv_mapping *mapping, const dv_source *source,
                                  const dv_fields *fields, dv_arena *arena, dv_error *err)
{
    if (mapping->plan.table->bucket)
        return dv_bind_bucket(mapping, source, fields, arena, err);
    size_t width = mapping->plan.slot_count, wanted = dv_names_count(mapping->wanted);
    g_autoptr(GString) lacking = g_string_new("");
    binder self = {
        .mapping = mapping,
        .source = source,
        .fields = fields,
        .arena = arena,
        .matches = fields->names ? dv_match_fields(mapping->wanted, fields, arena) : NULL,
        .field_of = dv_arena_new(arena, size_t, wanted),
        .slot_of = dv_arena_new(arena, size_t, fields->count + wanted),
        .projected = dv_arena_new(arena, dv_field, width),
        .slots = dv_arena_new(arena, dv_bound_slot, width),
        .lacking = lacking,
    };
    dv_binding *binding = dv_arena_new(arena, dv_binding, 1);
    *binding = (dv_binding){{.fields = self.projected, .width = width}, self.slots, mapping};
    return bind_all(&self, &binding->projection, err) ? binding : NULL;
}

const dv_projection *dv_binding_projection(const dv_binding *binding)
{
    return &binding->projection;
}

const dv_slot *dv_binding_slots(const dv_binding *binding)
{
    return binding->mapping->plan.slots;
}
