#include "store/postgres/scan.h"

#include "core/bounds.h"
#include "store/postgres/catalog.h"
#include "store/postgres/decode.h"
#include "store/postgres/part.h"
#include "store/postgres/ranges.h"

#define BATCH_BYTES (128 * DV_KIB)
#define ROW_ROOM (16 * DV_KIB)
#define COPY_HEADER_BYTES 19
#define WIDE_ROW 48
#define SERVER_FIELD_BYTES (4 * DV_KIB) /* With the slack of blocks that double. */
#define BEGIN "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"

typedef struct pg_scan {
    dv_pg *store;
    const dv_table *table;
    const dv_type **types;
    size_t width;
    char *trial;     /* Has the results that `types` describes. */
    GString *select; /* Lacks a range's condition, and what closes its subquery. */
    GString *part;   /* What follows that condition. */
    GString *join;   /* Starts a cursor's transaction. */
    dv_pg_ranges ranges;
} pg_scan;

typedef struct pg_cursor {
    const pg_scan *scan;
    PGconn *db;
    char *range;
    bool copying, at_start, warned;
} pg_cursor;

void dv_pg_add_readable(GString *sql, const dv_type *type, size_t index)
{
    const dv_type *item = type;
    while (item->code == DV_PG_ARRAY)
        item = item->parts[0];
    if (item->code != DV_PG_OTHER)
        g_string_append_printf(sql, DV_PG_RESULT, index);
    else if (item != type)
        g_string_append_printf(sql, DV_PG_RESULT "::text[]", index);
    else /* A cast to text is not always the type's own text form. */
        g_string_append_printf(
            sql, "CASE WHEN num_nulls(" DV_PG_RESULT ") = 0 THEN concat(" DV_PG_RESULT ") END",
            index, index);
}

static bool build_select(pg_scan *scan, const dv_read_plan *plan, dv_error *err)
{
    g_autoptr(GString) inner = g_string_new("SELECT ");
    for (size_t i = 0; i < plan->selection_count; i++) {
        g_string_append(inner, i > 0 ? ", " : "");
        dv_sql_add_term(inner, &dv_pg_dialect, &plan->selection[i], NULL);
        g_string_append_printf(inner, " AS " DV_PG_RESULT, i);
    }
    g_string_append(inner, " FROM ");
    dv_pg_add_source(inner, plan->table);
    dv_sql_add_conditions(scan->part, &dv_pg_part_style, &plan->part);
    dv_sql_add_order(scan->part, &dv_pg_part_style, plan);
    scan->trial = g_strconcat(inner->str, " WHERE true", scan->part->str, NULL);
    const dv_column *results = dv_pg_result_columns(scan->store, scan->trial, &scan->width, err);
    if (!results)
        return false;
    scan->types = g_new(const dv_type *, scan->width);
    for (size_t i = 0; i < scan->width; i++) {
        const dv_term *term = &plan->selection[i];
        const dv_column *column =
            term->kind == DV_TERM_COLUMN ? dv_table_column(plan->table, term->text) : NULL;
        scan->types[i] = column ? column->type : results[i].type;
        g_string_append(scan->select, i > 0 ? ", " : "SELECT ");
        dv_pg_add_readable(scan->select, scan->types[i], i);
    }
    g_string_append_printf(scan->select, " FROM (%s", inner->str);
    return true;
}

/* The store's connection keeps the snapshot, and a lock so that no page moves. A cursor that
 * queued behind a statement that waits for that lock would wait for ever. */
static bool share_snapshot(pg_scan *scan, const char *table, dv_error *err)
{
    g_autofree char *lock = g_strdup_printf("LOCK TABLE %s IN ACCESS SHARE MODE", table);
    g_autofree char *sql = g_strdup_printf(BEGIN "%s; SELECT pg_export_snapshot()", lock);
    g_autoptr(PGresult) snapshot = dv_pg_run(scan->store->db, sql, err);
    if (!snapshot)
        return false;
    g_string_append(scan->join, "SET TRANSACTION SNAPSHOT ");
    dv_sql_add_string(scan->join, dv_slice_of(PQgetvalue(snapshot, 0, 0)));
    g_string_append_printf(scan->join, "; SET enable_seqscan = off; %s NOWAIT", lock);
    return true;
}

/* The server takes 1 KiB for each field that it sends in binary, and frees it after each row. Past
 * 128 KiB, glibc gives that back to the kernel every time, at five times the cost of the row, until
 * it has once freed a larger block. */
static void spare_server_heap(pg_scan *scan)
{
    if (scan->width > WIDE_ROW)
        g_string_append_printf(scan->join, "; SELECT length(repeat('12345678', %zu))",
                               scan->width * SERVER_FIELD_BYTES / 8);
}

static bool plan_ranges(pg_scan *scan, const dv_read_plan *plan, dv_error *err)
{
    if (!dv_pg_plan_ranges(scan->store->db, plan, &scan->ranges, err))
        return false;
    dv_pg_add_range_order(scan->part, &scan->ranges, plan->table);
    const dv_pg_table *table = plan->table->native;
    if (scan->ranges.all->pdata[1])
        return share_snapshot(scan, table->sql, err);
    /* A table that was rewritten looks empty to an older snapshot, so the one statement takes its
     * own, once the lock is held. */
    if (!plan->table->query)
        g_string_append(scan->join, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED");
    return true;
}

dv_scan *dv_pg_open_scan(dv_store *base, const dv_read_plan *plan, G_GNUC_UNUSED size_t threads,
                         dv_scan_traits *traits, dv_error *err)
{
    pg_scan *scan = g_new(pg_scan, 1);
    *scan = (pg_scan){.store = (dv_pg *)base,
                      .table = plan->table,
                      .select = g_string_new(NULL),
                      .part = g_string_new(NULL),
                      .join = g_string_new(BEGIN)};
    /* A copy that resumes needs the same order again. */
    if (!plan->table->query)
        g_string_append(scan->join, "SET synchronize_seqscans = off; "
                                    "SET max_parallel_workers_per_gather = 0;");
    if (!build_select(scan, plan, err) || !plan_ranges(scan, plan, err)) {
        dv_fail_within(err, "cannot read %s", plan->table->name);
        dv_pg_close_scan((dv_scan *)scan);
        return NULL;
    }
    spare_server_heap(scan);
    *traits = (dv_scan_traits){.types = scan->types,
                               .ranges = (const char *const *)scan->ranges.all->pdata,
                               .cursors = scan->store->max_connections,
                               .ordered = scan->ranges.small,
                               .resumable = scan->ranges.key_terms != NULL};
    return (dv_scan *)scan;
}

void dv_pg_close_scan(dv_scan *base)
{
    pg_scan *scan = (pg_scan *)base;
    dv_pg_roll_back(&scan->store->db);
    g_string_free(scan->select, TRUE);
    g_string_free(scan->part, TRUE);
    g_string_free(scan->join, TRUE);
    dv_pg_clear_ranges(&scan->ranges);
    g_free(scan->trial);
    g_free(scan->types);
    g_free(scan);
}

/* A connection that is lost comes back to the same snapshot, for the ranges that are left. */
static bool join_scan(pg_cursor *cursor, dv_error *err)
{
    const pg_scan *scan = cursor->scan;
    if (PQtransactionStatus(cursor->db) == PQTRANS_INTRANS)
        return true;
    g_clear_pointer(&cursor->db, PQfinish);
    return (dv_pg_connect(scan->store, &cursor->db, err) &&
            dv_pg_do(cursor->db, scan->join->str, err) &&
            dv_pg_check_types(cursor->db, scan->trial, scan->types, err)) ||
           dv_fail_within(err, "cannot read %s", scan->table->name);
}

dv_cursor *dv_pg_open_cursor(dv_scan *base, dv_error *err)
{
    pg_cursor *cursor = g_new0(pg_cursor, 1);
    cursor->scan = (pg_scan *)base;
    if (join_scan(cursor, err))
        return (dv_cursor *)cursor;
    dv_pg_close_cursor((dv_cursor *)cursor);
    return NULL;
}

bool dv_pg_seek(dv_cursor *base, const char *range, dv_error *err)
{
    pg_cursor *cursor = (pg_cursor *)base;
    g_autofree char *sql =
        g_strdup_printf("COPY (%s WHERE %s%s) AS s) TO STDOUT (FORMAT binary)",
                        cursor->scan->select->str, range, cursor->scan->part->str);
    g_free(cursor->range);
    cursor->range = g_strdup(range);
    if (!join_scan(cursor, err))
        return false;
    cursor->copying = cursor->at_start = dv_pg_do(cursor->db, sql, err);
    return cursor->copying || dv_fail_within(err, "cannot read %s", cursor->scan->table->name);
}

static bool end_copy(pg_cursor *cursor, dv_error *err)
{
    g_autoptr(PGresult) result = dv_pg_last(cursor->db);
    cursor->copying = false;
    return PQresultStatus(result) == PGRES_COMMAND_OK || dv_pg_fail(cursor->db, result, err);
}

/* Each message is a row, but for the trailer; the first has the header too. Unlike PQgetCopyData,
 * PQgetlineAsync allocates nothing. It fills all the room that it has if a message may go on. */
static bool receive(pg_cursor *cursor, dv_buffer *bytes, size_t *most_rows, dv_error *err)
{
    for (bool whole = true; !whole || bytes->size < BATCH_BYTES;) {
        int size = PQgetlineAsync(cursor->db, dv_buffer_reserve(bytes, ROW_ROOM), ROW_ROOM);
        if (size < 0)
            return end_copy(cursor, err);
        if (size == 0 && !dv_pg_wait(cursor->db))
            return dv_pg_fail(cursor->db, NULL, err);
        if (size > 0) {
            bytes->size += (size_t)size;
            whole = size < (int)ROW_ROOM;
            ++*most_rows;
        }
    }
    return true;
}

static bool decode(pg_cursor *cursor, dv_batch *batch, size_t most_rows, dv_error *err)
{
    const pg_scan *scan = cursor->scan;
    dv_pg_decoder decoder = {.types = scan->types, .width = scan->width, .arena = &batch->arena};
    dv_slice rest = dv_buffer_slice(&batch->bytes);
    if (cursor->at_start)
        rest = dv_slice_from(rest, MIN(rest.size, COPY_HEADER_BYTES));
    cursor->at_start = false;
    dv_batch_shape(batch, scan->width, most_rows);
    size_t count = 0;
    while (count < most_rows && dv_pg_read_tuple(&decoder, &rest, dv_batch_row(batch, count)))
        count++;
    batch->count = count;
    if (decoder.saw_odd_bounds && !cursor->warned)
        dv_note(scan->store->notes, DV_WARNING,
                "an array that does not count from 1 is written without its bounds; to keep "
                "them, cast it to text in schema.query");
    cursor->warned |= decoder.saw_odd_bounds;
    return rest.size == 0 || dv_slice_is(rest, "\377\377") ||
           dv_fail(err, "the server sent a row that does not fit the table's columns");
}

bool dv_pg_fetch(dv_cursor *base, dv_batch *batch, dv_error *err)
{
    pg_cursor *cursor = (pg_cursor *)base;
    /* An empty batch ends the range, so the trailer alone must not make one. */
    while (cursor->copying && batch->count == 0) {
        size_t most_rows = 0;
        batch->bytes.size = 0;
        if (!receive(cursor, &batch->bytes, &most_rows, err) ||
            !decode(cursor, batch, most_rows, err))
            return dv_fail_within(err, "cannot read %s", cursor->scan->table->name);
    }
    return true;
}

char *dv_pg_rest(dv_cursor *base, const dv_batch *batch, size_t row)
{
    const pg_cursor *cursor = (pg_cursor *)base;
    return dv_pg_range_after(&cursor->scan->ranges, cursor->scan->table, cursor->range,
                             dv_batch_row(batch, row));
}

void dv_pg_close_cursor(dv_cursor *base)
{
    pg_cursor *cursor = (pg_cursor *)base;
    PQfinish(cursor->db);
    g_free(cursor->range);
    g_free(cursor);
}
