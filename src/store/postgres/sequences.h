/* Moving sequences past the values that a load gives their columns. */
#pragma once

#include "store/postgres/writer.h"

/* Fills the writer's `sequences`, and warns of those that it may not move. */
bool dv_pg_find_sequences(dv_pg_writer *writer, dv_error *err);
/* `furthest` has a cell for each sequence, which is unset until a row that is done fills it. */
void dv_pg_watch_sequences(const dv_pg_writer *writer, const dv_write *write, dv_cell *furthest);
/* Before a commit, so that no committed key is ever ahead of its sequence. */
bool dv_pg_move_sequences(dv_pg_writer *writer, PGconn *db, const dv_cell *furthest, dv_error *err);
