#include "executor/load/replacement.h"

static bool commit(const dv_loading *loading, dv_lane *lane, uint64_t rows, dv_error *err)
{
    if (rows == 0)
        return dv_fail(err, "the input has no rows to replace the old ones with");
    return dv_check_expected_rows(loading->context->settings, rows, err) &&
           loading->checkpoint->driver->commit(lane, NULL, err);
}

bool dv_end_replacement(const dv_loading *loading, dv_lane *lane, bool written, dv_error *err)
{
    const dv_context *context = loading->context;
    uint64_t rows = dv_checkpoint_totals(loading->checkpoint).written;
    context->ledger->pending -= (int64_t)rows;
    if (written && commit(loading, lane, rows, err)) {
        dv_ledger_settle(context->ledger, &(dv_tally){.read = rows, .written = rows});
        return true;
    }
    loading->checkpoint->driver->rollback(lane);
    if (written && err->fault == DV_UNKNOWN)
        return dv_fail(err,
                       "%s; the table has either all of its old rows or all of the new, and "
                       "the same command replaces them again",
                       err->text);
    dv_note(context->notes, DV_INFO, "Nothing was replaced: the table keeps its old rows");
    return !written;
}
