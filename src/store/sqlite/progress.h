/* The job's mark, kept in the transaction that holds its rows. */
#pragma once

#include "store/sqlite/writer.h"

/* Sets the writer's `mark`. */
bool dv_sqlite_read_mark(dv_sqlite_writer *writer, dv_error *err);
bool dv_sqlite_read_progress(dv_writer *base, GPtrArray *marks, dv_error *err);
bool dv_sqlite_drop_progress(dv_writer *base, dv_error *err);
/* Commits the open transaction with the mark, which may be NULL. */
bool dv_sqlite_commit_with(dv_sqlite_writer *writer, const char *mark, dv_error *err);
