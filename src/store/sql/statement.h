/* The statement for each value of schema.mode. */
#pragma once

#include "core/error.h"
#include "store/sql/text.h"

typedef struct dv_sql_statement {
    const dv_sql_dialect *dialect;
    const dv_write_plan *plan;
    dv_write_mode mode;
    const bool *unset;       /* For each slot, whether to leave its column out. NULL: none. */
    const char *modifier;    /* Follows INSERT or UPDATE. May be NULL. */
    bool overrides_identity; /* Inserts into columns that are GENERATED ALWAYS AS IDENTITY. */
    /* A table of rows, as for dv_sql_add_term. NULL: one row of parameters. */
    const char *source;
} dv_sql_statement;

/* Refuses a plan that SQL cannot express, or whose mode lacks a key to match on. */
bool dv_sql_check_plan(const dv_write_plan *plan, dv_error *err);
/* What fills the table's column with this index, or NULL. */
const dv_assignment *dv_sql_assignment(const dv_write_plan *plan, size_t column);
/* The slot that fills that column unchanged, or NULL. */
const size_t *dv_sql_slot_of(const dv_write_plan *plan, size_t column);
/* Whether there are such columns, and slots fill them all. */
bool dv_sql_slots_fill(const dv_write_plan *plan, const size_t *columns, size_t count);
bool dv_sql_is_key(const dv_write_plan *plan, const dv_column *column);
/* Whether the mode can add rows. */
bool dv_sql_inserts(const dv_write_plan *plan);

/* Whether writing a row twice is as writing it once, on a table with no triggers or other keys. */
bool dv_sql_is_idempotent(const dv_write_plan *plan);

/* Whether it gives any column a value. One that does not cannot have a source. */
bool dv_sql_has_values(const dv_sql_statement *statement);
/* The caller frees it. */
char *dv_sql_statement_text(const dv_sql_statement *statement);
/* `condition` is the user's SQL, or NULL for all rows. The caller frees it. */
char *dv_sql_deletion(const dv_sql_dialect *dialect, const dv_table *table, const char *condition);

/* What each store finds out in its own way. These return false. */
bool dv_sql_fail_for_index(dv_error *err);
bool dv_sql_fail_for_own_key(dv_error *err);
