#include "cli/cli.h"

#include <stdio.h>

#include "cli/arguments.h"
#include "core/stop.h"
#include "job/commands.h"
#include "job/registry.h"
#include "report/report.h"

static int run(dv_layers *layers, const dv_arguments *arguments, const char *command)
{
    dv_error err = {0};
    bool loaded = true;
    for (size_t i = 0; loaded && i < arguments->files->len; i++)
        loaded = dv_layers_add_file(layers, arguments->files->pdata[i], &err);
    loaded =
        loaded && dv_layers_add_profile(layers, layers->pool.alias_used ? "dsbulk" : NULL, &err);
    const dv_settings *settings =
        loaded ? dv_layers_settings(layers, &(dv_occasion){0}, &err) : NULL;
    dv_stop_on_signals();
    dv_report *report = settings && dv_layers_are_sound(layers, &err)
                            ? dv_report_open(settings, command, arguments->json, &err)
                            : NULL;
    if (!report)
        return dv_report_refusal(command, arguments->json, &err);
    dv_context context = {.settings = settings,
                          .notes = dv_report_notes(report),
                          .ledger = dv_report_ledger(report),
                          .log_directory = dv_report_directory(report),
                          .bare_command_line = arguments->files->len == 0};
    g_autoptr(GString) lines = g_string_new(NULL);
    bool done = strcmp(command, "load") == 0     ? dv_load(&context, &err)
                : strcmp(command, "unload") == 0 ? dv_unload(&context, &err)
                                                 : dv_count(&context, lines, &err);
    if (!arguments->json)
        fputs(lines->str, stdout);
    return dv_report_close(report, done ? NULL : &err);
}

int dv_main(char **argv)
{
    GPtrArray *sections = dv_all_sections();
    g_ptr_array_add(sections, (void *)&dv_profile_section);
    dv_layers *layers = dv_layers_new(sections);
    dv_arguments arguments;
    dv_error err;
    bool parsed = dv_parse_arguments(layers, argv + 1, &arguments, &err);
    const char *command = dv_argument_word(&arguments, 0);
    if (parsed && (!command || !g_strv_contains(DV_CHOICES("load", "unload", "count"), command)))
        parsed = dv_fail(&err, "expected the command load, unload or count");
    int code = parsed ? run(layers, &arguments, command)
                      : (int)dv_report_refusal(command, arguments.json, &err);
    dv_arguments_clear(&arguments);
    dv_layers_free(layers);
    return code;
}
