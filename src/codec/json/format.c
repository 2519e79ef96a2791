/* Nested values as compact JSON. */
#include "codec/items.h"
#include "codec/json/bson.h"
#include "codec/json/nested.h"
#include "codec/json/writer.h"

typedef struct nested_formatter {
    dv_formatter base;
    dv_syntax syntax;
    const dv_formatter *scalars;
    const dv_formatter **parts; /* A map's key is in DV_SYNTAX_FIELD. */
    dv_slice *labels;           /* A struct's names, quoted and with their colons. */
    bool spaced;                /* DSBulk reads a vector in CSV only with a blank after commas. */
} nested_formatter;

const dv_formatter *dv_json_scalars(dv_codec *codec, const char *column)
{
    return dv_codec_item_formatter(codec, column, dv_plain_type(DV_KIND_ANY), DV_SYNTAX_JSON);
}

static inline bool add_part(const dv_formatter *formatter, const dv_cell *cell, dv_buffer *out,
                            dv_error *err)
{
    if (G_LIKELY(!dv_cell_is_absent(cell)))
        return formatter->format(formatter, cell, out, err);
    dv_buffer_add_text(out, "null");
    return true;
}

/* Keys are strings, whatever their type. `quotes` says that the formatter writes JSON. */
static bool add_key(const dv_formatter *formatter, bool quotes, const dv_cell *key, dv_buffer *out,
                    dv_error *err)
{
    if (key->tag == DV_TEXT && (quotes || formatter->keeps_text)) {
        dv_json_add_string(out, dv_cell_slice(key));
    } else {
        size_t start = out->size;
        if (!add_part(formatter, key, out, err))
            return false;
        size_t size = out->size - start;
        if (!quotes || out->data[start] != '"') {
            /* With room for the longest escapes, the text stays put while it is copied. */
            dv_buffer_reserve(out, 6 * size + 8);
            dv_json_add_string(out, (dv_slice){out->data + start, size});
            out->size -= size;
            memmove(out->data + start, out->data + start + size, out->size - start);
        }
    }
    dv_buffer_add_byte(out, ':');
    return true;
}

static bool add_compact(dv_slice json, dv_buffer *out, dv_error *err)
{
    dv_arena arena = {0};
    dv_json_lexer lexer = dv_json_lex(json, 0, &arena);
    bool valid = dv_json_copy(&lexer, DV_JSON_COMPACT, 0, out) && dv_json_finish(&lexer);
    dv_arena_clear(&arena);
    return valid || dv_reject(err, "not valid JSON: %s", lexer.problem);
}

bool dv_json_add_nested(const dv_formatter *scalars, const dv_cell *cell, dv_buffer *out,
                        dv_error *err)
{
    if (cell->tag == DV_JSON)
        return add_compact(dv_cell_slice(cell), out, err);
    if (cell->tag == DV_BSON) {
        dv_extended_add(&(dv_extended_writer){DV_EXTENDED_EXACT, scalars}, cell, out);
        return true;
    }
    if (cell->tag < DV_ITEMS)
        return add_part(scalars, cell, out, err);
    bool keyed = cell->tag == DV_PAIRS;
    dv_buffer_add_byte(out, keyed ? '{' : '[');
    for (uint32_t i = 0; i < cell->size; i++) {
        if (i > 0)
            dv_buffer_add_byte(out, ',');
        if ((keyed && !add_key(scalars, true, &cell->items[i++], out, err)) ||
            !dv_json_add_nested(scalars, &cell->items[i], out, err))
            return false;
    }
    dv_buffer_add_byte(out, keyed ? '}' : ']');
    return true;
}

bool dv_nested_to_text(const dv_formatter *scalars, dv_cell *cell, dv_arena *arena, dv_error *err)
{
    bson_iter_t value;
    if (cell->tag == DV_BSON && dv_bson_unbox(cell, &value) && BSON_ITER_HOLDS_OID(&value)) {
        char *hex = dv_arena_alloc(arena, 2 * sizeof(bson_oid_t) + 1);
        bson_oid_to_string(bson_iter_oid(&value), hex);
        *cell = dv_bytes_cell(DV_TEXT, hex, 2 * sizeof(bson_oid_t));
        return true;
    }
    dv_buffer text = {0};
    bool valid = dv_json_add_nested(scalars, cell, &text, err);
    *cell = dv_buffer_to_cell(&text, DV_TEXT, arena);
    return valid;
}

static bool add_typed_parts(const nested_formatter *self, const dv_cell *cell, dv_buffer *out,
                            dv_error *err)
{
    dv_kind kind = self->base.type->kind;
    bool keyed = kind == DV_KIND_MAP || kind == DV_KIND_STRUCT;
    bool positional = kind == DV_KIND_TUPLE || kind == DV_KIND_STRUCT;
    uint32_t count = positional ? (uint32_t)self->base.type->part_count : cell->size;
    dv_buffer_add_byte(out, keyed ? '{' : '[');
    for (uint32_t i = 0; i < count; i++) {
        if (i > 0) {
            memcpy(dv_buffer_reserve(out, 2), ", ", 2);
            out->size += 1 + self->spaced;
        }
        if (kind == DV_KIND_MAP && !add_key(self->parts[0], false, &cell->items[i++], out, err))
            return false;
        if (kind == DV_KIND_STRUCT)
            dv_buffer_add(out, self->labels[i].data, self->labels[i].size);
        /* A struct lacks the members that its type gained after it was written. */
        const dv_cell *item = i < cell->size ? &cell->items[i] : &(dv_cell){.tag = DV_NULL};
        if (!add_part(self->parts[positional ? i : kind == DV_KIND_MAP], item, out, err))
            return false;
    }
    dv_buffer_add_byte(out, keyed ? '}' : ']');
    return true;
}

static bool fits(const dv_type *type, const dv_cell *cell)
{
    if (!dv_type_is_nested(type) || cell->tag != (type->kind == DV_KIND_MAP ? DV_PAIRS : DV_ITEMS))
        return false;
    return type->kind < DV_KIND_TUPLE || cell->size <= type->part_count;
}

/* SQLite keeps anything in any column, so text that is not JSON is written as a string. */
static void add_stored_text(const nested_formatter *self, dv_slice text, dv_buffer *out,
                            dv_error *err)
{
    size_t start = out->size;
    if (self->syntax == DV_SYNTAX_FIELD) {
        dv_buffer_add(out, text.data, text.size);
    } else if (!add_compact(text, out, err)) {
        out->size = start;
        dv_json_add_string(out, text);
    }
}

static bool format_nested(const dv_formatter *formatter, const dv_cell *cell, dv_buffer *out,
                          dv_error *err)
{
    const nested_formatter *self = (const nested_formatter *)formatter;
    if (fits(formatter->type, cell))
        return add_typed_parts(self, cell, out, err);
    if (cell->tag != DV_TEXT)
        return dv_json_add_nested(self->scalars, cell, out, err);
    dv_error passed_over;
    add_stored_text(self, dv_cell_slice(cell), out, &passed_over);
    return true;
}

const dv_formatter *dv_nested_formatter(dv_codec *codec, const char *column, const dv_type *type,
                                        dv_syntax syntax)
{
    dv_arena *arena = dv_codec_arena(codec);
    nested_formatter *self = dv_arena_new(arena, nested_formatter, 1);
    self->base = (dv_formatter){.format = format_nested, .type = type};
    self->syntax = syntax;
    self->scalars = dv_json_scalars(codec, column);
    self->spaced = type->kind == DV_KIND_VECTOR && syntax == DV_SYNTAX_FIELD;
    self->parts = dv_arena_new(arena, const dv_formatter *, type->part_count);
    self->labels = dv_arena_new(arena, dv_slice, type->part_count);
    for (size_t i = 0; i < type->part_count; i++) {
        const dv_type *part = type->parts[i];
        self->parts[i] = type->kind == DV_KIND_MAP && i == 0
                             ? dv_codec_formatter(codec, column, part, DV_SYNTAX_FIELD)
                             : dv_codec_item_formatter(codec, column, part, DV_SYNTAX_JSON);
        if (type->kind == DV_KIND_STRUCT) {
            dv_buffer label = {0};
            dv_json_add_key(&label, dv_slice_of(type->part_names[i]), DV_JSON_COMPACT, 0);
            dv_cell kept = dv_buffer_to_cell(&label, DV_TEXT, arena);
            self->labels[i] = dv_cell_slice(&kept);
        }
    }
    return &self->base;
}
