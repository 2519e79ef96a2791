#include "executor/unload/losses.h"
#include "job/commands.h"
#include "job/reading.h"

bool dv_count(const dv_context *context, GString *lines, dv_error *err)
{
    dv_store *store = NULL;
    const dv_table *table = dv_open_for_reading(context, &store, err);
    uint64_t total = 0;
    context->ledger->waiting[DV_WAIT_DATABASE]++;
    bool counted = table && store->driver->count(store, table, &total, lines, err);
    context->ledger->waiting[DV_WAIT_DATABASE]--;
    dv_close_store(store);
    if (counted) {
        dv_ledger_settle(context->ledger, &(dv_tally){.read = total, .written = total});
    } else if (table && err->fault == DV_TRANSIENT) {
        dv_log_unreadable_range(context, err);
        err->fault = DV_FATAL;
    }
    return counted;
}
