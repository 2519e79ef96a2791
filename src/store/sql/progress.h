/* The table in which each lane saves its mark, in the transaction that holds its rows. */
#pragma once

#include "store/sql/text.h"

#define DV_SQL_PROGRESS_TABLE "_davit_progress"

#define DV_SQL_CREATE_PROGRESS                                                               \
    "CREATE TABLE IF NOT EXISTS " DV_SQL_PROGRESS_TABLE " (job VARCHAR(255) NOT NULL, lane " \
    "INTEGER NOT NULL, mark TEXT NOT NULL, PRIMARY KEY (job, lane))"
#define DV_SQL_COUNT_PROGRESS "SELECT count(*) FROM " DV_SQL_PROGRESS_TABLE
#define DV_SQL_DROP_PROGRESS "DROP TABLE " DV_SQL_PROGRESS_TABLE

/* The caller frees these statements. */

/* Gives each lane's mark and number. */
char *dv_sql_read_marks(const char *job);
/* Changes exactly one row, unless the saved mark is no longer `previous`. NULL is none. */
char *dv_sql_move_mark(const char *job, size_t lane, const char *previous, const char *mark);
char *dv_sql_delete_marks(const char *job);
