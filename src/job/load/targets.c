#include "job/load/targets.h"

#include "job/commands.h"
#include "job/endpoints.h"
#include "job/load/control.h"
#include "job/load/writing.h"

/* Each has connections and threads of its own. */
enum {
    MOST_TABLES = 64
};

static bool check_job(const dv_settings *settings, const char *setting, dv_error *err)
{
    bool controlled = !dv_setting_is_null(settings, "schema.controlFile");
    const char *const rivals[] = {"schema.table", "schema.query", "log.checkpoint.file",
                                  controlled ? "schema.tables" : NULL, "schema.mapping"};
    for (size_t i = 0; i < G_N_ELEMENTS(rivals) && rivals[i]; i++)
        if (!dv_setting_is_null(settings, rivals[i]))
            return dv_fail(err, "%s and %s are both set; give one", setting, rivals[i]);
    return dv_incrementality_of(settings) != DV_BY_FILES ||
           dv_fail(err, "job.incremental = files needs one table; in place of %s, use job.steps",
                   setting);
}

static bool list_settings(const dv_context *job, GPtrArray *tables, dv_error *err)
{
    const dv_settings *settings = job->settings;
    bool controlled = !dv_setting_is_null(settings, "schema.controlFile");
    const char *setting = controlled ? "schema.controlFile" : "schema.tables", *url;
    const dv_store_driver *driver = dv_choose_store(settings, job->bare_command_line, &url, err);
    if (!driver || !check_job(settings, setting, err))
        return false;
    /* A table's keyspace must not choose another database than the job's. */
    if (url)
        settings = dv_settings_with(settings, "store.url", url);
    const dv_settings *const *each = NULL;
    if (controlled ? !dv_read_control_file(settings, driver, tables, err)
                   : !(each = dv_settings_for_each(settings, setting, "schema", err)))
        return false;
    while (each && *each)
        g_ptr_array_add(tables, (void *)*each++);
    return tables->len <= MOST_TABLES ||
           dv_fail(err, "%s has more tables than the limit of %d", setting, MOST_TABLES);
}

static bool check_table(const dv_settings *settings, dv_error *err)
{
    const char *name = dv_setting_text(settings, "schema.table");
    if (!name || !*name || !dv_setting_is_null(settings, "schema.query") ||
        !dv_setting_is_null(settings, "schema.tables") ||
        !dv_setting_is_null(settings, "schema.controlFile"))
        return dv_fail(err, "each entry of schema.tables names one table, as in { table = users }");
    return !dv_replaces_rows(settings) ||
           dv_fail(err, "schema.replace is one transaction on one table; with several, "
                        "schema.truncate empties them before the load instead");
}

static void pass_note(dv_notes *notes, dv_level level, const char *text)
{
    const dv_target *target = (dv_target *)notes;
    dv_note(target->job_notes, level, "Table %s: %s", target->name, text);
}

/* bad.csv becomes NAME.bad.csv. */
static const dv_settings *with_own_rejects(const dv_settings *settings, const char *label)
{
    const char *path = dv_setting_text(settings, "log.rejects.file");
    if (!path)
        return settings;
    const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path;
    g_autofree char *own = g_strdup_printf("%.*s%s.%s", (int)(base - path), path, label, base);
    return dv_settings_with(settings, "log.rejects.file", own);
}

static void make_target(dv_target *target, const dv_context *job, const dv_settings *settings,
                        dv_arena *arena)
{
    const char *keyspace = dv_setting_text(settings, "schema.keyspace");
    const char *name = dv_setting_text(settings, "schema.table");
    name = keyspace ? dv_arena_printf(arena, "%s.%s", keyspace, name) : name;
    g_autofree char *label = g_uri_escape_string(name, "$", true);
    *target = (dv_target){{pass_note}, job->notes, name, *job, {0}};
    target->context.settings = with_own_rejects(settings, label);
    target->context.notes = &target->notes;
    target->context.outcome = &target->outcome;
    target->context.log_directory =
        dv_arena_printf(arena, "%s/table-%s", job->log_directory, label);
}

dv_target *dv_list_targets(const dv_context *job, dv_arena *arena, size_t *count, dv_error *err)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    if (!list_settings(job, tables, err))
        return NULL;
    dv_target *targets = dv_arena_new(arena, dv_target, tables->len);
    for (size_t i = 0; i < tables->len; i++) {
        if (!check_table(tables->pdata[i], err))
            return NULL;
        make_target(&targets[i], job, tables->pdata[i], arena);
        if (!g_hash_table_add(names, (char *)targets[i].name)) {
            dv_fail(err, "the table %s is listed twice", targets[i].name);
            return NULL;
        }
    }
    *count = tables->len;
    return targets;
}
