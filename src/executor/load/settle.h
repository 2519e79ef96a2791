/* Making a turn last: its rejects, its commit, its mark, and then the ledger. */
#pragma once

#include "executor/load/turn.h"

/* Rejects are made durable first; a later run takes out those that no mark covers. */
bool dv_turn_settle(dv_turn *t, bool committing, dv_error *err);
/* Where nothing else would show it, says before writing which records may get written. */
bool dv_turn_announce(dv_turn *t, dv_error *err);
