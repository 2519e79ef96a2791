#include "store/store.h"

static dv_stage stage_of(dv_outcome outcome)
{
    if (outcome == DV_ROW_NOT_APPLIED)
        return DV_STAGE_CONDITION;
    return outcome == DV_ROW_UNKNOWN ? DV_STAGE_IN_DOUBT : DV_STAGE_STORE;
}

void dv_write_mark(dv_write *write, size_t row, dv_outcome outcome, const char *cause,
                   const char *detail)
{
    /* Neighbours mostly fail together, and share one copy of the reason. */
    const dv_problem *problem = row > 0 ? write->rows[row - 1].problem : NULL;
    if (!problem || problem->stage != stage_of(outcome) || strcmp(problem->cause, cause) != 0 ||
        g_strcmp0(problem->detail, detail) != 0) {
        dv_problem *copy = dv_arena_new(write->arena, dv_problem, 1);
        copy->stage = stage_of(outcome);
        copy->cause = dv_arena_copy(write->arena, dv_slice_of(cause));
        copy->detail = detail ? dv_arena_copy(write->arena, dv_slice_of(detail)) : NULL;
        problem = copy;
    }
    write->rows[row].outcome = outcome;
    write->rows[row].problem = problem;
}

bool dv_fail_retyped(const dv_type *old, dv_error *err)
{
    return dv_fail(
        err,
        "a column of type %s has been given another since the run began; run the command again",
        old->name);
}
