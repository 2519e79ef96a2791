/* A file's column has one type, whereas a store may keep anything anywhere, so each value is
 * converted here, where a row that does not fit can still be rejected alone. */
#include "connector/columnar/encode.h"

#include "codec/guess.h"
#include "codec/items.h"
#include "codec/json/bson.h"
#include "codec/kept_time.h"
#include "codec/number.h"
#include "connector/columnar/file_type.h"
#include "connector/columnar/rows.h"
#include "connector/columnar/sink.h"
#include "core/bounds.h"
#include "core/text.h"

typedef struct shape {
    const dv_type *type;
    const dv_converter *converter;
    const dv_converter *to_text; /* Where the file keeps the value as text. */
    const dv_formatter *as_json; /* Where a nested value goes to a column that is not. */
    const dv_type *kept_as;      /* Of a date or time that its store keeps as text. */
    const dv_type *stored;       /* The column's own type; NULL in a part. */
    struct shape *parts;
} shape;

typedef struct encoder {
    dv_arena arena;
    dv_rows_heading heading;
    shape *shapes;
    const char *section;
    dv_columnar_writers *writers;
} encoder;

static void make_shape(shape *made, const dv_type *type, const char *name, dv_codec *codec,
                       dv_arena *arena)
{
    dv_type *exact = dv_arena_new(arena, dv_type, 1);
    *exact = *type;
    exact->flags &= ~(unsigned)DV_TYPE_KEPT_AS_TEXT;
    made->type = type;
    made->converter = dv_codec_item_converter(codec, name, exact);
    if (dv_file_type_is_text(type))
        made->to_text = dv_codec_item_converter(codec, name, dv_plain_type(DV_KIND_TEXT));
    made->parts = dv_arena_new(arena, shape, type->part_count);
    for (size_t i = 0; i < type->part_count; i++)
        make_shape(&made->parts[i], type->parts[i], name, codec, arena);
}

static bool read_stated_types(encoder *self, const dv_settings *settings, dv_error *err)
{
    for (const char *const *pair = dv_setting_list(settings, "types"); *pair; pair += 2) {
        size_t i = 0;
        while (i < self->heading.count && !dv_slice_is(self->heading.fields[i].name, pair[0]))
            i++;
        if (i == self->heading.count)
            return dv_fail(err, "%s.types names %s, which is not a field of the files",
                           self->section, pair[0]);
        if (!(self->heading.fields[i].type = dv_type_parse(pair[1], &self->arena, err)))
            return dv_fail_within(err, "%s.types, field %s", self->section, pair[0]);
    }
    return true;
}

dv_encoder *dv_columnar_encoder(dv_columnar_format format, const dv_settings *settings,
                                dv_codec *codec, const dv_column *columns, size_t count,
                                dv_error *err)
{
    encoder *self = g_new0(encoder, 1);
    dv_arena *arena = &self->arena;
    dv_rows_field *fields = dv_arena_new(arena, dv_rows_field, count);
    self->section = format == DV_ORC ? "connector.orc" : "connector.parquet";
    self->heading = (dv_rows_heading){fields, count};
    self->shapes = dv_arena_new(arena, shape, count);
    for (size_t i = 0; i < count; i++)
        fields[i] = (dv_rows_field){dv_slice_of(columns[i].name), columns[i].type, true};
    bool ok = read_stated_types(self, settings, err);
    for (size_t i = 0; ok && i < count; i++) {
        const dv_column *column = &columns[i];
        fields[i].type = dv_file_type(fields[i].type, format, arena);
        make_shape(&self->shapes[i], fields[i].type, column->name, codec, arena);
        if (dv_keeps_time_as_text(column->type) && fields[i].type->kind == column->type->kind)
            self->shapes[i].kept_as = column->type;
        self->shapes[i].stored = column->type;
        if (dv_type_is_nested(column->type) && !dv_type_is_nested(fields[i].type))
            self->shapes[i].as_json =
                dv_codec_formatter(codec, column->name, column->type, DV_SYNTAX_JSON);
    }
    if (ok && (self->writers = dv_columnar_writers_new(format, settings, &self->heading, err)))
        return (dv_encoder *)self;
    dv_columnar_free_encoder((dv_encoder *)self);
    return NULL;
}

/* A decimal passes as its digits with no point, since its column has the scale. */
static bool put_unscaled(const dv_type *type, const dv_cell *cell, dv_buffer *out, dv_arena *arena,
                         dv_error *err)
{
    if (cell->tag == DV_DECIMAL && cell->scale == type->scale) {
        dv_rows_put(out, dv_integer_cell(DV_INT, cell->integer));
        return true;
    }
    dv_number number;
    if (!dv_number_of_cell(&number, cell, arena) || number.class != DV_FINITE ||
        !dv_number_round(&number, type->scale, DV_ROUND_UNNECESSARY))
        return dv_reject(err, "expected a number that fits %s", type->name);
    __int128 value = 0;
    for (int64_t i = 0; number.count > 0 && i < number.count + type->scale - number.scale; i++)
        value = value * 10 + (i < number.count ? number.digits[i] - '0' : 0);
    value = number.negative ? -value : value;
    dv_rows_put(out, dv_bytes_cell(DV_BLOB, (const char *)&value, sizeof value));
    return true;
}

/* The codec reads files, where a blank is null and a long number is the nearest float. */
static bool convert_exactly(const shape *self, dv_cell *cell, dv_arena *arena, dv_error *err)
{
    const dv_type *type = self->type;
    const dv_cell given = *cell;
    if (given.tag == DV_TEXT && type->kind == DV_KIND_BLOB) {
        cell->tag = DV_BLOB;
        return true;
    }
    if (given.tag == DV_TEXT && !dv_is_utf8(dv_cell_slice(&given)))
        return dv_reject(err, "the text is not valid UTF-8");
    if (!self->converter->convert(self->converter, cell, arena, err))
        return false;
    bool is_real = cell->tag == DV_FLOAT || cell->tag == DV_DOUBLE;
    if (cell->tag == DV_NULL ||
        (is_real && given.tag == DV_INT && (__int128)cell->real != given.integer))
        return dv_reject(err, "the value would change as %s", type->name);
    return !self->to_text || self->to_text->convert(self->to_text, cell, arena, err);
}

static bool put_value(const shape *self, dv_cell cell, dv_buffer *out, dv_arena *arena,
                      dv_error *err)
{
    const dv_type *type = self->type;
    if (dv_cell_is_absent(&cell)) {
        dv_rows_put(out, (dv_cell){.tag = DV_NULL});
        return true;
    }
    bool has_members = type->kind >= DV_KIND_TUPLE;
    bool has_items = dv_type_is_nested(type) &&
                     cell.tag == (type->kind == DV_KIND_MAP ? DV_PAIRS : DV_ITEMS) &&
                     (!has_members || cell.size == type->part_count);
    if (!has_items && !convert_exactly(self, &cell, arena, err))
        return false;
    if (type->kind == DV_KIND_DECIMAL && !self->to_text)
        return put_unscaled(type, &cell, out, arena, err);
    dv_rows_put(out, cell);
    for (size_t i = 0; dv_type_is_nested(type) && i < cell.size; i++) {
        if (type->kind == DV_KIND_MAP && i % 2 == 0 && dv_cell_is_absent(&cell.items[i]))
            return dv_reject(err, "a key of the map is null");
        if (!put_value(&self->parts[i % type->part_count], cell.items[i], out, arena, err))
            return false;
    }
    return true;
}

static bool put_field(const shape *self, dv_cell cell, dv_buffer *out, dv_arena *arena,
                      dv_error *err)
{
    bson_iter_t boxed;
    if (G_UNLIKELY(cell.tag == DV_BSON) && self->type->kind != DV_KIND_JSON &&
        dv_bson_unbox(&cell, &boxed))
        cell = dv_bson_cell(&boxed, arena);
    if (self->kept_as && cell.tag == DV_TEXT)
        dv_read_kept_time(self->kept_as, &cell);
    if (G_UNLIKELY(self->as_json) && !dv_cell_is_absent(&cell)) {
        size_t start = out->size;
        if (!self->as_json->format(self->as_json, &cell, out, err))
            return false;
        dv_slice json = dv_slice_from(dv_buffer_slice(out), start);
        cell = dv_bytes_cell(DV_TEXT, dv_arena_copy(arena, json), json.size);
        out->size = start;
    }
    if (cell.tag == DV_ITEMS && !dv_check_dimensions(self->stored, &cell, err))
        return false;
    if (cell.tag == DV_BLOB && self->stored->kind == DV_KIND_TEXT &&
        self->type->kind == DV_KIND_TEXT)
        return dv_reject(err, DV_BLOB_AMONG_TEXT);
    return put_value(self, cell, out, arena, err);
}

static void encode_row(const encoder *self, dv_batch *batch, size_t row, dv_buffer *out)
{
    const dv_cell *cells = dv_batch_row(batch, row);
    size_t start = dv_rows_begin_record(out);
    dv_error err;
    for (size_t i = 0; i < batch->width; i++) {
        if (G_LIKELY(put_field(&self->shapes[i], cells[i], out, &batch->arena, &err)))
            continue;
        dv_fail(&err, "%s. %s.types can give the field another type", err.text, self->section);
        dv_batch_reject(batch, row, DV_STAGE_MAPPING, self->heading.fields[i].name.data, err.text);
        out->size = start;
        return;
    }
    dv_rows_end_record(out, start);
}

void dv_columnar_encode(const dv_encoder *opaque, dv_batch *batch, dv_buffer *out)
{
    for (size_t row = 0; row < batch->count; row++) {
        dv_record *record = &batch->records[row];
        record->offset = (uint32_t)out->size;
        if (!record->problem)
            encode_row((const encoder *)opaque, batch, row, out);
        record->size = (uint32_t)out->size - record->offset;
    }
}

dv_sink *dv_columnar_fold(const dv_encoder *opaque, dv_sink *file)
{
    return dv_columnar_sink(((const encoder *)opaque)->writers, file);
}

void dv_columnar_free_encoder(dv_encoder *opaque)
{
    encoder *self = (encoder *)opaque;
    dv_columnar_writers_free(self->writers);
    dv_arena_clear(&self->arena);
    g_free(self);
}
