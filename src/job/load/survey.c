#include "job/load/survey.h"

#include "codec/guess.h"
#include "core/bounds.h"
#include "executor/read/workers.h"
#include "mapping/compatible.h"
#include "mapping/field_schema.h"

/* Documents may use many names each; they are decoded this many cells at a time. */
#define CELLS_AT_ONCE (256 * DV_KIB)
#define BSON_DECIMAL_DIGITS 34

typedef struct new_column {
    const char *name;
    const dv_type *type; /* From schema.types, or the mapping. */
    bool declared;       /* The type is a file's. */
    dv_guess guess;
} new_column;

typedef struct survey {
    const dv_mapping *mapping;
    const dv_codec *codec;
    const dv_table *existing;
    dv_arena *arena;
    GHashTable *stated_types, *by_name;
    GPtrArray *columns;
    bool needs_scan; /* Some column's name or type can only be known from the records. */
    bool refused;    /* The fault is the mapping's, not the input's. */
    bool schemaless;
    bool of_table;        /* The source is a table's rows, so no guessed value is nested. */
    bool keeps_documents; /* Some source's records are loaded whole. */
} survey;

typedef struct findings {
    const dv_filled_column *columns;
    size_t count;
    bool fixed, whole;
    const dv_typing *typing;
    const dv_type *const *declared;
    dv_guess *guesses;
    const dv_view *view;
    dv_error *refusal; /* Why the expressions do not fit the source, or NULL. */
} findings;

/* The columns that the chunk would fill, with what is known of them without decoding it. */
static findings *list_columns(const survey *s, dv_chunk *chunk)
{
    const dv_origin *origin = chunk->origin;
    dv_arena *arena = &chunk->batch.arena;
    findings *found = dv_arena_new(arena, findings, 1);
    dv_fields fields;
    dv_error err;
    if (!dv_chunk_fields(chunk, s->mapping, arena, &fields, &found->view, &err)) {
        *(found->refusal = dv_arena_new(arena, dv_error, 1)) = err;
        return found;
    }
    if (fields.typing)
        fields.count = fields.typing->first_time;
    found->typing = fields.typing;
    found->declared = fields.declared;
    found->fixed = fields.fixed;
    /* A document's own fields need no columns in a table that has no schema. */
    found->whole = s->schemaless && dv_fields_vary(&fields);
    if (found->whole)
        fields.count = 0;
    if (found->whole && found->view)
        fields = dv_view_named_fields(found->view, arena);
    if (fields.count > 0 || found->whole)
        found->columns = dv_mapping_columns(s->mapping, s->existing, &origin->source, &fields,
                                            arena, &found->count);
    found->guesses = dv_arena_new(arena, dv_guess, found->count);
    for (size_t i = 0; i < found->count; i++) {
        const dv_filled_column *column = &found->columns[i];
        found->guesses[i].column = column->name;
        found->guesses[i].text_is_typed =
            !origin->connector->untyped && column->field.kind != DV_FIELD_NONE;
        dv_guess_add(&found->guesses[i], s->codec, &column->value, 1, 1);
    }
    return found;
}

static void guess_some(dv_chunk *chunk, const survey *s, findings *found, size_t first,
                       size_t width)
{
    dv_batch *batch = &chunk->batch;
    dv_field *fields = dv_arena_new(&batch->arena, dv_field, width);
    for (size_t i = 0; i < width; i++)
        fields[i] = found->columns[first + i].field;
    dv_projection projection = {.fields = fields, .width = width};
    const dv_origin *origin = chunk->origin;
    const dv_computation *computation =
        found->view
            ? dv_computation_new(found->view, &projection, NULL, &batch->arena, &(dv_error){0})
            : NULL;
    const dv_projection *decoded = computation ? dv_computation_inputs(computation) : &projection;
    dv_chunk_decode(chunk, origin->connector->decoder(origin->parser, decoded, &batch->arena),
                    decoded->width);
    const dv_field_schema *schema = dv_mapping_field_schema(s->mapping, origin->connector);
    if (schema)
        dv_field_schema_apply(schema, decoded, batch);
    if (computation)
        dv_compute(computation, batch);
    for (size_t row = 0; batch->problems > 0 && row < batch->count; row++)
        if (batch->records[row].problem)
            memset(dv_batch_row(batch, row), 0, width * sizeof(dv_cell));
    for (size_t i = 0; i < width; i++)
        dv_guess_add(&found->guesses[first + i], s->codec, batch->cells + i, width, batch->count);
}

static void guess_types(dv_chunk *chunk, const void *data)
{
    const survey *s = data;
    findings *found = list_columns(s, chunk);
    chunk->findings = found;
    if (chunk->records == 0 || found->count > DV_MAX_COLUMNS)
        return;
    size_t most = MAX(CELLS_AT_ONCE / chunk->records, 1);
    /* A projection cannot name a field twice. */
    for (size_t first = 0, end = 1; first < found->count; end++)
        if (end == found->count || end - first == most || found->columns[end].repeats_field) {
            guess_some(chunk, s, found, first, end - first);
            first = end;
        }
}

/* A table's column keeps its type, unless that says nothing. */
static const dv_type *known_type(const findings *found, const dv_filled_column *filled)
{
    if (found->view && dv_view_computes(found->view, &filled->field))
        return dv_view_type(found->view, &filled->field);
    if (!found->typing || filled->field.kind != DV_FIELD_INDEX)
        return filled->type;
    const dv_type *type = found->typing->types[filled->field.index];
    if (!found->typing->loose)
        return type;
    return type->kind == DV_KIND_ANY ? NULL : dv_plain_type(type->kind);
}

static new_column *column_for(survey *s, const dv_filled_column *filled, const dv_type *known,
                              bool has_types)
{
    const char *name = filled->name;
    new_column *column = g_hash_table_lookup(s->by_name, name);
    if (column)
        return column;
    column = dv_arena_new(s->arena, new_column, 1);
    column->name = dv_arena_copy(s->arena, dv_slice_of(name));
    column->type = g_hash_table_lookup(s->stated_types, name);
    if (!column->type)
        column->type = known;
    if (!column->type && s->schemaless && has_types)
        column->type = &dv_bson_value_type;
    g_hash_table_insert(s->by_name, (char *)column->name, column);
    g_ptr_array_add(s->columns, column);
    return column;
}

static const dv_type *copy_type(const dv_type *type, dv_arena *arena)
{
    dv_type *copy = dv_arena_new(arena, dv_type, 1);
    const dv_type **parts = dv_arena_new(arena, const dv_type *, type->part_count);
    const char **names = dv_arena_new(arena, const char *, type->part_count);
    for (size_t i = 0; i < type->part_count; i++) {
        parts[i] = copy_type(type->parts[i], arena);
        names[i] = type->part_names ? dv_arena_copy(arena, dv_slice_of(type->part_names[i])) : NULL;
    }
    *copy = *type;
    copy->name = dv_arena_copy(arena, dv_slice_of(type->name));
    copy->parts = parts;
    copy->part_names = type->part_names ? names : NULL;
    return copy;
}

/* Where files differ, the column takes the type that holds them all. */
static void declare(const survey *s, new_column *column, const dv_type *type)
{
    if (column->type && !column->declared)
        return;
    column->declared = true;
    type = copy_type(type, s->arena);
    column->type = column->type ? dv_type_join(column->type, type, s->arena) : type;
}

static void take_column(survey *s, const findings *found, size_t index, bool has_types)
{
    const dv_filled_column *filled = &found->columns[index];
    bool is_declared = found->declared && filled->field.kind == DV_FIELD_INDEX;
    new_column *column =
        column_for(s, filled, known_type(found, filled), has_types && !is_declared);
    if (is_declared && found->declared[filled->field.index])
        declare(s, column, found->declared[filled->field.index]);
    dv_guess_merge(&column->guess, &found->guesses[index]);
    /* A directory's value is known without the records. */
    s->needs_scan |= !column->type && filled->value.tag == DV_UNSET;
}

static bool is_lacking(const survey *s, const char *column)
{
    return !s->existing || (!dv_table_column(s->existing, column) &&
                            !dv_mapping_is_shared_field(s->mapping, column));
}

static bool take_findings(dv_chunk *chunk, void *data, dv_error *err)
{
    survey *s = data;
    const findings *found = chunk->findings ? chunk->findings : list_columns(s, chunk);
    if (found->refusal) {
        *err = *found->refusal;
        s->refused = true;
        return false;
    }
    s->of_table = found->typing != NULL;
    s->needs_scan |= !found->fixed && !found->whole;
    s->keeps_documents |= found->whole && dv_mapping_infers(s->mapping);
    bool has_types = !chunk->origin->connector->untyped;
    for (size_t i = 0; i < found->count; i++)
        if (is_lacking(s, found->columns[i].name) &&
            (!found->columns[i].if_used || found->guesses[i].longest > 0))
            take_column(s, found, i, has_types);
    if (s->columns->len <= DV_MAX_COLUMNS)
        return true;
    dv_fail(err, "the input has more fields than the limit of %d columns", DV_MAX_COLUMNS);
    s->refused = true;
    return dv_fail_within(err, "%s", chunk->origin->source.name);
}

static bool scan(survey *s, dv_sources *sources, dv_error *err)
{
    const dv_settings *settings = sources->context->settings;
    dv_work work = {.reader = dv_sources_read(sources, true, err),
                    .threads = dv_thread_count(settings),
                    .memory = (size_t)dv_setting_integer(settings, "executor.maxMemory") / 2,
                    .process = guess_types,
                    .data = s};
    if (!work.reader)
        return false;
    /* The load meets damaged input again, once it has written the records before it. */
    return dv_workers_run(&work, take_findings, s, err) ||
           (!s->refused && err->fault != DV_INTERRUPTED && (s->existing || s->columns->len > 0));
}

static bool parse_stated_types(survey *s, const dv_settings *settings, dv_error *err)
{
    for (const char *const *pair = dv_setting_list(settings, "schema.types"); *pair; pair += 2) {
        const dv_type *type = dv_type_parse(pair[1], s->arena, err);
        if (!type)
            return dv_fail_within(err, "schema.types, column %s", pair[0]);
        g_hash_table_insert(s->stated_types, (char *)pair[0], (dv_type *)type);
    }
    return true;
}

static bool check_stated_types(const survey *s, const dv_settings *settings, dv_error *err)
{
    for (const char *const *pair = dv_setting_list(settings, "schema.types"); *pair; pair += 2)
        if (!s->existing && (s->columns->len > 0 || s->keeps_documents) &&
            !g_hash_table_contains(s->by_name, pair[0]))
            return dv_fail(err, "schema.types names the column %s, which the input does not fill",
                           pair[0]);
    return true;
}

static bool set_key(dv_table *table, const dv_settings *settings, dv_arena *arena, dv_error *err)
{
    const char *const *names = dv_setting_list(settings, "schema.key");
    size_t *key = dv_arena_new(arena, size_t, g_strv_length((char **)names));
    for (table->key = key; *names && table->column_count > 0; names++) {
        const dv_column *column = dv_table_column(table, *names);
        if (!column)
            return dv_fail(err, "schema.key names the column %s, which the input does not fill",
                           *names);
        key[table->key_count++] = (size_t)(column - table->columns);
    }
    return true;
}

/* Of a guess, a document takes only numbers and booleans, since its dates have no other form than
 * an instant's. Whole numbers get the width that each needs, as they do from JSON. */
static const dv_type *guess_for_document(const dv_guess *guess, dv_arena *arena)
{
    const dv_type *type = dv_guess_type(guess, arena);
    bool kept = type->kind == DV_KIND_BOOLEAN || type->kind == DV_KIND_DOUBLE ||
                type->kind == DV_KIND_NUMERIC ||
                (type->kind == DV_KIND_DECIMAL && guess->longest <= BSON_DECIMAL_DIGITS);
    return kept ? type
                : dv_plain_type(type->kind == DV_KIND_INTEGER ? DV_KIND_VARINT : DV_KIND_TEXT);
}

static const dv_type *type_of(const survey *s, const new_column *column)
{
    if (!column->type) {
        const dv_type *type =
            (s->schemaless ? guess_for_document : dv_guess_type)(&column->guess, s->arena);
        /* A JSON column would parse a table's text. */
        return s->of_table && type->kind == DV_KIND_JSON ? dv_plain_type(DV_KIND_TEXT) : type;
    }
    if (!s->schemaless || column->type->kind != DV_KIND_TIMESTAMP)
        return column->type;
    dv_type *in_milliseconds = dv_arena_new(s->arena, dv_type, 1);
    *in_milliseconds = *column->type;
    in_milliseconds->scale = MIN(column->type->scale, 3);
    return in_milliseconds;
}

/* In documents that are loaded whole, schema.types converts fields of the top level. */
static void add_stated_fields(survey *s, const dv_settings *settings)
{
    for (const char *const *pair = dv_setting_list(settings, "schema.types"); *pair; pair += 2)
        if (!strchr(pair[0], '.'))
            column_for(s, &(dv_filled_column){.name = pair[0]}, NULL, true);
}

/* With no schema.key, the source's key, if all its columns are there under their names. */
static void inherit_key(dv_table *table, const dv_table *source, dv_arena *arena)
{
    size_t *key = dv_arena_new(arena, size_t, source->key_count);
    for (size_t i = 0; i < source->key_count; i++) {
        const dv_column *column = dv_table_column(table, source->columns[source->key[i]].name);
        if (!column)
            return;
        key[i] = (size_t)(column - table->columns);
    }
    table->key = key;
    table->key_count = source->key_count;
}

static dv_table *make_table(const survey *s, const dv_settings *settings, dv_error *err)
{
    dv_table *table = dv_arena_new(s->arena, dv_table, 1);
    *table = s->existing ? *s->existing
                         : (dv_table){.keyspace = dv_setting_text(settings, "schema.keyspace"),
                                      .name = dv_setting_text(settings, "schema.table")};
    dv_column *columns = dv_arena_new(s->arena, dv_column, table->column_count + s->columns->len);
    for (size_t i = 0; i < table->column_count; i++)
        columns[i] = table->columns[i];
    for (size_t i = 0; i < s->columns->len; i++) {
        const new_column *column = s->columns->pdata[i];
        columns[table->column_count++] =
            (dv_column){.name = column->name, .type = type_of(s, column)};
    }
    table->columns = columns;
    table->schemaless = s->schemaless;
    return s->existing || s->schemaless || set_key(table, settings, s->arena, err) ? table : NULL;
}

static bool declares_types(const dv_sources *files, const dv_mapping *mapping)
{
    const dv_connector *format = dv_sources_likely_format(files);
    return format->declares_types || dv_mapping_field_schema(mapping, format);
}

dv_table *dv_survey(dv_sources *sources, const dv_mapping *mapping, const dv_codec *codec,
                    const dv_table *existing, bool schemaless, dv_arena *arena, dv_error *err)
{
    const dv_settings *settings = sources->context->settings;
    g_autoptr(GHashTable) stated_types = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    survey s = {mapping,      codec,   existing, arena,
                stated_types, by_name, columns,  .schemaless = schemaless};
    if (!parse_stated_types(&s, settings, err))
        return NULL;
    const dv_table_source *source = sources->reading.table;
    bool headers_may_do = existing || schemaless || source || declares_types(sources, mapping) ||
                          g_hash_table_size(stated_types) > 0;
    if (headers_may_do && !dv_sources_skim(sources, take_findings, &s, err))
        return NULL;
    if (s.keeps_documents)
        add_stated_fields(&s, settings);
    if ((s.needs_scan || (!existing && !schemaless && columns->len == 0)) &&
        !scan(&s, sources, err))
        return NULL;
    dv_table *table = check_stated_types(&s, settings, err) ? make_table(&s, settings, err) : NULL;
    if (table && source && !existing && !schemaless && table->key_count == 0)
        inherit_key(table, source->plan.table, arena);
    return table;
}
