/* The text of the statements that write rows. */
#pragma once

#include "core/buffer.h"
#include "store/mysql/writer.h"

#define DV_MYSQL_STAGE "_davit_rows"

/* `cells` may be NULL for a term with no slot. */
void dv_mysql_add_term(dv_buffer *sql, const dv_term *term, const dv_cell *cells);

static inline bool dv_mysql_is_unset(const dv_mysql_target *target, const dv_cell *cells)
{
    return target->value->kind == DV_TERM_SLOT && cells[target->value->slot].tag == DV_UNSET;
}

/* Whether the statement says DEFAULT. For AUTO_INCREMENT that would be 0, so it says NULL. */
static inline bool dv_mysql_takes_default(const dv_mysql_target *target, const dv_cell *cells)
{
    return dv_mysql_is_unset(target, cells) && target->column->has_default &&
           !target->auto_increment;
}

/* Whether one statement can keep the old values that each of two rows leaves unset. */
bool dv_mysql_same_shape(const dv_mysql_writer *writer, const dv_cell *a, const dv_cell *b);

/* The parts of an INSERT: what comes before its rows, a row, and what comes after them. */
void dv_mysql_add_insert(dv_buffer *sql, const dv_mysql_writer *writer, const char *table);
void dv_mysql_add_row(dv_buffer *sql, const dv_mysql_writer *writer, const dv_cell *cells);
void dv_mysql_add_conflict(dv_buffer *sql, const dv_mysql_writer *writer, const dv_cell *shape);

/* Makes DV_MYSQL_STAGE anew, with room for one row of each key. */
void dv_mysql_add_staging(dv_buffer *sql, const dv_mysql_writer *writer);
/* Applies the rows of DV_MYSQL_STAGE. */
void dv_mysql_add_join(dv_buffer *sql, const dv_mysql_writer *writer, const dv_cell *shape);

/* The whole statement for one row. */
void dv_mysql_add_single(dv_buffer *sql, const dv_mysql_writer *writer, const dv_cell *cells);

/* The caller frees these. */
char *dv_mysql_term_text(const dv_term *term);
char *dv_mysql_bulk_insert(const dv_mysql_writer *writer, const dv_cell *shape);
char *dv_mysql_loading(const dv_mysql_writer *writer);
