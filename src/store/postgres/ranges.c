#include "store/postgres/ranges.h"

#include <inttypes.h>

#include "store/postgres/catalog.h"
#include "store/postgres/part.h"

#define RANGE_PAGES 512
#define FEWEST_RANGE_PAGES 32
#define MOST_RANGES 65536
#define MOST_KEY_RANGES 4096
#define SAMPLED_PAGES_PER_RANGE 8
#define PAGE_SLOTS 292    /* More rows than a page of the usual size holds. */
#define TOAST_EXPANSION 2 /* A guess at what compression saved. */
#define FIRST_SERVER_WITH_RANGES 140000

/* A key is not unique among tables that only inherit from one. */
static const char size_query[] = DV_PG_FAMILY
    "SELECT bool_and(relkind IN ('r', 'p')) AND has_table_privilege($1::regclass, 'SELECT'), "
    "count(*) FILTER (WHERE relkind = 'r'), count(*) = 1 OR bool_or(relkind = 'p'), "
    "max(pg_relation_size(oid)) / current_setting('block_size')::int, "
    "coalesce(max(pg_relation_size(reltoastrelid)), 0) / current_setting('block_size')::int "
    "FROM pg_class WHERE oid IN (TABLE family)";

typedef struct extent {
    int64_t partitions;
    int64_t pages;  /* Of the largest partition. */
    int64_t weight; /* Those, and what its long values would fill, which are kept apart. */
} extent;

static char *place_of(int64_t slot)
{
    return g_strdup_printf("'(%" PRId64 ",%" PRId64 ")'", slot / PAGE_SLOTS, slot % PAGE_SLOTS);
}

/* A range is read from every partition, so it is shorter where there are many. With long values it
 * may be part of a page. The last has no end, so the size need not be exact. */
static void cut_by_pages(extent size, GPtrArray *all)
{
    /* The cuts decide the order of several partitions' rows, which a resumed copy needs again. */
    if (size.partitions > 1)
        size.weight = size.pages;
    int64_t weight =
        MAX(MAX(RANGE_PAGES / size.partitions, FEWEST_RANGE_PAGES), size.weight / MOST_RANGES);
    int64_t slots = size.pages * PAGE_SLOTS, step = MAX(slots * weight / MAX(size.weight, 1), 1);
    g_autofree char *start = place_of(0);
    for (int64_t slot = step; slot < slots; slot += step) {
        char *end = place_of(slot);
        g_ptr_array_add(all, g_strdup_printf("ctid >= %s AND ctid < %s", start, end));
        g_free(start);
        start = end;
    }
    g_ptr_array_add(all, all->len > 0 ? g_strconcat("ctid >= ", start, NULL) : g_strdup("true"));
}

/* Whether the server reads a cell's text back as the same value. */
static bool can_go_on_from(const dv_type *type)
{
    static const bool kinds[] = {
        [DV_KIND_BOOLEAN] = true, [DV_KIND_INTEGER] = true,   [DV_KIND_DECIMAL] = true,
        [DV_KIND_TEXT] = true,    [DV_KIND_BLOB] = true,      [DV_KIND_UUID] = true,
        [DV_KIND_DATE] = true,    [DV_KIND_TIMESTAMP] = true, [DV_KIND_TIME] = true};
    return type->kind < G_N_ELEMENTS(kinds) && kinds[type->kind];
}

static size_t *find_key_terms(const dv_read_plan *plan)
{
    const dv_table *table = plan->table;
    g_autofree size_t *terms = g_new0(size_t, table->key_count);
    for (size_t i = 0; i < table->key_count; i++) {
        const dv_column *column = &table->columns[table->key[i]];
        terms[i] = dv_sql_find_selected(plan, column);
        if (terms[i] == plan->selection_count || !can_go_on_from(column->type))
            return NULL;
    }
    return g_steal_pointer(&terms);
}

/* At the quantiles of its first column, in a sample of pages. */
static bool cut_by_key(PGconn *db, const dv_table *table, extent size, dv_pg_ranges *ranges,
                       dv_error *err)
{
    g_autoptr(GString) column = g_string_new(NULL);
    dv_sql_add_columns(column, &dv_pg_dialect, table, table->key, 1);
    int64_t pages = size.pages * size.partitions;
    int64_t parts = MIN(size.weight * size.partitions / RANGE_PAGES, MOST_KEY_RANGES);
    ranges->small = parts < MOST_KEY_RANGES;
    g_autofree char *sql = g_strdup_printf(
        "SELECT quote_literal(cut) FROM unnest((SELECT percentile_disc(ARRAY(SELECT i::float8 / "
        "%" PRId64 " FROM generate_series(1, %" PRId64 ") i)) WITHIN GROUP (ORDER BY %s) FROM %s "
        "TABLESAMPLE SYSTEM (100.0 * %" PRId64 " / %" PRId64 "))) cut",
        parts, parts - 1, column->str, ((const dv_pg_table *)table->native)->sql,
        MIN(parts * SAMPLED_PAGES_PER_RANGE, pages), pages);
    g_autoptr(PGresult) cuts = parts > 1 ? dv_pg_run(db, sql, err) : NULL;
    if (parts > 1 && !cuts)
        return false;
    int count = cuts ? PQntuples(cuts) : 0;
    for (int i = 0; i <= count; i++) {
        GString *range = g_string_new("true");
        if (i > 0)
            g_string_append_printf(range, " AND %s > %s", column->str, PQgetvalue(cuts, i - 1, 0));
        if (i < count)
            g_string_append_printf(range, " AND %s <= %s", column->str, PQgetvalue(cuts, i, 0));
        g_ptr_array_add(ranges->all, g_string_free(range, FALSE));
    }
    return true;
}

bool dv_pg_plan_ranges(PGconn *db, const dv_read_plan *plan, dv_pg_ranges *ranges, dv_error *err)
{
    const dv_pg_table *table = plan->table->native;
    *ranges = (dv_pg_ranges){.all = g_ptr_array_new_with_free_func(g_free), .small = true};
    extent size = {.partitions = 1};
    if (!dv_part_is_serial(&plan->part, plan->table) && table->sql &&
        PQserverVersion(db) >= FIRST_SERVER_WITH_RANGES) {
        g_autoptr(PGresult) facts = dv_pg_ask(db, size_query, DV_CHOICES(table->sql), err);
        if (!facts)
            return false;
        size.partitions = MAX(dv_pg_integer(facts, 0, 1), 1);
        size.pages = dv_pg_is_true(facts, 0, 0) ? dv_pg_integer(facts, 0, 3) : 0;
        if (size.pages > 0)
            size.weight = size.pages + TOAST_EXPANSION * dv_pg_integer(facts, 0, 4);
        if (plan->to_resume && dv_pg_is_true(facts, 0, 2))
            ranges->key_terms = find_key_terms(plan);
    }
    if (!ranges->key_terms)
        cut_by_pages(size, ranges->all);
    else if (!cut_by_key(db, plan->table, size, ranges, err))
        return false;
    g_ptr_array_add(ranges->all, NULL);
    return true;
}

void dv_pg_clear_ranges(dv_pg_ranges *ranges)
{
    g_clear_pointer(&ranges->all, g_ptr_array_unref);
    g_clear_pointer(&ranges->key_terms, g_free);
}

char *dv_pg_range_after(const dv_pg_ranges *ranges, const dv_table *table, const char *range,
                        const dv_cell *row)
{
    GString *rest = g_string_new("(");
    dv_sql_add_columns(rest, &dv_pg_dialect, table, table->key, table->key_count);
    for (size_t i = 0; i < table->key_count; i++) {
        g_string_append(rest, i > 0 ? ", " : ") > (");
        dv_pg_part_style.add_value(rest, &row[ranges->key_terms[i]], i);
    }
    g_string_append_printf(rest, ") AND %s", range);
    return g_string_free(rest, FALSE);
}

void dv_pg_add_range_order(GString *sql, const dv_pg_ranges *ranges, const dv_table *table)
{
    if (!ranges->key_terms)
        return;
    g_string_append(sql, " ORDER BY ");
    dv_sql_add_columns(sql, &dv_pg_dialect, table, table->key, table->key_count);
}
