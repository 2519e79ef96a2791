#include "store/mysql/scan.h"

#include "core/bounds.h"
#include "store/mysql/part.h"
#include "store/mysql/query.h"
#include "store/mysql/ranges.h"
#include "store/mysql/results.h"
#include "store/mysql/statements.h"
#include "store/mysql/types.h"

#define BATCH_CELLS 16384
#define BATCH_BYTES (256 * DV_KIB)
#define BEGIN_READING                                           \
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; " \
    "START TRANSACTION WITH CONSISTENT SNAPSHOT"

typedef struct mysql_scan mysql_scan;

typedef struct mysql_cursor {
    mysql_scan *scan;
    dv_mysql_link link;
    dv_mysql_results *results; /* NULL at the end of a range. */
    char *range;
    dv_cell *row;
    dv_buffer keys; /* The key's cells, for each row of the last batch. */
    bool taken;
} mysql_cursor;

struct mysql_scan {
    dv_mysql *store;
    const dv_read_plan *plan;
    char *select;
    const dv_type **types; /* Of the statement's columns. */
    size_t width;
    size_t *sources;  /* Which of those gives each term, and then each column of the key. */
    size_t key_count; /* 0 where the table is read whole. */
    GPtrArray *ranges;
    mysql_cursor *cursors;
    size_t cursor_count;
    pthread_mutex_t lock; /* For `taken`. */
};

static bool select_from_query(mysql_scan *scan, dv_error *err)
{
    const dv_table *query = scan->plan->table;
    for (size_t i = 0; i < scan->plan->selection_count; i++) {
        const dv_term *term = &scan->plan->selection[i];
        if (term->kind != DV_TERM_COLUMN)
            return dv_fail(err, "with schema.query, put constants and functions in the query, "
                                "and not in schema.mapping");
        scan->sources[i] = (size_t)(dv_table_column(query, term->text) - query->columns);
    }
    for (; scan->width < query->column_count; scan->width++)
        scan->types[scan->width] = query->columns[scan->width].type;
    GString *sql = g_string_new(query->query);
    if (!dv_part_is_whole(&scan->plan->part)) {
        g_string_assign(sql, "SELECT * FROM ");
        dv_sql_add_source(sql, &dv_mysql_dialect, query);
        dv_sql_add_part(sql, &dv_mysql_part_style, scan->plan);
    }
    scan->select = g_string_free(sql, FALSE);
    return true;
}

static size_t add_to_selection(mysql_scan *scan, GString *sql, const dv_term *term)
{
    g_autofree char *text = dv_mysql_term_text(term);
    g_string_append_printf(sql, "%s%s", scan->width > 0 ? ", " : "SELECT ", text);
    if (term->kind == DV_TERM_COLUMN)
        scan->types[scan->width] = dv_table_column(scan->plan->table, term->text)->type;
    return scan->width++;
}

static bool select_from_table(mysql_scan *scan, MYSQL *db, dv_error *err)
{
    const dv_read_plan *plan = scan->plan;
    GString *sql = g_string_new(NULL);
    for (size_t i = 0; i < plan->selection_count; i++)
        scan->sources[i] = add_to_selection(scan, sql, &plan->selection[i]);
    for (size_t i = 0; i < scan->key_count; i++) {
        const dv_column *column = &plan->table->columns[plan->table->key[i]];
        dv_term part = {.kind = DV_TERM_COLUMN, .text = column->name};
        size_t found = dv_sql_find_selected(plan, column);
        scan->sources[plan->selection_count + i] =
            found < plan->selection_count ? found : add_to_selection(scan, sql, &part);
    }
    g_string_append(sql, " FROM ");
    dv_sql_add_table(sql, &dv_mysql_dialect, plan->table);
    g_string_append(sql, " WHERE TRUE");
    dv_sql_add_conditions(sql, &dv_mysql_part_style, &plan->part);
    dv_sql_add_order(sql, &dv_mysql_part_style, plan);
    scan->select = g_string_free(sql, FALSE);

    g_autoptr(MYSQL_STMT) trial = dv_mysql_prepare(db, scan->select, err);
    for (size_t i = 0; trial && i < scan->width; i++)
        if (!scan->types[i])
            scan->types[i] =
                dv_mysql_result_type(&mariadb_stmt_fetch_fields(trial)[i], &scan->store->arena);
    return trial != NULL;
}

static bool add_cursor(mysql_scan *scan, dv_error *err)
{
    mysql_cursor *cursor = &scan->cursors[scan->cursor_count];
    dv_mysql *store = scan->store;
    /* A store that writes may be using its own connection on another thread. */
    dv_mysql_link *lender =
        store->access == DV_ACCESS_READ && !store->spare.db ? &store->link : &store->spare;
    if (!dv_mysql_borrow(store, lender, scan->plan->table->keyspace, &cursor->link, err))
        return false;
    cursor->scan = scan;
    scan->cursor_count++;
    return true;
}

static void keep_cursors(mysql_scan *scan, size_t count)
{
    while (scan->cursor_count > count)
        dv_mysql_disconnect(&scan->cursors[--scan->cursor_count].link);
}

/* Snapshots that begin while the table can have no writer are the same one. */
static bool share_snapshot(mysql_scan *scan, dv_error *err)
{
    const dv_table *table = scan->plan->table;
    g_autofree char *name = dv_mysql_table_name(table);
    dv_error why;
    MYSQL *guard = scan->cursor_count > 1 ? dv_mysql_session(scan->store, &why) : NULL;
    if (scan->cursor_count > 1 &&
        (!guard ||
         !dv_mysql_runf(guard, &why, "SET lock_wait_timeout = 1; LOCK TABLES %s READ", name))) {
        dv_note(scan->store->notes, DV_INFO,
                "Reading %s on one connection, since several need a brief lock to share a "
                "snapshot: %s",
                table->name, why.text);
        keep_cursors(scan, 1);
    }
    bool begun = true;
    for (size_t i = 0; begun && i < scan->cursor_count; i++)
        begun = dv_mysql_run(scan->cursors[i].link.db, BEGIN_READING, err);
    return (!guard || dv_mysql_run(guard, "UNLOCK TABLES; SET lock_wait_timeout = DEFAULT", err)) &&
           begun;
}

static bool plan_scan(mysql_scan *scan, size_t threads, bool *small, dv_error *err)
{
    const dv_table *table = scan->plan->table;
    if (!add_cursor(scan, err))
        return false;
    MYSQL *db = scan->cursors[0].link.db;
    if (!(table->query ? select_from_query(scan, err) : select_from_table(scan, db, err)))
        return false;
    /* An engine with no snapshots holds still only for one statement. */
    if (scan->key_count == 0 || !((const dv_mysql_table *)table->native)->transactional)
        g_ptr_array_add(scan->ranges, g_strdup(DV_MYSQL_WHOLE_RANGE));
    else if (!dv_mysql_plan_ranges(db, table, scan->ranges, small, err))
        return false;
    size_t wanted = MIN(MIN(scan->store->max_connections, threads), scan->ranges->len);
    dv_error fewer;
    while (scan->cursor_count < wanted && add_cursor(scan, &fewer))
        continue;
    g_ptr_array_add(scan->ranges, NULL);
    /* Once a snapshot has begun, the server itself refuses it a table that is rewritten. */
    return share_snapshot(scan, err) &&
           (table->query ? dv_mysql_check_results(scan->store, db, table, err)
                         : dv_mysql_check_columns(db, table, err));
}

dv_scan *dv_mysql_open_scan(dv_store *base, const dv_read_plan *plan, size_t threads,
                            dv_scan_traits *traits, dv_error *err)
{
    dv_mysql *store = (dv_mysql *)base;
    size_t most = plan->selection_count + plan->table->column_count;
    bool has_ranges =
        dv_mysql_has_ranges(plan->table) && !dv_part_is_serial(&plan->part, plan->table);
    mysql_scan *scan = g_new(mysql_scan, 1);
    *scan =
        (mysql_scan){.store = store,
                     .plan = plan,
                     .types = dv_arena_new(&store->arena, const dv_type *, most),
                     .sources = dv_arena_new(&store->arena, size_t, most),
                     .key_count = has_ranges ? plan->table->key_count : 0,
                     .ranges = g_ptr_array_new_with_free_func(g_free),
                     .cursors = dv_arena_new(&store->arena, mysql_cursor, store->max_connections),
                     .lock = PTHREAD_MUTEX_INITIALIZER};
    bool small = true;
    if (!plan_scan(scan, threads, &small, err)) {
        dv_fail(err, "cannot read %s: %s", plan->table->name, err->text);
        dv_mysql_close_scan((dv_scan *)scan);
        return NULL;
    }
    const dv_type **types = dv_arena_new(&store->arena, const dv_type *, plan->selection_count);
    for (size_t i = 0; i < plan->selection_count; i++)
        types[i] = scan->types[scan->sources[i]];
    *traits = (dv_scan_traits){.types = types,
                               .ranges = (const char *const *)scan->ranges->pdata,
                               .cursors = scan->cursor_count,
                               .ordered = small || scan->cursor_count == 1,
                               .resumable = scan->key_count > 0};
    return (dv_scan *)scan;
}

void dv_mysql_close_scan(dv_scan *base)
{
    mysql_scan *scan = (mysql_scan *)base;
    if (!scan)
        return;
    keep_cursors(scan, 1);
    if (scan->cursor_count > 0)
        dv_mysql_keep_spare(scan->store, &scan->cursors[0].link);
    g_ptr_array_unref(scan->ranges);
    g_free(scan->select);
    g_free(scan);
}

dv_cursor *dv_mysql_open_cursor(dv_scan *base, dv_error *err)
{
    mysql_scan *scan = (mysql_scan *)base;
    mysql_cursor *cursor = NULL;
    pthread_mutex_lock(&scan->lock);
    for (size_t i = 0; !cursor && i < scan->cursor_count; i++)
        if (!scan->cursors[i].taken)
            (cursor = &scan->cursors[i])->taken = true;
    pthread_mutex_unlock(&scan->lock);
    if (cursor)
        cursor->row = g_new(dv_cell, scan->width);
    else
        dv_fail_as(err, DV_INTERNAL, "more MySQL cursors were opened than the scan has");
    return (dv_cursor *)cursor;
}

/* Only closing the connection stops a result that is under way, and its snapshot goes too. */
static void abandon(mysql_cursor *cursor)
{
    if (!cursor->results)
        return;
    mariadb_cancel(cursor->link.db);
    g_clear_pointer(&cursor->results, dv_mysql_free_results);
    dv_mysql_disconnect(&cursor->link);
}

static bool fail_range(mysql_cursor *cursor, dv_error *err)
{
    abandon(cursor);
    return dv_fail_as(err, DV_TRANSIENT, "cannot read %s: %s", cursor->scan->plan->table->name,
                      err->text);
}

bool dv_mysql_seek(dv_cursor *base, const char *range, dv_error *err)
{
    mysql_cursor *cursor = (mysql_cursor *)base;
    const mysql_scan *scan = cursor->scan;
    abandon(cursor);
    if (!cursor->link.db)
        return dv_fail_as(err, DV_TRANSIENT, "the connection that had the snapshot of %s was lost",
                          scan->plan->table->name);
    g_autoptr(GString) sql = g_string_new(scan->select);
    if (scan->key_count > 0 && !dv_mysql_add_range(sql, scan->plan->table, range, err))
        return false;
    if (scan->key_count == 0 && strcmp(range, DV_MYSQL_WHOLE_RANGE) != 0)
        return dv_fail(err, "%s no longer has the key of the range %s", scan->plan->table->name,
                       range);
    g_free(cursor->range);
    cursor->range = g_strdup(range);
    cursor->results = dv_mysql_select(cursor->link.db, sql->str, scan->types, scan->width, err);
    return cursor->results || fail_range(cursor, err);
}

bool dv_mysql_fetch(dv_cursor *base, dv_batch *batch, dv_error *err)
{
    mysql_cursor *cursor = (mysql_cursor *)base;
    const mysql_scan *scan = cursor->scan;
    size_t width = scan->plan->selection_count, rows = 0, bytes = 0;
    dv_batch_shape(batch, width, MAX(BATCH_CELLS / scan->width, 1));
    dv_cell *key = (dv_cell *)dv_buffer_reserve(&cursor->keys,
                                                batch->count * scan->key_count * sizeof(dv_cell));
    for (bool found; cursor->results && rows < batch->count && bytes < BATCH_BYTES; rows++) {
        if (!dv_mysql_next_row(cursor->results, cursor->row, &batch->arena, &found, err))
            return fail_range(cursor, err);
        if (!found) {
            g_clear_pointer(&cursor->results, dv_mysql_free_results);
            break;
        }
        dv_cell *cells = dv_batch_row(batch, rows);
        for (size_t i = 0; i < width; i++) {
            cells[i] = cursor->row[scan->sources[i]];
            bytes += dv_cell_has_bytes(&cells[i]) ? cells[i].size : 0;
        }
        for (size_t i = 0; i < scan->key_count; i++)
            *key++ = cursor->row[scan->sources[width + i]];
    }
    batch->count = rows;
    return true;
}

char *dv_mysql_rest(dv_cursor *base, G_GNUC_UNUSED const dv_batch *batch, size_t row)
{
    const mysql_cursor *cursor = (const mysql_cursor *)base;
    size_t count = cursor->scan->key_count;
    return dv_mysql_range_after(cursor->range, (const dv_cell *)cursor->keys.data + row * count,
                                count);
}

void dv_mysql_close_cursor(dv_cursor *base)
{
    mysql_cursor *cursor = (mysql_cursor *)base;
    if (!cursor)
        return;
    abandon(cursor);
    g_clear_pointer(&cursor->range, g_free);
    g_clear_pointer(&cursor->row, g_free);
    dv_buffer_clear(&cursor->keys);
    pthread_mutex_lock(&cursor->scan->lock);
    cursor->taken = false;
    pthread_mutex_unlock(&cursor->scan->lock);
}
