/* Names, strings and terms as SQL. What a user wrote enters a statement only through these. */
#pragma once

#include "core/plan.h"

typedef struct dv_sql_dialect {
    char name_quote;
    char parameter;        /* Comes before a parameter's number. */
    const char *blob_open; /* Comes before a blob's hex digits, which a quote ends. */
    const char *now;       /* The expression for now(). */
    bool rounds_numerals;  /* A long number in a statement becomes a double. */
} dv_sql_dialect;

void dv_sql_add_name(GString *sql, const dv_sql_dialect *dialect, const char *name);
/* With its keyspace, where it has one. */
void dv_sql_add_table(GString *sql, const dv_sql_dialect *dialect, const dv_table *table);
/* The names of these columns of the table, with commas between. */
void dv_sql_add_columns(GString *sql, const dv_sql_dialect *dialect, const dv_table *table,
                        const size_t *columns, size_t count);
/* For a session in which a backslash is an ordinary character. */
void dv_sql_add_string(GString *sql, dv_slice text);
/* Slot N is the column cN of `source`, or parameter N + 1 where `source` is NULL. */
void dv_sql_add_term(GString *sql, const dv_sql_dialect *dialect, const dv_term *term,
                     const char *source);
/* The plan's terms, with commas between. */
void dv_sql_add_selection(GString *sql, const dv_sql_dialect *dialect, const dv_read_plan *plan);
/* The first of those terms that is this column; `selection_count` where none is. */
size_t dv_sql_find_selected(const dv_read_plan *plan, const dv_column *column);
/* Whether the call asks for the present time, under one of CQL's names. */
bool dv_sql_is_now(const dv_term *call);
