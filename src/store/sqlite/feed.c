#include "store/sqlite/feed.h"

/* Rows were converted on another core, and sorted ones lie all over memory. */
#define ROWS_AHEAD 8
#define CELLS_PER_CACHE_LINE 4

typedef struct feed_table {
    sqlite3_vtab base;
    dv_sqlite_feed *feed;
} feed_table;

typedef struct feed_cursor {
    sqlite3_vtab_cursor base;
    dv_sqlite_feed *feed;
    const dv_cell *cells;
} feed_cursor;

static int connect_table(sqlite3 *db, void *data, G_GNUC_UNUSED int count,
                         G_GNUC_UNUSED const char *const *arguments, sqlite3_vtab **result,
                         G_GNUC_UNUSED char **message)
{
    dv_sqlite_feed *feed = data;
    g_autoptr(GString) sql = g_string_new("CREATE TABLE x (c0");
    for (size_t i = 1; i < feed->shapes->width; i++)
        g_string_append_printf(sql, ", c%zu", i);
    g_string_append_c(sql, ')');
    int status = sqlite3_declare_vtab(db, sql->str);
    if (status != SQLITE_OK)
        return status;
    sqlite3_vtab_config(db, SQLITE_VTAB_DIRECTONLY);
    feed_table *table = g_new0(feed_table, 1);
    table->feed = feed;
    *result = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
    g_free(table);
    return SQLITE_OK;
}

static int choose_index(G_GNUC_UNUSED sqlite3_vtab *table, G_GNUC_UNUSED sqlite3_index_info *info)
{
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **result)
{
    feed_cursor *cursor = g_new0(feed_cursor, 1);
    cursor->feed = ((feed_table *)table)->feed;
    *result = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
    g_free(cursor);
    return SQLITE_OK;
}

static int start(sqlite3_vtab_cursor *base, G_GNUC_UNUSED int index, G_GNUC_UNUSED const char *plan,
                 G_GNUC_UNUSED int count, G_GNUC_UNUSED sqlite3_value **values)
{
    feed_cursor *cursor = (feed_cursor *)base;
    cursor->cells = cursor->feed->at->cells;
    cursor->feed->ended = false;
    return SQLITE_OK;
}

/* GCC drops a call to a function that does nothing but prefetch. */
__attribute__((always_inline)) static inline void prefetch(const dv_row *row, size_t width)
{
    const dv_cell *far = row[ROWS_AHEAD].cells, *near = row[ROWS_AHEAD / 2].cells;
    for (size_t i = 0; i < width; i += CELLS_PER_CACHE_LINE)
        __builtin_prefetch(far + i);
    __builtin_prefetch(far + width - 1);
    for (size_t i = 0; i < width; i++)
        if (near[i].tag == DV_TEXT) {
            __builtin_prefetch(near[i].bytes);
            __builtin_prefetch(near[i].bytes + near[i].size);
        }
}

static int advance(sqlite3_vtab_cursor *base)
{
    feed_cursor *cursor = (feed_cursor *)base;
    dv_sqlite_feed *feed = cursor->feed;
    if (++feed->at == feed->end) {
        feed->ended = true;
        return SQLITE_OK;
    }
    if (feed->end - feed->at > ROWS_AHEAD && feed->shapes->width > 0)
        prefetch(feed->at, feed->shapes->width);
    size_t slot;
    cursor->cells = feed->at->cells;
    feed->ended = !dv_sql_has_shape(feed->shapes, feed->shape, cursor->cells) ||
                  dv_sqlite_check_row(feed->checks, cursor->cells, &slot);
    return SQLITE_OK;
}

static int has_ended(sqlite3_vtab_cursor *cursor)
{
    return ((feed_cursor *)cursor)->feed->ended;
}

static int give_column(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column)
{
    dv_sqlite_result(context, &((feed_cursor *)cursor)->cells[column]);
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid)
{
    *rowid = ((feed_cursor *)cursor)->feed->at->number;
    return SQLITE_OK;
}

bool dv_sqlite_attach_feed(sqlite3 *db, dv_sqlite_feed *feed, dv_error *err)
{
    /* With no xCreate, the module is a table of its own name, and leaves nothing in the file. */
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = choose_index,
        .xDisconnect = disconnect_table,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = start,
        .xNext = advance,
        .xEof = has_ended,
        .xColumn = give_column,
        .xRowid = give_rowid,
    };
    return sqlite3_create_module(db, DV_SQLITE_FEED, &module, feed) == SQLITE_OK ||
           dv_sqlite_fail(db, err);
}

void dv_sqlite_detach_feed(sqlite3 *db)
{
    sqlite3_create_module(db, DV_SQLITE_FEED, NULL, NULL);
}
