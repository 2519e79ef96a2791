/* Decides how a plan can be written. */
#pragma once

#include "store/sql/statement.h"
#include "store/sqlite/catalog.h"

typedef struct dv_sqlite_writer {
    dv_sqlite *store;
    const dv_write_plan *plan;
    const dv_sqlite_table *table;
    bool in_bulk;     /* One statement can take many rows, and stop cleanly at a bad one. */
    bool undoes_rows; /* A refused row may leave effects, so each has a savepoint. */
    bool defers_keys; /* A row can break a foreign key with no error until the commit. */
    size_t cache;     /* In bytes. */
    size_t *key;
    char *job;
    char *mark; /* As last read or saved. NULL for none. */
} dv_sqlite_writer;

dv_writer *dv_sqlite_open_writer(dv_store *base, dv_write_plan *plan, const char *job,
                                 size_t memory, dv_write_traits *traits, dv_error *err);
void dv_sqlite_close_writer(dv_writer *base);

/* The statement for one row of parameters, or with `fed` for the rows of the feed. */
sqlite3_stmt *dv_sqlite_prepare_write(const dv_sqlite_writer *writer, dv_write_mode mode,
                                      const bool *unset, bool fed, dv_error *err);

/* `condition` is the user's SQL, or NULL for all rows. */
bool dv_sqlite_delete_rows(dv_sqlite *store, const dv_table *table, const char *condition,
                           dv_error *err);
