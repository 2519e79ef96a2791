#include "store/sqlite/part.h"

#include "codec/moment.h"
#include "store/sqlite/values.h"

#define FIRST_PARAMETER 3
#define HASH "_davit_hash"
#define BY_MOMENT "_davit_moment"
#define BY_TIME "_davit_time"

static void add_parameter(GString *sql, G_GNUC_UNUSED const dv_cell *value, size_t index)
{
    g_string_append_printf(sql, "?%zu", FIRST_PARAMETER + index);
}

/* One moment has many texts, with a T or a blank, a fraction or a zone, that sort differently. */
static const char *collation(const dv_type *type)
{
    if (type->kind == DV_KIND_TIME)
        return " COLLATE " BY_TIME;
    return type->kind == DV_KIND_TIMESTAMP || type->kind == DV_KIND_DATE ? " COLLATE " BY_MOMENT
                                                                         : "";
}

static void add_hash(GString *sql, const dv_table *table, const size_t *columns, size_t count)
{
    g_string_append(sql, HASH "(");
    dv_sql_add_columns(sql, &dv_sqlite_dialect, table, columns, count);
    g_string_append_c(sql, ')');
}

const dv_sql_part_style dv_sqlite_part_style = {&dv_sqlite_dialect, add_parameter, collation,
                                                add_hash};

static void hash_values(sqlite3_context *context, int count, sqlite3_value **values)
{
    uint64_t hash = 0;
    for (int i = 0; i < count; i++) {
        dv_cell cell = dv_sqlite_cell(values[i]);
        hash = dv_cell_hash(&cell, hash);
    }
    sqlite3_result_int64(context, (int64_t)(hash >> 1));
}

static bool read_instant(const char *text, int size, bool dated, __int128 *nanos)
{
    char padded[64 + DV_PADDING] = {0};
    dv_moment moment;
    if (size == 0 || (size_t)size > sizeof padded - DV_PADDING ||
        !dv_moment_read(&moment, (dv_slice){memcpy(padded, text, (size_t)size), (size_t)size}))
        return false;
    *nanos = (__int128)(moment.days * DV_DAY_SECONDS + moment.seconds - moment.offset) *
                 DV_SECOND_NANOS +
             moment.nanos;
    return moment.has_date == dated &&
           (moment.zone_name.size == 0 || dv_slice_is(moment.zone_name, "UTC"));
}

/* Texts that are no moment come first. */
static int compare_moments(void *of_day, int a_size, const void *a, int b_size, const void *b)
{
    __int128 left = 0, right = 0;
    bool has_left = read_instant(a, a_size, !of_day, &left);
    bool has_right = read_instant(b, b_size, !of_day, &right);
    if (has_left && has_right)
        return (left > right) - (left < right);
    if (has_left || has_right)
        return has_left ? 1 : -1;
    int order = memcmp(a, b, (size_t)MIN(a_size, b_size));
    return order != 0 ? order : a_size - b_size;
}

static bool check_comparable(const dv_column *column, dv_error *err)
{
    return column->type->kind != DV_KIND_DECIMAL ||
           dv_fail(err,
                   "SQLite would compare the decimals of column %s as text; CAST it in "
                   "schema.where or schema.query instead",
                   column->name);
}

sqlite3_stmt *dv_sqlite_prepare_part(sqlite3 *db, const char *sql, const dv_part *part,
                                     dv_error *err)
{
    for (size_t i = 0; i < part->condition_count; i++)
        if (!check_comparable(part->conditions[i].column, err))
            return NULL;
    for (size_t i = 0; i < part->order_count; i++)
        if (!check_comparable(part->order[i].column, err))
            return NULL;
    sqlite3_create_function(db, HASH, -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL, hash_values, NULL,
                            NULL);
    sqlite3_create_collation(db, BY_MOMENT, SQLITE_UTF8, NULL, compare_moments);
    sqlite3_create_collation(db, BY_TIME, SQLITE_UTF8, GINT_TO_POINTER(true), compare_moments);
    sqlite3_stmt *statement = dv_sqlite_prepare(db, sql, err);
    for (size_t i = 0; statement && i < part->condition_count; i++)
        if (part->conditions[i].relation != DV_IS_NULL)
            dv_sqlite_bind(statement, FIRST_PARAMETER + (int)i, &part->conditions[i].value);
    return statement;
}

bool dv_sqlite_count_part(sqlite3 *db, const dv_read_plan *plan, int64_t *rows, dv_error *err)
{
    g_autofree char *sql = dv_sql_count_part(&dv_sqlite_part_style, plan, NULL);
    g_autoptr(sqlite3_stmt) statement = dv_sqlite_prepare_part(db, sql, &plan->part, err);
    while (statement && sqlite3_step(statement) == SQLITE_ROW)
        *rows = sqlite3_column_int64(statement, 0);
    return statement && dv_sqlite_finished(statement, err);
}
