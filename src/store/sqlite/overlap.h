/* Whether a copy reads what it writes. */
#pragma once

#include "store/store.h"

bool dv_sqlite_overlap(const dv_ends *ends, bool indirectly, bool *found, dv_error *err);
bool dv_sqlite_check_locks(dv_store *source, dv_store *target, dv_error *err);
