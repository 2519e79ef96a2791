#include "store/mysql/ranges.h"

#include <inttypes.h>

#include "store/mysql/types.h"
#include "store/mysql/values.h"

#define RANGE_ROWS 8192
#define MAX_RANGES 16384
#define MAX_PROBES 64
#define VALUE "(-?\\d+|[tb]([0-9a-f]{2})*)"

bool dv_mysql_has_ranges(const dv_table *table)
{
    for (size_t i = 0; i < table->key_count; i++) {
        const dv_type *type = table->columns[table->key[i]].type;
        if (type->code == DV_MYSQL_BITS || type->code == DV_MYSQL_YEAR ||
            (type->kind != DV_KIND_TEXT && !dv_mysql_compares_exactly(type, NULL)))
            return false;
    }
    return table->key_count > 0;
}

static void add_bytes(GString *range, char kind, dv_slice bytes)
{
    g_string_append_c(range, kind);
    for (size_t i = 0; i < bytes.size; i++)
        g_string_append_printf(range, "%02x", (uint8_t)bytes.data[i]);
}

static void add_cell(GString *range, const dv_cell *cell)
{
    if (cell->tag == DV_TEXT || cell->tag == DV_BLOB) {
        add_bytes(range, cell->tag == DV_TEXT ? 't' : 'b', dv_cell_slice(cell));
        return;
    }
    dv_buffer literal = {0};
    dv_mysql_add_literal(&literal, cell);
    if (literal.data[0] == '\'')
        add_bytes(range, 't', (dv_slice){literal.data + 1, literal.size - 2});
    else
        g_string_append_len(range, literal.data, (gssize)literal.size);
    dv_buffer_clear(&literal);
}

char *dv_mysql_range_after(const char *range, const dv_cell *key, size_t key_count)
{
    GString *rest = g_string_new(NULL);
    for (size_t i = 0; i < key_count; i++) {
        g_string_append(rest, i > 0 ? "," : "");
        add_cell(rest, &key[i]);
    }
    return g_string_free(g_string_append(rest, strstr(range, "..")), FALSE);
}

/* A literal, unlike converted bytes, takes the collation of the column. */
static void add_comparison(GString *sql, const dv_table *table, size_t part, const char *sign,
                           const char *value)
{
    dv_sql_add_columns(sql, &dv_mysql_dialect, table, table->key + part, 1);
    if (*value == 't' || *value == 'b')
        g_string_append_printf(sql, " %s %sX'%s'", sign, *value == 't' ? "_utf8mb4 " : "",
                               value + 1);
    else
        g_string_append_printf(sql, " %s %s", sign, value);
}

bool dv_mysql_add_range(GString *sql, const dv_table *table, const char *range, dv_error *err)
{
    g_auto(GStrv) ends = g_strsplit(range, "..", 2);
    g_auto(GStrv) after = g_strsplit(ends[0] ? ends[0] : "", ",", -1);
    if (!g_regex_match_simple("^(" VALUE "(," VALUE ")*)?\\.\\." VALUE "?\\z", range, 0, 0) ||
        g_strv_length(after) > table->key_count || (*ends[1] && table->key_count == 0))
        return dv_fail(err, "expected a range of this table's key such as 0..100, and found %s",
                       range);
    g_string_append(sql, after[0] ? " AND (" : " AND (TRUE");
    for (size_t i = 0; after[i]; i++) {
        g_string_append(sql, i > 0 ? " OR " : "");
        for (size_t part = 0; part <= i; part++) {
            g_string_append(sql, part > 0 ? " AND " : "");
            add_comparison(sql, table, part, part < i ? "=" : ">", after[part]);
        }
    }
    g_string_append(sql, *ends[1] ? ") AND " : ")");
    if (*ends[1])
        add_comparison(sql, table, 0, "<=", ends[1]);
    g_string_append(sql, " ORDER BY ");
    dv_sql_add_columns(sql, &dv_mysql_dialect, table, table->key, table->key_count);
    return true;
}

typedef struct planning {
    MYSQL *db;
    const char *table, *column; /* Quoted. */
    const dv_type *type;
    uint64_t parts;
    GPtrArray *cuts; /* Values as ranges write them, ascending. */
} planning;

static bool estimate_rows(const planning *p, uint64_t *rows, dv_error *err)
{
    g_autoptr(MYSQL_RES) plan =
        dv_mysql_ask(p->db, err, "EXPLAIN FORMAT = TRADITIONAL SELECT * FROM %s", p->table);
    MYSQL_ROW row = plan ? mysql_fetch_row(plan) : NULL;
    *rows = 0;
    for (unsigned i = 0; row && i < mysql_num_fields(plan); i++)
        if (strcmp(mysql_fetch_field_direct(plan, i)->name, "rows") == 0 && row[i])
            *rows = g_ascii_strtoull(row[i], NULL, 10);
    return plan != NULL;
}

static void cut_integers(const planning *p, const char *least, const char *most)
{
    bool is_unsigned = p->type->kind == DV_KIND_VARINT;
    /* Negative values wrap, and so does the arithmetic. */
    uint64_t low = g_ascii_strtoull(least, NULL, 10), span = g_ascii_strtoull(most, NULL, 10) - low;
    uint64_t step = span / p->parts + 1;
    for (uint64_t i = 1; i <= span / step; i++)
        g_ptr_array_add(p->cuts,
                        g_strdup_printf(is_unsigned ? "%" PRIu64 : "%" PRId64, low + i * step - 1));
}

static void add_probe(GString *sql, const planning *p, const char *guess)
{
    g_string_append_printf(sql, "%s(SELECT %s AS k FROM %s WHERE %s >= %s ORDER BY %s LIMIT 1)",
                           sql->len > 0 ? " UNION " : "", p->column, p->table, p->column, guess,
                           p->column);
}

static void probe_times(GString *sql, const planning *p, const char *least, const char *most)
{
    for (int i = 1; i < MAX_PROBES; i++) {
        g_autofree char *guess =
            g_strdup_printf("'%s' + INTERVAL TIMESTAMPDIFF(SECOND, '%s', '%s') * %d DIV %d SECOND",
                            least, least, most, i, MAX_PROBES);
        add_probe(sql, p, guess);
    }
}

/* Tries characters at the first place where the two ends differ. */
static void probe_strings(GString *sql, const planning *p, dv_slice least, dv_slice most)
{
    bool is_blob = p->type->kind == DV_KIND_BLOB;
    size_t shared = 0;
    while (shared < MIN(least.size, most.size) && least.data[shared] == most.data[shared] &&
           (is_blob || (uint8_t)least.data[shared] < 0x80))
        shared++;
    for (unsigned next = is_blob ? 4 : '0'; next <= (is_blob ? 255 : 'z');
         next += is_blob ? 4 : 1) {
        g_autoptr(GString) guess = g_string_new(is_blob ? "X" : "_utf8mb4 X");
        add_bytes(guess, '\'', (dv_slice){least.data, shared});
        g_string_append_printf(guess, "%02x'", next);
        add_probe(sql, p, guess->str);
    }
}

/* The server finds a key near each guess and sorts them, since only it knows their order. */
static bool cut_by_probes(const planning *p, MYSQL_ROW ends, const unsigned long *sizes,
                          dv_error *err)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    if (p->type->kind == DV_KIND_DATE || p->type->kind == DV_KIND_TIMESTAMP)
        probe_times(sql, p, ends[0], ends[1]);
    else
        probe_strings(sql, p, (dv_slice){ends[0], sizes[0]}, (dv_slice){ends[1], sizes[1]});
    g_autoptr(MYSQL_RES) keys = dv_mysql_ask(p->db, err, "%s ORDER BY k", sql->str);
    for (MYSQL_ROW row; keys && (row = mysql_fetch_row(keys));) {
        GString *cut = g_string_new(NULL);
        add_bytes(cut, p->type->kind == DV_KIND_BLOB ? 'b' : 't',
                  (dv_slice){row[0], mysql_fetch_lengths(keys)[0]});
        g_ptr_array_add(p->cuts, g_string_free(cut, FALSE));
    }
    return keys != NULL;
}

static bool find_cuts(const planning *p, bool *small, dv_error *err)
{
    g_autoptr(MYSQL_RES) result =
        dv_mysql_ask(p->db, err, "SELECT min(%s), max(%s) FROM %s", p->column, p->column, p->table);
    MYSQL_ROW ends = result ? mysql_fetch_row(result) : NULL;
    if (!ends || !ends[0] || p->type->kind == DV_KIND_UUID)
        return result != NULL;
    if (p->type->kind > DV_KIND_VARINT) {
        *small = p->parts <= MAX_PROBES / 4;
        return cut_by_probes(p, ends, mysql_fetch_lengths(result), err);
    }
    cut_integers(p, ends[0], ends[1]);
    *small = p->parts <= 4 * ((uint64_t)p->cuts->len + 1) && p->parts < MAX_RANGES;
    return true;
}

bool dv_mysql_plan_ranges(MYSQL *db, const dv_table *table, GPtrArray *ranges, bool *small,
                          dv_error *err)
{
    const dv_column *first = &table->columns[table->key[0]];
    g_autofree char *name = dv_mysql_table_name(table), *column = dv_mysql_name(first->name);
    g_autoptr(GPtrArray) cuts = g_ptr_array_new_with_free_func(g_free);
    planning p = {db, name, column, first->type, 0, cuts};
    uint64_t rows;
    if (!estimate_rows(&p, &rows, err))
        return false;
    p.parts = MIN(rows / RANGE_ROWS, MAX_RANGES);
    *small = true;
    if (p.parts > 1 && !find_cuts(&p, small, err))
        return false;
    for (size_t i = 0; i <= cuts->len; i++)
        g_ptr_array_add(ranges, g_strconcat(i > 0 ? cuts->pdata[i - 1] : "", "..",
                                            i < cuts->len ? cuts->pdata[i] : "", NULL));
    return true;
}
