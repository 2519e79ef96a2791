#include "store/sqlite/cursor.h"

#include "codec/json/bucket.h"
#include "core/bounds.h"
#include "core/text.h"
#include "store/sqlite/catalog.h"
#include "store/sqlite/part.h"
#include "store/sqlite/ranges.h"
#include "store/sqlite/types.h"
#include "store/sqlite/values.h"

#define BATCH_CELLS 16384
#define BATCH_TEXT (512 * DV_KIB)
#define TAKE_ROW "_davit_take"

typedef struct sqlite_cursor {
    const dv_sqlite_reading *reading;
    void *owner;
    sqlite3_stmt *statement;
    /* The statement hands its rows to TAKE_ROW, and returns only when the batch is full. That
     * costs less than a step for each row and a call for each column. */
    bool pushes;
    sqlite3_value **values; /* Of one row, where it does not. */
    dv_rowid_range range;
    bool ended;
    dv_batch *batch;
    size_t count;
    size_t large_bytes; /* Put in the batch's arena. */
    int64_t *rowids;
} sqlite_cursor;

bool dv_sqlite_reading_init(dv_sqlite_reading *reading, const dv_read_plan *plan, dv_arena *arena,
                            dv_error *err)
{
    const dv_table *table = plan->table;
    size_t width = plan->selection_count;
    *reading = (dv_sqlite_reading){
        .plan = plan,
        .types = dv_arena_new(arena, const dv_type *, width),
        .results = dv_arena_new(arena, int, width),
        .rowid = dv_part_is_serial(&plan->part, table)
                     ? NULL
                     : ((const dv_sqlite_table *)table->native)->rowid,
        .batch_rows = MAX(BATCH_CELLS / MAX(width, 1), 64),
    };
    for (size_t i = 0; i < width; i++) {
        const dv_term *term = &plan->selection[i];
        const dv_column *column = NULL;
        /* The results of a query can share a name, so one in its own place comes first. */
        if (term->kind == DV_TERM_COLUMN)
            column = i < table->column_count && strcmp(table->columns[i].name, term->text) == 0
                         ? &table->columns[i]
                         : dv_table_column(table, term->text);
        if (!column && table->query)
            return dv_fail(err, "with schema.query, schema.mapping can name only its results");
        reading->types[i] = column ? column->type : dv_sqlite_type("", false, arena);
        reading->results[i] = table->query ? (int)(column - table->columns) : (int)i;
    }
    return true;
}

static const char *keep_large(sqlite_cursor *cursor, dv_slice bytes)
{
    cursor->large_bytes += bytes.size;
    return dv_arena_copy(&cursor->batch->arena, bytes);
}

/* Texts lie side by side with a NUL after each, so that one pass checks their encoding. */
static const char *keep_text(sqlite_cursor *cursor, dv_slice text)
{
    dv_buffer *bytes = &cursor->batch->bytes;
    if (G_UNLIKELY(bytes->size + text.size >= BATCH_TEXT))
        return keep_large(cursor, text);
    char *copy = memcpy(bytes->data + bytes->size, text.data, text.size + 1);
    bytes->size += text.size + 1;
    return copy;
}

static dv_cell take_value(sqlite_cursor *cursor, sqlite3_value *value, const dv_type *type)
{
    dv_cell cell = dv_sqlite_cell(value);
    if (cell.tag == DV_TEXT) {
        cell.bytes = keep_text(cursor, dv_cell_slice(&cell));
        if (type->kind == DV_KIND_DECIMAL && dv_sqlite_is_numeral(dv_cell_slice(&cell)))
            cell.tag = DV_NUMERAL;
    } else if (cell.tag == DV_BLOB) {
        cell.bytes = keep_large(cursor, dv_cell_slice(&cell));
    } else if (cell.tag == DV_INT && type->kind == DV_KIND_BOOLEAN && (uint64_t)cell.integer <= 1) {
        cell.tag = DV_BOOL;
    }
    return cell;
}

/* The rowid, if any, follows the selection. Returns whether the batch is full. */
static bool take_row(sqlite_cursor *cursor, sqlite3_value **values)
{
    const dv_sqlite_reading *reading = cursor->reading;
    const dv_batch *batch = cursor->batch;
    size_t width = batch->width;
    dv_cell *cells = dv_batch_row(batch, cursor->count);
    for (size_t i = 0; i < width; i++)
        cells[i] = take_value(cursor, values[i], reading->types[i]);
    if (reading->rowid)
        cursor->rowids[cursor->count] = sqlite3_value_int64(values[width]);
    return ++cursor->count == reading->batch_rows ||
           batch->bytes.size + cursor->large_bytes >= BATCH_TEXT;
}

static void take_pushed_row(sqlite3_context *context, G_GNUC_UNUSED int count,
                            sqlite3_value **values)
{
    sqlite3_result_int(context, take_row(sqlite3_user_data(context), values));
}

static bool take_stepped_row(sqlite_cursor *cursor)
{
    const dv_sqlite_reading *reading = cursor->reading;
    size_t width = cursor->batch->width;
    for (size_t i = 0; i < width; i++)
        cursor->values[i] = sqlite3_column_value(cursor->statement, reading->results[i]);
    if (reading->rowid)
        cursor->values[width] = sqlite3_column_value(cursor->statement, (int)width);
    return take_row(cursor, cursor->values);
}

static char *statement_text(const dv_sqlite_reading *reading, bool pushes)
{
    const dv_table *table = reading->plan->table;
    if (table->query && dv_part_is_whole(&reading->plan->part))
        return g_strdup(table->query);
    g_autoptr(GString) terms = g_string_new(table->query ? "*" : NULL);
    if (!table->query)
        dv_sql_add_selection(terms, &dv_sqlite_dialect, reading->plan);
    if (reading->rowid)
        g_string_append_printf(terms, ", %s", reading->rowid);

    GString *sql = g_string_new(NULL);
    g_string_printf(sql, "SELECT %s FROM ", pushes ? "1" : terms->str);
    dv_sql_add_source(sql, &dv_sqlite_dialect, table);
    if (reading->rowid) {
        g_string_append_printf(sql, " NOT INDEXED WHERE %s BETWEEN ?1 AND ?2", reading->rowid);
        /* SQLite tests the terms of a WHERE in any order, so only CASE can guard the taking. */
        bool guarded = pushes && dv_part_filters(&reading->plan->part);
        g_string_append(sql, guarded ? " AND CASE WHEN 1" : "");
        dv_sql_add_conditions(sql, &dv_sqlite_part_style, &reading->plan->part);
        if (pushes)
            g_string_append_printf(
                sql, guarded ? " THEN " TAKE_ROW "(%s) END" : " AND " TAKE_ROW "(%s)", terms->str);
        g_string_append_printf(sql, " ORDER BY %s", reading->rowid);
    } else {
        dv_sql_add_part(sql, &dv_sqlite_part_style, reading->plan);
    }
    return g_string_free(sql, FALSE);
}

dv_cursor *dv_sqlite_new_cursor(sqlite3 *db, const dv_sqlite_reading *reading, void *owner,
                                dv_error *err)
{
    size_t width = reading->plan->selection_count;
    sqlite_cursor *cursor = g_new(sqlite_cursor, 1);
    *cursor = (sqlite_cursor){
        .reading = reading,
        .owner = owner,
        .pushes = reading->rowid && (int)width < sqlite3_limit(db, SQLITE_LIMIT_FUNCTION_ARG, -1),
        .ended = true,
    };
    sqlite3_create_function(db, TAKE_ROW, -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, cursor,
                            take_pushed_row, NULL, NULL);
    dv_sqlite_set_interruptible(db, !reading->rowid);
    g_autofree char *sql = statement_text(reading, cursor->pushes);
    cursor->statement = dv_sqlite_prepare_part(db, sql, &reading->plan->part, err);
    if (!cursor->statement) {
        dv_fail_within(err, "cannot read %s", reading->plan->table->name);
        g_free(cursor);
        return NULL;
    }
    cursor->values = g_new(sqlite3_value *, width + 1);
    cursor->rowids = g_new(int64_t, reading->batch_rows);
    return (dv_cursor *)cursor;
}

sqlite3 *dv_sqlite_free_cursor(dv_cursor *base, void **owner)
{
    sqlite_cursor *cursor = (sqlite_cursor *)base;
    sqlite3 *db = sqlite3_db_handle(cursor->statement);
    if (owner)
        *owner = cursor->owner;
    sqlite3_finalize(cursor->statement);
    g_free((void *)cursor->values);
    g_free(cursor->rowids);
    g_free(cursor);
    return db;
}

bool dv_sqlite_seek(dv_cursor *base, const char *range, dv_error *err)
{
    sqlite_cursor *cursor = (sqlite_cursor *)base;
    sqlite3_reset(cursor->statement);
    if (cursor->reading->rowid) {
        if (!dv_rowid_range_parse(range, &cursor->range, err))
            return false;
        sqlite3_bind_int64(cursor->statement, 1, cursor->range.first);
        sqlite3_bind_int64(cursor->statement, 2, cursor->range.last);
    }
    cursor->ended = false;
    return true;
}

static void reject_row(const sqlite_cursor *cursor, dv_batch *batch, size_t row, size_t term)
{
    dv_problem *problem = dv_arena_new(&batch->arena, dv_problem, 1);
    problem->stage = DV_STAGE_STORE;
    problem->column = cursor->reading->plan->selection[term].text;
    problem->cause = "expected text in UTF-8; to get its bytes, select it with CAST(... AS BLOB) "
                     "in schema.query";
    if (cursor->reading->rowid)
        problem->detail =
            dv_arena_printf(&batch->arena, "rowid %" G_GINT64_FORMAT, cursor->rowids[row]);
    batch->records[row].problem = problem;
    batch->problems++;
}

static void reject_bad_text(const sqlite_cursor *cursor, dv_batch *batch)
{
    if (cursor->large_bytes == 0 && dv_is_utf8(dv_buffer_slice(&batch->bytes)))
        return;
    for (size_t row = 0; row < batch->count; row++) {
        const dv_cell *cells = dv_batch_row(batch, row);
        for (size_t i = 0; i < batch->width && !batch->records[row].problem; i++)
            if (cells[i].tag == DV_TEXT && !dv_is_utf8(dv_cell_slice(&cells[i])))
                reject_row(cursor, batch, row, i);
    }
}

/* Where a bucket is read as whole documents, they are its only term. */
static void read_documents(dv_batch *batch)
{
    dv_buffer scratch = {0};
    for (size_t row = 0; row < batch->count; row++)
        if (!batch->records[row].problem &&
            !dv_read_kept_document(dv_batch_row(batch, row), &batch->arena, &scratch))
            dv_batch_reject(batch, row, DV_STAGE_STORE, DV_BUCKET_DOCUMENT,
                            "expected a document in Extended JSON or BSON; unload it as CSV");
    dv_buffer_clear(&scratch);
}

bool dv_sqlite_fetch(dv_cursor *base, dv_batch *batch, dv_error *err)
{
    sqlite_cursor *cursor = (sqlite_cursor *)base;
    const dv_sqlite_reading *reading = cursor->reading;
    dv_batch_shape(batch, reading->plan->selection_count, cursor->ended ? 0 : reading->batch_rows);
    if (cursor->ended)
        return true;
    dv_buffer_reserve(&batch->bytes, BATCH_TEXT);
    cursor->batch = batch;
    cursor->count = 0;
    cursor->large_bytes = 0;
    do
        cursor->ended = sqlite3_step(cursor->statement) != SQLITE_ROW;
    while (!cursor->ended && !cursor->pushes && !take_stepped_row(cursor));
    batch->count = cursor->count;
    if (cursor->ended && !dv_sqlite_finished(cursor->statement, err))
        return dv_fail_within(err, "cannot read %s", reading->plan->table->name);
    reject_bad_text(cursor, batch);
    if (batch->width == 1 && reading->types[0]->kind == DV_KIND_DOCUMENT)
        read_documents(batch);
    return true;
}

char *dv_sqlite_rest(dv_cursor *base, G_GNUC_UNUSED const dv_batch *batch, size_t row)
{
    const sqlite_cursor *cursor = (const sqlite_cursor *)base;
    int64_t rowid = cursor->rowids[row];
    /* The row may be newer than the witness of a range that an earlier run saved. */
    dv_rowid_range rest = {.last = cursor->range.last, .numbering = cursor->reading->numbering};
    if (rowid < INT64_MAX)
        rest.first = rowid + 1;
    else
        rest = (dv_rowid_range){1, 0, rest.numbering};
    return dv_rowid_range_text(rest);
}
