/* The lines of log.results for a turn's records. */
#pragma once

#include "executor/load/turn.h"

/* Whether log.results wants any of them. */
bool dv_turn_has_results(const dv_turn *t);
/* Adds their lines to the reject files. */
bool dv_turn_add_results(const dv_turn *t, dv_error *err);
