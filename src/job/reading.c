#include "job/reading.h"

const dv_table *dv_open_for_reading(const dv_context *context, dv_store **store, dv_error *err)
{
    *store = NULL;
    if (dv_setting_bool(context->settings, "engine.dryRun")) {
        dv_fail(err, "only a load has a dry run; remove -dryRun");
        return NULL;
    }
    const dv_table *table = NULL;
    *store = dv_open_store(context, DV_ACCESS_READ, err);
    return *store && dv_find_table(context->settings, *store, false, &table, err) ? table : NULL;
}
