#include "job/reading.h"

const dv_table *dv_open_for_reading(const dv_context *context, dv_store **store, dv_error *err)
{
    *store = NULL;
    if (dv_setting_bool(context->settings, "engine.dryRun")) {
        dv_fail(err, "only a load has a dry run; remove -dryRun");
        return NULL;
    }
    if (!dv_setting_is_null(context->settings, "log.checkpoint.file")) {
        dv_fail(err, "only a load takes log.checkpoint.file, since a row's place in a table can "
                     "change. Remove it: an unload goes on by itself from davit's last run, and a "
                     "count starts again");
        return NULL;
    }
    const dv_table *table = NULL;
    *store = dv_open_store(context, DV_ACCESS_READ, err);
    return *store && dv_find_table(context->settings, *store, false, &table, err) ? table : NULL;
}
