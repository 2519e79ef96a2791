/* A row as one BSON document. */
#pragma once

#include "connector/connector.h"

typedef struct dv_document_field dv_document_field;

typedef struct dv_document_layout {
    dv_document_field *fields;
    size_t count;
    bool whole;
} dv_document_layout;

/* Whether the only column holds whole documents, which are then written as they are. */
static inline bool dv_is_whole_document(const dv_column *columns, size_t count)
{
    return count == 1 && columns[0].type->kind == DV_KIND_DOCUMENT &&
           !(columns[0].type->flags & DV_TYPE_ANY_VALUE);
}

dv_document_layout dv_document_layout_of(dv_codec *codec, const dv_column *columns, size_t count,
                                         dv_arena *arena);
/* Appends the row, less its unset cells, or rejects it and appends nothing. */
bool dv_document_add_row(const dv_document_layout *layout, dv_batch *batch, size_t row,
                         dv_buffer *out);
