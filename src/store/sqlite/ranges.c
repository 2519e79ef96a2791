#include "store/sqlite/ranges.h"

#include <inttypes.h>

#include "store/sqlite/catalog.h"
#include "store/sqlite/values.h"

/* Rowids are dense where this many rows lie within DENSE_SPAN of them. */
#define SAMPLE_ROWS 16
#define DENSE_SPAN 64

#define RANGE_FORMAT "%" PRId64 "..%" PRId64 "@%" PRId64 "@%" PRId64 "@%" PRId64

char *dv_rowid_range_text(dv_rowid_range range)
{
    return g_strdup_printf(RANGE_FORMAT, range.first, range.last, range.numbering.schema_version,
                           range.numbering.last_rowid, range.numbering.witness);
}

static bool parse_number(const char *text, int64_t *number)
{
    return g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, number, NULL);
}

/* Those that 0.1.0 saved end with the schema's version. */
bool dv_rowid_range_parse(const char *text, dv_rowid_range *range, dv_error *err)
{
    g_auto(GStrv) parts = g_strsplit_set(text, ".@", -1);
    size_t count = g_strv_length(parts);
    dv_numbering *numbering = &range->numbering;
    *numbering = (dv_numbering){0};
    bool has_witness = count == 6 && parse_number(parts[4], &numbering->last_rowid) &&
                       parse_number(parts[5], &numbering->witness);
    return ((count == 4 || has_witness) && parse_number(parts[0], &range->first) &&
            parse_number(parts[2], &range->last) &&
            parse_number(parts[3], &numbering->schema_version)) ||
           dv_fail(err, "expected a range of rowids such as 1..100@0, and found %s", text);
}

static char *name_of(const dv_table *table)
{
    GString *name = g_string_new(NULL);
    dv_sql_add_table(name, &dv_sqlite_dialect, table);
    return g_string_free(name, FALSE);
}

/* Generated columns are left out, since they may call a function that only the application has. */
static char *witness_query(sqlite3 *db, const dv_table *table, int64_t last)
{
    const char *rowid = ((const dv_sqlite_table *)table->native)->rowid;
    g_autofree char *name = name_of(table);
    GString *sql = g_string_new(NULL);
    g_string_printf(sql,
                    "SELECT %s, (SELECT count(*) FROM %s) - (SELECT count(*) FROM %s WHERE %s > "
                    "%" PRId64 ")",
                    rowid, name, name, rowid, last);
    size_t room = (size_t)sqlite3_limit(db, SQLITE_LIMIT_COLUMN, -1) - 2;
    for (size_t i = 0; i < MIN(table->column_count, room); i++) {
        if (table->columns[i].generated)
            continue;
        g_string_append(sql, ", ");
        dv_sql_add_name(sql, &dv_sqlite_dialect, table->columns[i].name);
    }
    g_string_append_printf(
        sql, " FROM %s WHERE %s IN (%" PRId64 ", min((SELECT min(%s) FROM %s), 0)) ORDER BY 1",
        name, rowid, last, rowid, name);
    return g_string_free(sql, FALSE);
}

/* Fills in what belongs to its `last_rowid`. */
static bool complete_numbering(sqlite3 *db, const dv_table *table, dv_numbering *numbering,
                               dv_error *err)
{
    g_autofree char *sql = witness_query(db, table, numbering->last_rowid);
    g_autoptr(sqlite3_stmt) rows = dv_sqlite_prepare(db, sql, err);
    uint64_t hash = 0;
    while (rows && sqlite3_step(rows) == SQLITE_ROW) {
        for (int i = 0; i < sqlite3_column_count(rows); i++) {
            dv_cell cell = dv_sqlite_cell(sqlite3_column_value(rows, i));
            hash = dv_cell_hash(&cell, hash);
        }
    }
    numbering->witness = (int64_t)hash;
    return rows && dv_sqlite_finished(rows, err) &&
           dv_sqlite_ask(db, "PRAGMA schema_version", NULL, &numbering->schema_version, err);
}

bool dv_sqlite_find_numbering(sqlite3 *db, const dv_table *table, dv_numbering *numbering,
                              dv_error *err)
{
    const dv_sqlite_table *native = table->native;
    g_autofree char *name = name_of(table);
    g_autofree char *sql = g_strdup_printf("SELECT max(%s) FROM %s", native->rowid, name);
    *numbering = (dv_numbering){0};
    return native->key_is_rowid || (dv_sqlite_ask(db, sql, NULL, &numbering->last_rowid, err) &&
                                    complete_numbering(db, table, numbering, err));
}

bool dv_sqlite_is_numbered(sqlite3 *db, const dv_table *table, dv_numbering then)
{
    dv_numbering now = {.last_rowid = then.last_rowid};
    dv_error ignored;
    return (((const dv_sqlite_table *)table->native)->key_is_rowid ||
            complete_numbering(db, table, &now, &ignored)) &&
           now.schema_version == then.schema_version &&
           (then.witness == 0 || now.witness == then.witness);
}

/* The rowid that is `offset` rows past the first from `start`. False if none, or on an error. */
static bool find_rowid(sqlite3_stmt *probe, int64_t start, int64_t offset, int64_t *rowid)
{
    sqlite3_reset(probe);
    sqlite3_bind_int64(probe, 1, start);
    sqlite3_bind_int64(probe, 2, offset);
    if (sqlite3_step(probe) != SQLITE_ROW)
        return false;
    *rowid = sqlite3_column_int64(probe, 0);
    return true;
}

/* Dense rowids are cut by arithmetic. Only sparse ones are counted, which reads their pages. */
static bool find_next_start(sqlite3_stmt *probe, int64_t start, int64_t rows, int64_t *next)
{
    int64_t sample;
    if (!find_rowid(probe, start, SAMPLE_ROWS, &sample))
        return false;
    if ((uint64_t)sample - (uint64_t)start <= DENSE_SPAN && start <= INT64_MAX - rows)
        return find_rowid(probe, start + rows, 0, next);
    return find_rowid(probe, start, rows, next);
}

bool dv_sqlite_plan_ranges(sqlite3 *db, const dv_table *table, int64_t rows, dv_numbering numbering,
                           GPtrArray *ranges, dv_error *err)
{
    const char *rowid = ((const dv_sqlite_table *)table->native)->rowid;
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "SELECT %s FROM ", rowid);
    dv_sql_add_table(sql, &dv_sqlite_dialect, table);
    g_string_append_printf(sql, " NOT INDEXED WHERE %s >= ?1 ORDER BY 1 LIMIT 1 OFFSET ?2", rowid);
    g_autoptr(sqlite3_stmt) probe = dv_sqlite_prepare(db, sql->str, err);
    if (!probe)
        return false;
    int64_t start = INT64_MIN, next;
    for (; find_next_start(probe, start, rows, &next) && next > start; start = next)
        g_ptr_array_add(ranges, dv_rowid_range_text((dv_rowid_range){start, next - 1, numbering}));
    g_ptr_array_add(ranges, dv_rowid_range_text((dv_rowid_range){start, INT64_MAX, numbering}));
    return dv_sqlite_finished(probe, err);
}
