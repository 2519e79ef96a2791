#include "store/sqlite/ranges.h"

#include <inttypes.h>

#include "store/sqlite/catalog.h"

/* Rowids are dense where this many rows lie within DENSE_SPAN of them. */
#define SAMPLE_ROWS 16
#define DENSE_SPAN 64

#define RANGE_FORMAT "%" PRId64 "..%" PRId64 "@%" PRId64

char *dv_rowid_range_text(dv_rowid_range range)
{
    return g_strdup_printf(RANGE_FORMAT, range.first, range.last, range.numbering);
}

static bool parse_number(const char *text, int64_t *number)
{
    return g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, number, NULL);
}

bool dv_rowid_range_parse(const char *text, dv_rowid_range *range, dv_error *err)
{
    g_auto(GStrv) parts = g_strsplit_set(text, ".@", -1);
    return (g_strv_length(parts) == 4 && parse_number(parts[0], &range->first) &&
            parse_number(parts[2], &range->last) && parse_number(parts[3], &range->numbering)) ||
           dv_fail(err, "expected a range of rowids such as 1..100@0, and found %s", text);
}

const char *dv_rowid_range_why_outdated(const char *saved, const char *planned)
{
    dv_rowid_range then = {0}, now = {0};
    dv_error ignored;
    if (!dv_rowid_range_parse(planned, &now, &ignored))
        return "the table is no longer read by its rowids";
    return dv_rowid_range_parse(saved, &then, &ignored) && then.numbering != now.numbering
               ? "a VACUUM or a change of schema may have renumbered the table's rows"
               : NULL;
}

static bool find_numbering(sqlite3 *db, const dv_table *table, int64_t *numbering, dv_error *err)
{
    *numbering = 0;
    return ((const dv_sqlite_table *)table->native)->key_is_rowid ||
           dv_sqlite_ask(db, "PRAGMA schema_version", NULL, numbering, err);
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

bool dv_sqlite_plan_ranges(sqlite3 *db, const dv_table *table, int64_t rows, GPtrArray *ranges,
                           dv_error *err)
{
    const char *rowid = ((const dv_sqlite_table *)table->native)->rowid;
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "SELECT %s FROM ", rowid);
    dv_sql_add_table(sql, &dv_sqlite_dialect, table);
    g_string_append_printf(sql, " NOT INDEXED WHERE %s >= ?1 ORDER BY 1 LIMIT 1 OFFSET ?2", rowid);
    g_autoptr(sqlite3_stmt) probe = dv_sqlite_prepare(db, sql->str, err);
    int64_t numbering;
    if (!probe || !find_numbering(db, table, &numbering, err))
        return false;
    int64_t start = INT64_MIN, next;
    for (; find_next_start(probe, start, rows, &next) && next > start; start = next)
        g_ptr_array_add(ranges, dv_rowid_range_text((dv_rowid_range){start, next - 1, numbering}));
    g_ptr_array_add(ranges, dv_rowid_range_text((dv_rowid_range){start, INT64_MAX, numbering}));
    return dv_sqlite_finished(probe, err);
}
