/* Asking the server whether a transaction committed.
 *
 * A transaction's number means something only in one cluster, on one timeline, and once the log
 * on disk has reached it: after a crash, numbers that it had not reached are given out again. */
#pragma once

#include "store/postgres/writer.h"

bool dv_pg_can_give_receipts(dv_pg *store, bool *can, dv_error *err);
/* For the transaction that is open on `db`, and already has its number. The caller frees it. */
char *dv_pg_make_receipt(dv_pg_writer *writer, PGconn *db, dv_error *err);
bool dv_pg_was_committed(dv_writer *base, const char *receipt, bool *committed, dv_error *err);
