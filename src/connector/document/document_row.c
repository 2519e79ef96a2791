#include "connector/document/document_row.h"

#include "codec/items.h"
#include "codec/json/bson.h"
#include "codec/json/nested.h"
#include "codec/kept_time.h"

struct dv_document_field {
    dv_slice name; /* With a NUL after it. */
    const dv_type *type;
    const dv_formatter *scalars;
    /* For a value that the store keeps as text or a number, though BSON has its type. */
    const dv_converter *restore;
};

static bool may_be_disguised(dv_kind kind)
{
    return kind == DV_KIND_BOOLEAN || kind == DV_KIND_DECIMAL || kind == DV_KIND_UUID ||
           kind == DV_KIND_DATE || kind == DV_KIND_TIMESTAMP;
}

dv_document_layout dv_document_layout_of(dv_codec *codec, const dv_column *columns, size_t count,
                                         dv_arena *arena)
{
    dv_document_layout layout = {dv_arena_new(arena, dv_document_field, count), count,
                                 dv_is_whole_document(columns, count)};
    for (size_t i = 0; i < count; i++) {
        dv_document_field *field = &layout.fields[i];
        const char *name = columns[i].name;
        field->name = dv_slice_of(dv_arena_copy(arena, dv_slice_of(name)));
        field->type = columns[i].type;
        field->scalars = dv_json_scalars(codec, name);
        if (may_be_disguised(field->type->kind))
            field->restore = dv_codec_item_converter(codec, name, dv_plain_type(field->type->kind));
    }
    return layout;
}

/* What does not read as its column's type is written as it is stored. */
static bson_type_t add_field(const dv_document_field *field, const dv_cell *cell, dv_arena *arena,
                             dv_buffer *out, dv_error *err)
{
    dv_cell typed = *cell;
    if (cell->tag == DV_TEXT && field->type->kind == DV_KIND_JSON) {
        size_t start = out->size;
        typed.tag = DV_JSON;
        bson_type_t type = dv_bson_add_cell(field->scalars, NULL, &typed, out, err);
        if (type != BSON_TYPE_EOD)
            return type;
        out->size = start;
    } else if (field->restore && (cell->tag == DV_TEXT ||
                                  (cell->tag == DV_INT && field->type->kind == DV_KIND_BOOLEAN))) {
        if (dv_keeps_time_as_text(field->type))
            dv_read_kept_time(field->type, &typed);
        if (field->restore->convert(field->restore, &typed, arena, err) && typed.tag != DV_NULL)
            cell = &typed;
    }
    return dv_bson_add_cell(field->scalars, field->type, cell, out, err);
}

bool dv_document_add_row(const dv_document_layout *layout, dv_batch *batch, size_t row,
                         dv_buffer *out)
{
    const dv_cell *cells = dv_batch_row(batch, row);
    if (layout->whole && cells[0].tag == DV_BSON) {
        dv_buffer_add(out, cells[0].bytes, cells[0].size);
        return true;
    }
    size_t start = dv_bson_begin(out);
    dv_error err;
    for (size_t i = 0; i < layout->count; i++) {
        const dv_document_field *field = &layout->fields[i];
        if (cells[i].tag == DV_UNSET)
            continue;
        size_t member = dv_bson_begin_member(out, field->name);
        if (!dv_bson_end_member(out, member,
                                add_field(field, &cells[i], &batch->arena, out, &err))) {
            dv_batch_reject(batch, row, DV_STAGE_MAPPING, field->name.data, err.text);
            out->size = start;
            return false;
        }
    }
    dv_bson_end(out, start);
    return true;
}
