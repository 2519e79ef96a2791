#include "codec/json/document.h"

#include "codec/items.h"
#include "codec/json/bson.h"
#include "codec/json/nested.h"
#include "codec/json/writer.h"

typedef struct document_converter {
    dv_converter base;
    const dv_formatter *scalars;
} document_converter;

static bool clear_blank(dv_cell *cell)
{
    if (cell->tag != DV_TEXT || dv_slice_trim(dv_cell_slice(cell)).size > 0)
        return false;
    *cell = (dv_cell){.tag = DV_NULL};
    return true;
}

/* Text is checked, and then kept as it was written. */
static bool check_json_text(const dv_cell *cell, dv_arena *arena, dv_error *err)
{
    dv_json_lexer lexer = dv_json_lex(dv_cell_slice(cell), 0, arena);
    dv_cell value;
    return (dv_json_value(&lexer, &value) && dv_json_finish(&lexer)) ||
           dv_reject(err, "expected JSON: %.*s", (int)strcspn(lexer.problem, ";"), lexer.problem);
}

/* Where JSON has no such type, Extended JSON says which it was. */
static bool add_typed(const dv_formatter *scalars, const dv_cell *cell, dv_buffer *out,
                      dv_error *err)
{
    dv_buffer box = {0};
    size_t start = dv_bson_begin(&box), member = dv_bson_begin_box(&box);
    bool valid = dv_bson_end_member(&box, member, dv_bson_add_cell(scalars, NULL, cell, &box, err));
    dv_bson_end(&box, start);
    dv_cell boxed = dv_bytes_cell(DV_BSON, box.data, box.size);
    if (valid)
        dv_extended_add(&(dv_extended_writer){DV_EXTENDED_RELAXED, scalars}, &boxed, out);
    dv_buffer_clear(&box);
    return valid;
}

static bool convert_json(const dv_converter *converter, dv_cell *cell, dv_arena *arena,
                         dv_error *err)
{
    const dv_formatter *scalars = ((const document_converter *)converter)->scalars;
    if (cell->tag == DV_TEXT)
        return clear_blank(cell) || check_json_text(cell, arena, err);
    dv_buffer text = {0};
    bool valid;
    if (cell->tag >= DV_JSON)
        valid = dv_json_add_nested(scalars, cell, &text, err);
    else if (cell->tag == DV_TIMESTAMP || cell->tag == DV_BLOB || cell->tag == DV_UUID)
        valid = add_typed(scalars, cell, &text, err);
    else
        valid = scalars->format(scalars, cell, &text, err);
    *cell = dv_buffer_to_cell(&text, DV_TEXT, arena);
    return valid;
}

static bool convert_document(const dv_converter *converter, dv_cell *cell, dv_arena *arena,
                             dv_error *err)
{
    const dv_formatter *scalars = ((const document_converter *)converter)->scalars;
    bson_iter_t boxed;
    if (clear_blank(cell) || (cell->tag == DV_BSON && !dv_bson_unbox(cell, &boxed)))
        return true;
    if (cell->tag == DV_BLOB && !dv_bson_problem(dv_cell_slice(cell))) {
        cell->tag = DV_BSON;
        return true;
    }
    if (cell->tag == DV_TEXT)
        cell->tag = DV_JSON;
    dv_buffer bson = {0};
    bson_type_t type = dv_bson_add_cell(scalars, NULL, cell, &bson, err);
    *cell = dv_buffer_to_cell(&bson, DV_BSON, arena);
    return type == BSON_TYPE_DOCUMENT ||
           (type != BSON_TYPE_EOD && dv_reject(err, "expected a document, such as {\"key\": 1}"));
}

/* Only what is still JSON can fail, or take another type than its tag's. */
static bool convert_value(const dv_converter *converter, dv_cell *cell, dv_arena *arena,
                          dv_error *err)
{
    (void)converter;
    if (cell->tag != DV_JSON && cell->tag != DV_NUMERAL)
        return true;
    dv_buffer box = {0};
    size_t start = dv_bson_begin(&box), member = dv_bson_begin_box(&box);
    cell->tag = DV_JSON;
    bool valid = dv_bson_end_member(&box, member, dv_bson_add_cell(NULL, NULL, cell, &box, err));
    dv_bson_end(&box, start);
    *cell = dv_buffer_to_cell(&box, DV_BSON, arena);
    return valid;
}

const dv_converter *dv_document_converter(dv_codec *codec, const char *column, const dv_type *type)
{
    document_converter *made = dv_arena_new(dv_codec_arena(codec), document_converter, 1);
    made->base.convert = type->kind == DV_KIND_JSON        ? convert_json
                         : type->flags & DV_TYPE_ANY_VALUE ? convert_value
                                                           : convert_document;
    made->base.type = type;
    made->scalars = dv_json_scalars(codec, column);
    return &made->base;
}
