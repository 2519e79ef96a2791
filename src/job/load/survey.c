#include "job/load/survey.h"

#include "codec/guess.h"
#include "core/bounds.h"
#include "executor/read/workers.h"

/* Documents may use many names each; they are decoded this many cells at a time. */
#define CELLS_AT_ONCE (256 * DV_KIB)

typedef struct new_column {
    const char *name;
    const dv_type *type; /* From schema.types. */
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
} survey;

typedef struct findings {
    dv_fields fields;
    dv_guess *guesses;
} findings;

static dv_fields fields_of(dv_chunk *chunk)
{
    const dv_origin *origin = chunk->origin;
    return origin->connector->fields(origin->parser, dv_buffer_slice(&chunk->batch.bytes),
                                     &chunk->batch.arena);
}

static void guess_some(dv_chunk *chunk, const dv_codec *codec, findings *found, size_t first,
                       size_t width)
{
    dv_batch *batch = &chunk->batch;
    bool by_name = found->fields.names && !found->fields.fixed;
    dv_field *fields = dv_arena_new(&batch->arena, dv_field, width);
    for (size_t i = 0; i < width; i++)
        fields[i] = by_name
                        ? (dv_field){.kind = DV_FIELD_NAME, .name = found->fields.names[first + i]}
                        : (dv_field){.kind = DV_FIELD_INDEX, .index = first + i};
    dv_projection projection = {.fields = fields, .width = width};
    const dv_origin *origin = chunk->origin;
    dv_chunk_decode(chunk, origin->connector->decoder(origin->parser, &projection, &batch->arena),
                    width);
    for (size_t row = 0; batch->problems > 0 && row < batch->count; row++)
        if (batch->records[row].problem)
            memset(dv_batch_row(batch, row), 0, width * sizeof(dv_cell));
    for (size_t i = 0; i < width; i++)
        dv_guess_add(&found->guesses[first + i], codec, batch->cells + i, width, batch->count);
}

static void guess_types(dv_chunk *chunk, const void *codec)
{
    findings *found = dv_arena_new(&chunk->batch.arena, findings, 1);
    found->fields = fields_of(chunk);
    found->guesses = dv_arena_new(&chunk->batch.arena, dv_guess, found->fields.count);
    chunk->findings = found;
    if (chunk->records == 0 || found->fields.count > DV_MAX_COLUMNS)
        return;
    size_t step = MAX(CELLS_AT_ONCE / chunk->records, 1);
    for (size_t first = 0; first < found->fields.count; first += step)
        guess_some(chunk, codec, found, first, MIN(step, found->fields.count - first));
}

static new_column *column_named(survey *s, const char *name)
{
    new_column *column = g_hash_table_lookup(s->by_name, name);
    if (column)
        return column;
    column = dv_arena_new(s->arena, new_column, 1);
    column->name = dv_arena_copy(s->arena, dv_slice_of(name));
    column->type = g_hash_table_lookup(s->stated_types, name);
    g_hash_table_insert(s->by_name, (char *)column->name, column);
    g_ptr_array_add(s->columns, column);
    s->needs_scan |= !column->type;
    return column;
}

static bool take_findings(dv_chunk *chunk, void *data, dv_error *err)
{
    survey *s = data;
    const findings *found = chunk->findings;
    dv_fields fields = found ? found->fields : fields_of(chunk);
    s->needs_scan |= !fields.fixed;
    if (fields.count == 0)
        return true;
    const char *const *names =
        dv_mapping_column_names(s->mapping, s->existing, &fields, &chunk->batch.arena, err);
    for (size_t i = 0; names && i < fields.count; i++) {
        if (!names[i] || (s->existing && dv_table_column(s->existing, names[i])))
            continue;
        new_column *column = column_named(s, names[i]);
        if (found)
            dv_guess_merge(&column->guess, &found->guesses[i]);
    }
    if (names && s->columns->len <= DV_MAX_COLUMNS)
        return true;
    if (names)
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
                    .data = s->codec};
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
        if (!s->existing && s->columns->len > 0 && !g_hash_table_contains(s->by_name, pair[0]))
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
        columns[table->column_count++] = (dv_column){
            .name = column->name,
            .type = column->type ? column->type : dv_guess_type(&column->guess, s->arena)};
    }
    table->columns = columns;
    return s->existing || set_key(table, settings, s->arena, err) ? table : NULL;
}

dv_table *dv_survey(dv_sources *sources, const dv_mapping *mapping, const dv_codec *codec,
                    const dv_table *existing, dv_arena *arena, dv_error *err)
{
    const dv_settings *settings = sources->context->settings;
    g_autoptr(GHashTable) stated_types = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    survey s = {mapping, codec, existing, arena, stated_types, by_name, columns, false, false};
    if (!parse_stated_types(&s, settings, err))
        return NULL;
    bool headers_may_do = existing || g_hash_table_size(stated_types) > 0;
    if (headers_may_do && !dv_sources_skim(sources, take_findings, &s, err))
        return NULL;
    if ((s.needs_scan || (!existing && columns->len == 0)) && !scan(&s, sources, err))
        return NULL;
    return check_stated_types(&s, settings, err) ? make_table(&s, settings, err) : NULL;
}
