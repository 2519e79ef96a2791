/* What tells a later run that a step is the same one. */
#include "config/mask.h"
#include "config/view.h"
#include "io/remote/remote.h"
#include "io/url.h"
#include "job/endpoints.h"
#include "job/run/steps.h"

/* Files are the same under keys that were renewed. */
static char *text_without_keys(const dv_setting *setting)
{
    g_autoptr(GString) text = g_string_new(setting->reading.text);
    const char *const *urls =
        *setting->reading.items ? setting->reading.items : DV_CHOICES(setting->reading.text);
    for (; g_str_has_prefix(setting->entry->path, "connector.") && *urls && **urls; urls++) {
        g_autofree char *bare = dv_url_without_keys(*urls);
        g_string_replace(text, *urls, bare, 1);
    }
    return dv_mask_urls(text->str, NULL);
}

static void add_endpoint(const char *const *keys, const dv_setting *setting, void *lines)
{
    (void)keys;
    const char *const *telling =
        DV_CHOICES("url", "urlfile", "keyspace", "table", "query", "sql", "tables", "controlFile",
                   "shard", "contact-points", "secure-connect-bundle");
    if (setting->is_default || !g_strv_contains(telling, setting->entry->key))
        return;
    g_autofree char *text = text_without_keys(setting);
    g_string_append_printf(lines, "%s=%s\n", setting->entry->path, text);
    if (setting->entry->option->type == DV_OPTION_TREE)
        dv_render_value(lines, setting->value, true);
}

static bool has_database_here(const dv_settings *end, bool by_default)
{
    const char *url = NULL;
    const dv_store_driver *driver = dv_choose_store(end, by_default, &url, &(dv_error){0});
    return driver && url && g_strv_contains(driver->schemes, "sqlite") && url[0] != '/' &&
           !strstr(url, ":/");
}

/* A job that can move between machines is not tied to one directory, unless its database is. */
static bool is_movable(const dv_settings *settings)
{
    const char *state = dv_setting_text(settings, "job.state");
    return state && dv_url_is_remote(state) && !has_database_here(settings, true) &&
           !has_database_here(dv_settings_at(settings, "target"), false);
}

char *dv_step_fingerprint(const dv_step *step, bool shaped)
{
    g_autofree char *shape = shaped ? dv_settings_row_shape(step->settings) : NULL;
    g_autofree char *directory = is_movable(step->settings) ? g_strdup("") : g_get_current_dir();
    g_autoptr(GString) lines = g_string_new(shape);
    g_string_append_printf(lines, "%s\n%s\n", step->command, directory);
    dv_visit_settings(step->settings, false, add_endpoint, lines);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, lines->str, -1);
}
