#include "executor/load/results.h"

#include <inttypes.h>

#include "codec/json/nested.h"
#include "codec/json/writer.h"
#include "report/results.h"

typedef struct result {
    uint64_t record; /* First, so that dv_compare_records orders results. */
    const dv_problem *problem;
    const dv_effect *effect;
} result;

typedef struct writer {
    const dv_loading *loading;
    const char *const *null_strings;
    bool with_text, is_mapped;
    dv_buffer line;
    dv_arena arena;
    /* The chunk in hand, decoded again with every field where its records are not JSON. */
    const dv_chunk *chunk;
    dv_chunk whole;
    dv_fields fields;
} writer;

static bool is_set(const dv_turn *t, const char *path)
{
    return dv_setting_bool(t->books->loading->context->settings, path);
}

bool dv_turn_has_results(const dv_turn *t)
{
    return is_set(t, "log.results.enabled") &&
           (t->failures->len > 0 || (t->write.count > 0 && is_set(t, "log.results.success")));
}

static void add(writer *self, const char *text)
{
    dv_buffer_add_text(&self->line, text);
}

static void add_string(writer *self, dv_slice text)
{
    g_autofree char *valid = g_utf8_make_valid(text.data, (gssize)text.size);
    dv_json_add_string(&self->line, dv_slice_of(valid));
}

static void add_key(writer *self, dv_slice key)
{
    if (self->line.data[self->line.size - 1] != '{')
        add(self, ",");
    dv_json_add_key(&self->line, key, DV_JSON_COMPACT, 0);
}

static void add_text(writer *self, const char *key, const char *text)
{
    add_key(self, dv_slice_of(key));
    add_string(self, dv_slice_of(text ? text : ""));
}

static void add_cell(writer *self, dv_slice key, const dv_cell *cell)
{
    if (cell->tag == DV_UNSET)
        return;
    add_key(self, key);
    const dv_formatter *scalars = self->loading->scalars;
    size_t start = self->line.size;
    dv_error unwritable;
    if (cell->tag == DV_NULL || !scalars->format(scalars, cell, &self->line, &unwritable)) {
        self->line.size = start;
        add(self, "null");
    }
}

/* The status that an earlier load gave it is left out. */
static bool add_json_fields(writer *self, dv_slice record)
{
    dv_json_lexer lexer = dv_json_lex(record, 0, &self->arena);
    dv_json_group group;
    if (dv_json_peek(&lexer) != '{' || !dv_json_open(&lexer, &group))
        return false;
    for (dv_slice key; dv_json_next(&lexer, &group) && dv_json_key(&lexer, &key);) {
        size_t start = self->line.size;
        add_key(self, key);
        if (!dv_json_copy(&lexer, DV_JSON_COMPACT, 0, &self->line))
            return false;
        if (dv_slice_is(key, DV_STATUS_FIELD))
            self->line.size = start;
    }
    return !lexer.problem;
}

static void let_go(writer *self)
{
    self->whole.batch.bytes = (dv_buffer){0};
    dv_batch_clear(&self->whole.batch);
}

static void decode_whole(writer *self, const dv_chunk *chunk)
{
    let_go(self);
    self->chunk = chunk;
    self->whole = *chunk;
    self->whole.batch = (dv_batch){.bytes = chunk->batch.bytes, .start = chunk->batch.start};
    const dv_origin *origin = chunk->origin;
    dv_arena *arena = &self->whole.batch.arena;
    dv_fields fields =
        origin->connector->fields(origin->parser, dv_buffer_slice(&chunk->batch.bytes), arena);
    dv_field *all = dv_arena_new(arena, dv_field, fields.count);
    for (size_t i = 0; i < fields.count; i++)
        all[i] = dv_fields_vary(&fields) ? (dv_field){DV_FIELD_NAME, .name = fields.names[i]}
                                         : (dv_field){DV_FIELD_INDEX, .index = i};
    dv_projection projection = {.fields = all, .width = fields.count};
    dv_chunk_decode(&self->whole, origin->connector->decoder(origin->parser, &projection, arena),
                    fields.count);
    self->fields = fields;
}

static bool add_decoded_fields(writer *self, const dv_chunk *chunk, size_t row)
{
    if (self->chunk != chunk)
        decode_whole(self, chunk);
    if (self->whole.batch.records[row].problem || !self->fields.names)
        return false;
    for (size_t i = 0; i < self->fields.count; i++) {
        dv_cell cell = dv_batch_row(&self->whole.batch, row)[i];
        for (const char *const *null = self->null_strings; *null; null++)
            if (cell.tag == DV_TEXT && dv_slice_is(dv_cell_slice(&cell), *null))
                cell.tag = DV_NULL;
        add_cell(self, self->fields.names[i], &cell);
    }
    return true;
}

/* A record that cannot be read has only its text. */
static void add_record(writer *self, const dv_chunk *chunk, size_t row)
{
    const dv_connector *connector = chunk->origin->connector;
    const dv_problem *problem = chunk->batch.records[row].problem;
    dv_slice text = connector->textual ? dv_batch_record(&chunk->batch, row) : dv_slice_of("");
    add(self, "{");
    size_t start = self->line.size;
    bool readable =
        !(problem && problem->stage == DV_STAGE_CONNECTOR) &&
        (connector->textual && !connector->untyped ? add_json_fields(self, text)
                                                   : add_decoded_fields(self, chunk, row));
    self->line.size = readable ? self->line.size : start;
    add(self, "}\t");
    while (text.size > 0 && (text.data[text.size - 1] == '\n' || text.data[text.size - 1] == '\r'))
        text.size--;
    if (text.size > 0 && (self->with_text || !readable))
        add_string(self, text);
    add(self, "\t");
}

static void add_value(writer *self, const dv_batch *batch, size_t row)
{
    const dv_write_plan *plan = self->loading->plan;
    add_key(self, dv_slice_of("value"));
    if (batch->records[row].problem) {
        add(self, "null");
        return;
    }
    add(self, "{");
    for (size_t i = 0; i < plan->slot_count; i++)
        add_cell(self, dv_slice_of(plan->slots[i].name), &dv_batch_row(batch, row)[i]);
    add(self, "}");
}

static void add_errors(writer *self, const dv_problem *problem)
{
    g_autofree char *cause = problem->column
                                 ? g_strdup_printf("column %s: %s", problem->column, problem->cause)
                                 : g_strdup(problem->cause);
    add(self, ",\"errors\":[");
    add_string(self, dv_slice_of(cause));
    if (problem->detail) {
        add(self, ",");
        add_string(self, dv_slice_of(problem->detail));
    }
    add(self, "]");
}

static void add_result(writer *self, const result *one, const dv_batch *batch, size_t row)
{
    static const char *const by_mode[] = {"INSERT", "UPDATE", "UPSERT", "INSERT", "DELETE"};
    const dv_write_plan *plan = self->loading->plan;
    add(self, "{");
    add_text(self, "action",
             one->problem  ? "FAILED_DURING_VALIDATION"
             : one->effect ? by_mode[one->effect->updated ? DV_UPDATE : DV_INSERT]
                           : by_mode[plan->mode]);
    add_text(self, "namespace", plan->table->keyspace);
    add_text(self, "tableName", plan->table->name);
    add(self, self->is_mapped ? ",\"is_data_mapped\":true" : ",\"is_data_mapped\":false");
    if (one->effect && one->effect->transaction)
        add_text(self, "tx_id", one->effect->transaction);
    add_value(self, batch, row);
    add(self,
        dv_arena_printf(&self->arena, ",\"row_number\":%" PRIu64, batch->start.record + row + 1));
    if (one->problem)
        add_errors(self, one->problem);
    add(self, "}\n");
}

static GArray *list_results(const dv_turn *t)
{
    GArray *results = g_array_new(FALSE, FALSE, sizeof(result));
    for (size_t i = 0; i < t->failures->len; i++) {
        const dv_failure *failure = &g_array_index(t->failures, dv_failure, i);
        result one = {failure->record, failure->problem, NULL};
        g_array_append_val(results, one);
    }
    size_t rows = is_set(t, "log.results.success") ? t->write.count : 0;
    for (const dv_row *row = t->write.rows; row < t->write.rows + rows; row++) {
        result one = {dv_turn_record(t, row), NULL, row->effect};
        if (row->outcome == DV_ROW_DONE)
            g_array_append_val(results, one);
    }
    g_array_sort(results, dv_compare_records);
    return results;
}

bool dv_turn_add_results(const dv_turn *t, dv_error *err)
{
    const dv_loading *loading = t->books->loading;
    const dv_settings *settings = loading->context->settings;
    writer self = {.loading = loading,
                   .null_strings = dv_setting_list(settings, "codec.nullStrings"),
                   .with_text = is_set(t, "log.results.rawRecord"),
                   .is_mapped = !dv_setting_is_null(settings, "schema.mapping")};
    g_autoptr(GArray) results = list_results(t);
    dv_chunk **chunk = (dv_chunk **)t->window->chunks->pdata;
    bool ok = true;
    for (size_t i = 0; ok && i < results->len; i++) {
        const result *one = &g_array_index(results, result, i);
        while (one->record >= (*chunk)->first + (*chunk)->records)
            chunk++;
        dv_arena_reset(&self.arena);
        self.line.size = 0;
        add(&self, dv_arena_printf(&self.arena, "%" PRIu64 "\t%d\t", one->record, !!one->problem));
        add_record(&self, *chunk, one->record - (*chunk)->first);
        add_result(&self, one, &(*chunk)->batch, one->record - (*chunk)->first);
        ok = dv_rejects_add_result(loading->rejects, t->mark->lane, dv_buffer_slice(&self.line),
                                   err);
    }
    let_go(&self);
    dv_buffer_clear(&self.line);
    dv_arena_clear(&self.arena);
    return ok;
}
