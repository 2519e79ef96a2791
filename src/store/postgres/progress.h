/* Marks in a table, for job.state = store. */
#pragma once

#include "store/postgres/writer.h"

bool dv_pg_read_progress(dv_writer *base, GPtrArray *marks, dv_error *err);
bool dv_pg_drop_progress(dv_writer *base, dv_error *err);

/* What a lane may find saved: the mark that it last knew, or one whose commit went unanswered. */
typedef struct dv_pg_marks {
    char *known, *unanswered;
} dv_pg_marks;

/* Saves `mark` in the transaction on `db`, and leaves it as `unanswered`. */
bool dv_pg_save_mark(const dv_pg_writer *writer, PGconn *db, size_t lane, dv_pg_marks *marks,
                     const char *mark, dv_error *err);
