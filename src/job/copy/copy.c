/* The copy command: for each table, a load whose input is that table. */
#include "job/commands.h"
#include "job/copy/ends.h"

static bool check_times(const dv_pairing *pairing, dv_error *err)
{
    const dv_table *table = pairing->table;
    bool has_values = false;
    for (const dv_column *at = table->columns; at < table->columns + table->column_count; at++) {
        has_values |= !dv_table_is_key(table, at);
        if (at->timing == DV_TIMED_IN_PARTS)
            return dv_fail(err,
                           "each part of the column \"%s\" has its own write time and TTL, which a "
                           "copy cannot keep; with schema.writeTimes = wherePossible such columns "
                           "are written as new, with no TTL",
                           at->name);
    }
    return has_values ||
           dv_fail(err, "Cassandra does not tell the write times and TTLs of a table that has only "
                        "a key; with schema.writeTimes = wherePossible its rows are written as "
                        "new, with no TTL");
}

static bool check_settings(const dv_pairing *pairing, dv_error *err)
{
    const dv_settings *settings = pairing->source.settings;
    if (strcmp(dv_setting_text(settings, "job.incremental"), "files") == 0)
        return dv_fail(err, "a copy reads no files; remove job.incremental");
    if (pairing->times == DV_TIMES_DROP)
        return true;
    for (const char *const *path =
             DV_CHOICES("schema.mapping", "schema.queryTimestamp", "schema.queryTtl");
         *path; path++)
        if (dv_setting_given(settings, *path))
            return dv_fail(err,
                           "with %s, write times and TTLs cannot be kept; set "
                           "schema.writeTimes = drop",
                           *path);
    return pairing->times != DV_TIMES_KEEP || check_times(pairing, err);
}

static bool load_table(const dv_pairing *pairing, bool only_checking, dv_error *err)
{
    if (!check_settings(pairing, err))
        return false;
    dv_table_source source;
    bool ok = dv_open_table(&source, &pairing->source, pairing->store, pairing->table,
                            pairing->times, true, err);
    const dv_store_driver *driver = pairing->store->driver;
    const char *narrowing = dv_setting_text(pairing->source.settings, "schema.onNarrowing");
    source.typing.loose = driver->has_loose_types && driver != pairing->target_driver;
    source.typing.checks_values = driver->has_loose_types || strcmp(narrowing, "check") == 0;
    source.needs_times = pairing->times == DV_TIMES_KEEP;
    ok =
        ok && (only_checking ? dv_check_table_load : dv_load_table)(&pairing->target, &source, err);
    dv_table_source_close(&source);
    return ok;
}

static bool check_table(const dv_pairing *pairing, dv_error *err)
{
    return load_table(pairing, true, err);
}

static bool copy_table(const dv_pairing *pairing, dv_error *err)
{
    return load_table(pairing, false, err);
}

bool dv_copy(const dv_context *context, dv_error *err)
{
    return dv_for_each_pairing(context, check_table, copy_table, err);
}
