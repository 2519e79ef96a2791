#include "cli/cli.h"

#include <stdio.h>
#include <unistd.h>

#include "build_config.h"
#include "cli/config_command.h"
#include "cli/flags.h"
#include "cli/help.h"
#include "config/reading.h"
#include "core/bounds.h"
#include "core/text.h"
#include "io/transport.h"
#include "job/registry.h"
#include "job/run/run.h"
#include "job/run/steps.h"

#ifndef DV_CONF_DIR
#define DV_CONF_DIR "/usr/local/etc/davit"
#endif

static void exit_on_fatal_log(const char *domain, GLogLevelFlags level, const char *text,
                              void *data)
{
    (void)domain, (void)level, (void)data;
    if (strstr(text, "failed to allocate"))
        fputs(DV_OUT_OF_MEMORY, stderr);
    else
        fprintf(stderr, "davit: internal error: %s\n", text);
    _exit(DV_EXIT_INTERNAL);
}

/* GLib prints a failed assertion through this, and would then abort. */
static void exit_on_assertion(const char *text)
{
    g_autofree char *line = g_strstrip(g_strdelimit(g_strdup(text), "\n", ' '));
    exit_on_fatal_log(NULL, G_LOG_LEVEL_ERROR, line + strspn(line, "* "), NULL);
}

static void end_cleanly_on_failures(void)
{
    GLogLevelFlags fatal = G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL | G_LOG_FLAG_RECURSION;
    g_log_set_handler(NULL, fatal, exit_on_fatal_log, NULL);
    g_log_set_handler("GLib", fatal, exit_on_fatal_log, NULL);
    g_set_printerr_handler(exit_on_assertion);
}

static bool fetch_include(const char *url, GString *content, dv_error *err)
{
    dv_buffer buffer = {0};
    bool fetched = dv_fetch(NULL, url, DV_MAX_CONFIG_BYTES, &buffer, err);
    if (buffer.size > 0)
        g_string_append_len(content, buffer.data, (gssize)buffer.size);
    dv_buffer_clear(&buffer);
    return fetched;
}

/* The job files are those of -f, after any that follow the command. */
static bool read_layers(dv_layers *layers, const dv_arguments *arguments, size_t first_file,
                        const char *profile, dv_error *err)
{
    const char **directories = dv_arena_new(&layers->pool.arena, const char *, 3);
    const char *own = g_getenv("DAVIT_CONF_DIR");
    directories[0] = own;
    directories[own && *own] = DV_CONF_DIR;
    layers->files.directories = directories;
    layers->files.fetch = arguments->allow_url_includes ? fetch_include : NULL;
    for (size_t i = first_file; i < arguments->words->len; i++)
        if (!dv_layers_add_file(layers, dv_argument_word(arguments, i), err))
            return false;
    for (size_t i = 0; i < arguments->files->len; i++) {
        const char *path = dv_expand_home(&layers->pool, arguments->files->pdata[i], err);
        if (!path || !dv_layers_add_file(layers, path, err))
            return false;
    }
    layers->has_job_file = layers->file_count > 0;
    const char *standing = dv_find_conf_file(&layers->files, "application.conf");
    if (!layers->has_job_file && standing && !dv_layers_add_file(layers, standing, err))
        return false;
    return dv_layers_add_profile(layers, !profile && layers->pool.alias_used ? "dsbulk" : profile,
                                 err);
}

static bool check_command(const char *command, const dv_arguments *arguments, dv_error *err)
{
    static const char *const commands[] = {"load",   "unload", "count",  "copy",   "verify", "run",
                                           "config", "help",   "ingest", "import", "export", NULL};
    if (!g_strv_contains(commands, command)) {
        const char *near = dv_nearest(command, commands, G_N_ELEMENTS(commands) - 1);
        return dv_fail(
            err,
            "expected the command load, unload, count, copy, verify, run, ingest, import, export, "
            "config or help%s%s%s",
            near ? "; did you mean " : "", near ? near : "", near ? "?" : "");
    }
    if (dv_dialect_named(command))
        return dv_fail(err, "%s must be the first argument", command);
    if (strcmp(command, "config") == 0)
        return true;
    if (arguments->stub_env || arguments->all || arguments->format)
        return dv_fail(err, "--stubEnv, --all and --format belong to `davit config`");
    /* The word is not repeated, since it may be part of a password. */
    return strcmp(command, "run") == 0 || arguments->words->len == 1 ||
           dv_fail(err, "an argument belongs to no option; name the data with -url and a job file "
                        "with -f, and quote a value that has blanks or wildcards");
}

static dv_exit print(const GString *text, bool made, const dv_error *failure)
{
    dv_error err;
    if (fputs(text->str, stdout) < 0 || fflush(stdout) != 0) {
        dv_fail_errno(&err, "cannot write to standard output");
        return dv_report_refusal(NULL, NULL, false, &err);
    }
    return made ? DV_EXIT_CLEAN : dv_report_refusal(NULL, NULL, false, failure);
}

static dv_exit dispatch(dv_layers *layers, const dv_arguments *arguments, const char *program)
{
    const char *word = dv_argument_word(arguments, 0);
    g_autofree char *command = g_ascii_strdown(word ? word : "help", -1);
    g_autoptr(GString) out = g_string_new(NULL);
    dv_error err = {0};
    if (arguments->version)
        return print(g_string_append(out, PACKAGE_STRING "\n"), true, &err);
    if (arguments->help || (word && strcmp(command, "help") == 0) ||
        (!word && arguments->files->len == 0 && layers->arguments->items->len == 0))
        return print(out, dv_help(layers, arguments, out, &err), &err);
    g_autofree char *name = g_path_get_basename(program);
    bool configures = strcmp(command, "config") == 0;
    layers->stand_in_for_missing = arguments->stub_env;
    layers->may_prompt = !configures;
    if (!check_command(word ? command : "", arguments, &err) ||
        !read_layers(layers, arguments, configures ? 2 : 1,
                     strcmp(name, "dsbulk") == 0 ? name : NULL, &err))
        return dv_report_refusal(NULL, word ? command : NULL, arguments->json, &err);
    if (configures)
        return print(out, dv_config_command(layers, arguments, out, &err), &err);
    return dv_run_job(layers, strcmp(command, "run") == 0 ? NULL : command, arguments->json, NULL);
}

static dv_layers *new_layers(void)
{
    GPtrArray *sections = dv_all_sections();
    g_ptr_array_insert(sections, 0, (void *)&dv_profile_section);
    g_ptr_array_insert(sections, 1, (void *)&dv_run_section);
    return dv_layers_new(sections);
}

/* What is refused before its settings are sound ends as the profile alone says. */
static dv_exit run_dialect(const dv_dialect *dialect, dv_layers *layers,
                           const dv_arguments *arguments, bool parsed, dv_error *err)
{
    dv_layers *bare = new_layers();
    dv_error unusable;
    const dv_settings *manner = dv_layers_add_profile(bare, dialect->profile, &unusable)
                                    ? dv_layers_settings(bare, &(dv_occasion){0}, &unusable)
                                    : NULL;
    layers->may_prompt = true;
    dv_exit code = parsed && read_layers(layers, arguments, 1, dialect->profile, err)
                       ? dv_run_job(layers, dialect->command, arguments->json, manner)
                       : dv_report_refusal(manner, dialect->command, arguments->json, err);
    dv_layers_free(bare);
    return code;
}

int dv_main(char **argv)
{
    end_cleanly_on_failures();
    dv_layers *layers = new_layers();
    dv_arguments arguments;
    dv_error err;
    const dv_dialect *dialect = dv_dialect_named(argv[1]);
    bool parsed = dialect ? dv_parse_flags(dialect, layers, argv + 2, &arguments, &err)
                          : dv_parse_arguments(layers, argv + 1, &arguments, &err);
    dv_exit code;
    if (dialect && !arguments.help && !arguments.version)
        code = run_dialect(dialect, layers, &arguments, parsed, &err);
    else if (parsed || arguments.help || dialect)
        code = dispatch(layers, &arguments, argv[0]);
    else
        code = dv_report_refusal(NULL, NULL, arguments.json, &err);
    dv_arguments_clear(&arguments);
    dv_layers_free(layers);
    return (int)code;
}
