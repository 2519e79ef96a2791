/* Each lane's mark, kept in the transaction that holds its rows. */
#pragma once

#include "store/mysql/writer.h"

/* What a lane knows of its own. Zeroed is none. */
typedef struct dv_mysql_mark {
    size_t lane;
    char *saved;
    char *doubted; /* That of a commit whose reply was lost. */
} dv_mysql_mark;

/* Sets the writer's job where marks can be kept. */
bool dv_mysql_open_progress(dv_mysql_writer *writer, const char *job, dv_error *err);
/* Leaves no empty table behind. */
void dv_mysql_close_progress(dv_mysql_writer *writer);
bool dv_mysql_read_progress(dv_writer *base, GPtrArray *marks, dv_error *err);
bool dv_mysql_drop_progress(dv_writer *base, dv_error *err);

/* Makes the table if need be, which would end a transaction. */
bool dv_mysql_make_progress(const dv_mysql_writer *writer, MYSQL *db, dv_error *err);
/* Writes the mark in the open transaction, and keeps readers waiting until that ends. */
bool dv_mysql_move_mark(const dv_mysql_writer *writer, MYSQL *db, dv_mysql_mark *own,
                        const char *mark, dv_error *err);
