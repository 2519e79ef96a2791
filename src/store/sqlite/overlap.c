#include "store/sqlite/overlap.h"

#include <sys/stat.h>

#include "store/sql/part.h"
#include "store/sql/statement.h"
#include "store/sqlite/connection.h"

typedef struct touched {
    bool by_writing;
    GHashTable *names;
} touched;

static int note_table(void *data, int action, const char *table, G_GNUC_UNUSED const char *column,
                      G_GNUC_UNUSED const char *database, G_GNUC_UNUSED const char *within)
{
    const touched *tables = data;
    if (tables->by_writing ? action == SQLITE_DELETE || action == SQLITE_UPDATE
                           : action == SQLITE_READ)
        g_hash_table_add(tables->names, g_ascii_strdown(table, -1));
    return SQLITE_OK;
}

/* Compiling a statement asks about all that its views, triggers and foreign keys reach. */
static bool find_tables(sqlite3 *db, const char *sql, touched tables, dv_error *err)
{
    sqlite3_set_authorizer(db, note_table, &tables);
    g_autoptr(sqlite3_stmt) statement = dv_sqlite_prepare(db, sql, err);
    sqlite3_set_authorizer(db, NULL, NULL);
    return statement != NULL;
}

static bool is_same_file(const dv_sqlite *a, const dv_sqlite *b)
{
    struct stat one, other;
    return stat(a->path, &one) == 0 && stat(b->path, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

bool dv_sqlite_overlap(const dv_ends *ends, bool indirectly, bool *found, dv_error *err)
{
    const dv_sqlite *from = (dv_sqlite *)ends->source_store, *to = (dv_sqlite *)ends->target_store;
    const dv_table *source = ends->source->table;
    if (!is_same_file(from, to))
        return true;
    *found = !source->query && g_ascii_strcasecmp(source->name, ends->target->name) == 0;
    if (*found || !indirectly)
        return true;

    g_autoptr(GString) select = g_string_new("SELECT * FROM ");
    g_autofree char *deletion = dv_sql_deletion(&dv_sqlite_dialect, ends->target, NULL);
    dv_sql_add_source(select, &dv_sqlite_dialect, source);
    if (ends->source->part.where)
        g_string_append_printf(select, " WHERE %s", ends->source->part.where);
    g_autoptr(GHashTable) read = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) changed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!find_tables(to->db, select->str, (touched){false, read}, err))
        return false;
    /* A deletion that does not compile removes nothing. */
    find_tables(to->db, deletion, (touched){true, changed}, &(dv_error){0});
    GHashTableIter each;
    g_hash_table_iter_init(&each, changed);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);)
        *found |= g_hash_table_contains(read, name);
    return true;
}

bool dv_sqlite_check_locks(dv_store *source, dv_store *target, dv_error *err)
{
    const dv_sqlite *from = (dv_sqlite *)source;
    bool wal = true;
    if (is_same_file(from, (dv_sqlite *)target) && !dv_sqlite_is_in_wal_mode(from->db, &wal, err))
        return false;
    return wal ||
           dv_fail(err,
                   "a copy within %s needs WAL mode, or its reader would lock its writer out; "
                   "run PRAGMA journal_mode = WAL on the file first",
                   from->path);
}
