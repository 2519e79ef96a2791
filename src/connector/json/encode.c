#include "connector/json/encode.h"

#include "codec/json/bson.h"
#include "codec/json/nested.h"
#include "codec/json/writer.h"
#include "connector/document/document_row.h"
#include "connector/json/options.h"

const dv_envelope dv_json_array_envelope = {{"[\n", 2}, {",\n", 2}, {"\n]\n", 3}};

typedef struct field {
    const char *name;
    dv_slice label; /* A comma, the key and a colon. */
    const dv_formatter *formatter;
    bool holds_floats;
} field;

typedef struct encoder {
    dv_arena arena;
    dv_json_options options;
    dv_slice separator, ending;
    field *fields;
    size_t count;
    bool as_document; /* Rows go through BSON, and are written as Extended JSON. */
    dv_document_layout layout;
    dv_extended_writer extended;
} encoder;

static bool holds_floats(const dv_type *type)
{
    while (dv_type_is_nested(type) && type->kind <= DV_KIND_MAP)
        type = type->parts[type->part_count - 1];
    return type->kind == DV_KIND_FLOAT || type->kind == DV_KIND_DOUBLE;
}

static field field_of(encoder *self, dv_codec *codec, const dv_column *column)
{
    dv_buffer label = {0};
    dv_buffer_add_byte(&label, ',');
    dv_json_add_key(&label, dv_slice_of(column->name), self->options.style, 1);
    dv_cell kept = dv_buffer_to_cell(&label, DV_TEXT, &self->arena);
    return (field){.name = dv_arena_copy(&self->arena, dv_slice_of(column->name)),
                   .label = dv_cell_slice(&kept),
                   .formatter =
                       dv_codec_formatter(codec, column->name, column->type, DV_SYNTAX_JSON),
                   .holds_floats = holds_floats(column->type)};
}

dv_encoder *dv_json_new_encoder(const dv_settings *settings, dv_codec *codec,
                                const dv_column *columns, size_t count, dv_envelope *envelope,
                                dv_error *err)
{
    dv_json_options options;
    if (!dv_json_options_read(settings, &options, err))
        return NULL;
    encoder *self = g_new0(encoder, 1);
    self->options = options;
    bool in_array = options.mode == DV_JSON_SINGLE_DOCUMENT;
    *envelope = in_array ? dv_json_array_envelope : (dv_envelope){0};
    self->separator = envelope->separator;
    self->ending = dv_slice_of(in_array ? "" : "\n");
    self->count = count;
    self->fields = dv_arena_new(&self->arena, field, count);
    for (size_t i = 0; i < count; i++)
        self->fields[i] = field_of(self, codec, &columns[i]);
    bool has_form = options.extended >= DV_JSON_EXTENDED_RELAXED;
    self->as_document = has_form || dv_is_whole_document(columns, count) ||
                        (count > 0 && columns[0].type->flags & DV_TYPE_ANY_VALUE);
    if (self->as_document) {
        bool canonical = options.extended == DV_JSON_EXTENDED_CANONICAL;
        self->layout = dv_document_layout_of(codec, columns, count, &self->arena);
        self->extended = (dv_extended_writer){canonical  ? DV_EXTENDED_CANONICAL
                                              : has_form ? DV_EXTENDED_RELAXED
                                                         : DV_EXTENDED_EXACT,
                                              dv_json_scalars(codec, "")};
    }
    return (dv_encoder *)self;
}

void dv_json_free_encoder(dv_encoder *opaque)
{
    encoder *self = (encoder *)opaque;
    if (self)
        dv_arena_clear(&self->arena);
    g_free(self);
}

/* Writes again, in a style, the compact JSON that `out` has from `start` on. */
static void restyle(dv_buffer *out, size_t start, unsigned style, unsigned level, dv_arena *arena)
{
    dv_slice compact = dv_slice_from(dv_buffer_slice(out), start);
    compact.data = dv_arena_copy(arena, compact);
    dv_json_lexer lexer = dv_json_lex(compact, 0, arena);
    out->size = start;
    if (dv_json_copy(&lexer, style, level, out))
        return;
    out->size = start;
    dv_buffer_add(out, compact.data, compact.size);
}

static bool is_omitted(const encoder *self, const dv_cell *cell)
{
    if (dv_cell_is_absent(cell))
        return self->options.omit_null;
    return self->options.omit_empty && cell->tag >= DV_TEXT && cell->size == 0;
}

static inline bool add_value(const encoder *self, const field *target, const dv_cell *cell,
                             dv_arena *arena, dv_buffer *out, dv_error *err)
{
    if (dv_cell_is_absent(cell)) {
        dv_buffer_add(out, "null", 4);
        return true;
    }
    size_t start = out->size;
    if (!target->formatter->format(target->formatter, cell, out, err))
        return false;
    unsigned style = self->options.style;
    if (G_UNLIKELY(style != DV_JSON_COMPACT)) {
        bool floats = cell->tag == DV_FLOAT || cell->tag == DV_DOUBLE ||
                      (cell->tag >= DV_ITEMS && target->holds_floats);
        restyle(out, start, floats ? style : style & ~(unsigned)DV_JSON_UNQUOTED_NON_FINITE, 1,
                arena);
    }
    return true;
}

static inline void add_label(dv_buffer *out, dv_slice label)
{
    /* Both sides are padded, and a copy of a fixed size needs no call. */
    enum {
        USUAL = 32
    };
    char *room = dv_buffer_reserve(out, label.size);
    if (G_LIKELY(label.size <= USUAL))
        memcpy(room, label.data, USUAL);
    else
        memcpy(room, label.data, label.size);
    out->size += label.size;
}

static bool add_object(const encoder *self, dv_batch *batch, size_t row, dv_buffer *out)
{
    const dv_cell *cells = dv_batch_row(batch, row);
    size_t start = out->size;
    dv_error err;
    for (size_t i = 0; i < self->count; i++) {
        if (self->options.omit_null && is_omitted(self, &cells[i]))
            continue;
        add_label(out, self->fields[i].label);
        if (!add_value(self, &self->fields[i], &cells[i], &batch->arena, out, &err)) {
            dv_batch_reject(batch, row, DV_STAGE_MAPPING, self->fields[i].name, err.text);
            return false;
        }
    }
    if (out->size == start)
        dv_buffer_add_byte(out, ',');
    else if (self->options.style & DV_JSON_INDENT)
        dv_buffer_add_byte(out, '\n');
    out->data[start] = '{'; /* In place of the first comma. */
    dv_buffer_add_byte(out, '}');
    return true;
}

static bool add_document(const encoder *self, dv_batch *batch, size_t row, dv_buffer *bson,
                         dv_buffer *out)
{
    dv_cell *cells = dv_batch_row(batch, row);
    for (size_t i = 0; i < self->count; i++)
        cells[i].tag = is_omitted(self, &cells[i]) ? DV_UNSET : cells[i].tag;
    bson->size = 0;
    if (!dv_document_add_row(&self->layout, batch, row, bson))
        return false;
    size_t start = out->size;
    dv_cell document = dv_bytes_cell(DV_BSON, bson->data, bson->size);
    dv_extended_add(&self->extended, &document, out);
    unsigned style = self->options.style & ~(unsigned)DV_JSON_UNQUOTED_NON_FINITE;
    if (style != DV_JSON_COMPACT)
        restyle(out, start, style, 0, &batch->arena);
    return true;
}

void dv_json_encode(const dv_encoder *opaque, dv_batch *batch, dv_buffer *out)
{
    const encoder *self = (const encoder *)opaque;
    dv_buffer bson = {0};
    for (size_t row = 0; row < batch->count; row++) {
        dv_record *record = &batch->records[row];
        size_t before = out->size;
        dv_buffer_add(out, self->separator.data, self->separator.size);
        size_t start = out->size;
        if (!record->problem && (self->as_document ? add_document(self, batch, row, &bson, out)
                                                   : add_object(self, batch, row, out)))
            dv_buffer_add(out, self->ending.data, self->ending.size);
        else
            start = out->size = before;
        record->offset = (uint32_t)start;
        record->size = (uint32_t)(out->size - start);
    }
    dv_buffer_clear(&bson);
}
