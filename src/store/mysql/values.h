/* Cells as the text of statements and of LOAD DATA streams. */
#pragma once

#include "core/buffer.h"
#include "core/cell.h"
#include "core/type.h"

void dv_mysql_add_string(dv_buffer *sql, dv_slice text);
/* An absent cell is NULL. */
void dv_mysql_add_literal(dv_buffer *sql, const dv_cell *cell);
/* In LOAD DATA's default format, with a tab after it. */
void dv_mysql_add_field(dv_buffer *stream, const dv_cell *cell);

/* Whether the server can change values of this type without a warning. */
bool dv_mysql_changes_silently(const dv_type *type);
/* What was expected, if it would do so to this value; else NULL. */
const char *dv_mysql_objection(const dv_type *type, const dv_cell *cell);
