/* Dates and times in a column that keeps them as ISO text, whatever codec.* says of files. */
#pragma once

#include "core/cell.h"
#include "core/type.h"

static inline bool dv_keeps_time_as_text(const dv_type *type)
{
    return type->flags & DV_TYPE_KEPT_AS_TEXT &&
           (type->kind == DV_KIND_DATE || type->kind == DV_KIND_TIME ||
            type->kind == DV_KIND_TIMESTAMP);
}

/* Gives the DV_TEXT cell of such a column its value, which with no offset is in UTC. Returns false,
 * and leaves it, if the text is anything else. */
bool dv_read_kept_time(const dv_type *type, dv_cell *cell);
