#include "store/mysql/part.h"

#include "store/mysql/connection.h"
#include "store/mysql/values.h"

static void add_literal(GString *sql, const dv_cell *value, G_GNUC_UNUSED size_t index)
{
    dv_buffer literal = {0};
    dv_mysql_add_literal(&literal, value);
    g_string_append_len(sql, literal.data, (gssize)literal.size);
    dv_buffer_clear(&literal);
}

const dv_sql_part_style dv_mysql_part_style = {.dialect = &dv_mysql_dialect,
                                               .add_value = add_literal};
