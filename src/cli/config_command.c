#include "cli/config_command.h"

#include "config/cfg.h"
#include "config/secrets.h"
#include "core/text.h"
#include "job/run/journal.h"

static bool show_as_cfg(const dv_value *tree, GString *out, dv_error *err)
{
    g_autofree char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return dv_fail_errno(err, "cannot write the settings");
    bool written = dv_write_cfg(tree, stream, err);
    fclose(stream);
    if (written) {
        g_string_append(out, text);
        dv_render_origins(out, tree);
    }
    return written;
}

static bool show(dv_layers *layers, const dv_arguments *arguments, const dv_job *job, GString *out,
                 dv_error *err)
{
    const char *format = arguments->format ? arguments->format : arguments->json ? "json" : "hocon";
    if (!dv_layers_are_sound(layers, err))
        return false;
    dv_value *tree = dv_job_tree(layers, job, arguments->all ? DV_EXTENT_ALL : DV_EXTENT_CHANGED);
    if (g_ascii_strcasecmp(format, "libconfig") == 0)
        return show_as_cfg(tree, out, err);
    if (g_ascii_strcasecmp(format, "json") == 0)
        dv_render_json(out, &layers->pool, tree);
    else if (g_ascii_strcasecmp(format, "hocon") == 0)
        dv_render_hocon(out, tree);
    else
        return dv_fail(err, "--format: expected hocon, json or libconfig");
    return true;
}

static void list(const dv_layers *layers, const char *label, const GPtrArray *findings, bool json,
                 GString *out)
{
    if (json)
        g_string_append_printf(out, ", \"%ss\": [", label);
    for (size_t i = 0; i < findings->len; i++) {
        g_autofree char *masked = dv_mask_secrets(layers, findings->pdata[i]);
        g_autofree char *text = dv_printable(dv_slice_of(masked), true);
        if (json)
            dv_render_string(g_string_append(out, i > 0 ? ", " : ""), dv_slice_of(text));
        else
            g_string_append_printf(out, "%s: %s\n", label, text);
    }
    g_string_append(out, json ? "]" : "");
}

static bool check(dv_layers *layers, bool json, GString *out, dv_error *err)
{
    dv_findings *findings = &layers->findings;
    for (size_t i = 0; i < findings->absent_includes->len; i++)
        dv_add_finding(findings->problems, findings->absent_includes->pdata[i]);
    unsigned count = findings->problems->len;
    if (json)
        g_string_append_printf(out, "{\"ok\": %s", count ? "false" : "true");
    list(layers, "error", findings->problems, json, out);
    list(layers, "warning", findings->warnings, json, out);
    list(layers, "stub", findings->stand_ins, json, out);
    g_string_append(out, json ? "}\n" : "");
    return count == 0 || dv_fail(err, "the job has %u problem%s", count, count == 1 ? "" : "s");
}

bool dv_config_command(dv_layers *layers, const dv_arguments *arguments, GString *out,
                       dv_error *err)
{
    const char *action = dv_argument_word(arguments, 1);
    bool checks = g_strcmp0(action, "check") == 0;
    if (!checks && g_strcmp0(action, "show") != 0)
        return dv_fail(err, "expected `davit config show` or `davit config check`");
    g_autoptr(cJSON) run = cJSON_CreateObject();
    dv_job job;
    bool read = dv_read_new_job(layers, NULL, run, &job, err);
    if (!checks)
        return read && show(layers, arguments, &job, out, err);
    if (!read)
        dv_add_finding(layers->findings.problems, err->text);
    return check(layers, arguments->json, out, err);
}
