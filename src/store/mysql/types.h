/* MySQL's column types as davit's, and back. */
#pragma once

#include <mysql.h>

#include "core/type.h"

/* A dv_type's code: what sets it apart from others of its kind. */
typedef enum dv_mysql_quirk {
    DV_MYSQL_PLAIN,
    DV_MYSQL_FOREIGN_TEXT, /* Read from characters, and not kept as UTF-8. */
    DV_MYSQL_MEMBERS,      /* An enum or set, which takes a number as a position. */
    DV_MYSQL_BITS,
    DV_MYSQL_YEAR,
    DV_MYSQL_PADDED,  /* BINARY(n) */
    DV_MYSQL_ROUNDED, /* FLOAT(m, d) */
    DV_MYSQL_INSTANT, /* TIMESTAMP */
} dv_mysql_quirk;

/* `declared` is as SHOW COLUMNS gives it. `collation` may be NULL. */
const dv_type *dv_mysql_type(const char *declared, const char *collation, dv_arena *arena);
const dv_type *dv_mysql_result_type(const MYSQL_FIELD *field, dv_arena *arena);
/* A column type that holds the values of any store's type. `key_width` is the number of columns
 * in the key that has it, or 0. */
const char *dv_mysql_declaration(const dv_type *type, size_t key_width, dv_arena *arena);
/* Whether values are equal for the server exactly where their cells are. */
bool dv_mysql_compares_exactly(const dv_type *type, const char *collation);
