#include "cli/help.h"

#include "cli/flags.h"
#include "config/reading.h"
#include "config/render.h"

#define WIDTH 96

const dv_usage dv_command_usage[] = {
    {"load [OPTIONS]", "Loads files into a table. Run again, it goes on where it stopped."},
    {"unload [OPTIONS]", "Writes a table or a query's rows to files."},
    {"count [OPTIONS]", "Counts the rows of a table."},
    {"copy [OPTIONS]", "Copies tables to the database in --target.store.url."},
    {"verify [OPTIONS]", "Compares files with a table, or tables with those of the target."},
    {"run JOB.conf [OPTIONS]", "Does what the job file says: job.command, or job.steps."},
    {"config show [OPTIONS]", "Prints the resolved settings, with the origin of each."},
    {"config check [OPTIONS]", "Lists every problem of a job, with no database."},
    {"help [SECTION]", "Describes a section of the settings, or one setting."},
    {0},
};

const dv_usage dv_switch_usage[] = {
    {"-f FILE", "Reads a job file. A later one overrides an earlier one."},
    {"--SECTION.NAME VALUE", "Overrides any setting; so does --SECTION.NAME=VALUE."},
    {"--json", "Prints the summary as one JSON object on standard output."},
    {"--allowUrlIncludes true", "Lets job files include URLs."},
    {"--format FORMAT", "For config show: hocon, json or libconfig."},
    {"--all true", "For config show: also the settings that are at their defaults."},
    {"--stubEnv true", "For config: stands in for unset variables and secret files."},
    {"--help", "Prints this summary."},
    {"--version", "Prints the version."},
    {0},
};

static const char *keep(dv_layers *layers, char *text)
{
    const char *copy = dv_arena_copy(&layers->pool.arena, dv_slice_of(text));
    g_free(text);
    return copy;
}

static dv_described describe(dv_layers *layers, const dv_section *section, const dv_option *option)
{
    GString *fallback = g_string_new(NULL);
    dv_render_value(fallback, dv_option_default(&layers->pool, option), true);
    const char *dot = *section->prefix ? "." : "";
    return (dv_described){.path =
                              keep(layers, g_strconcat(section->prefix, dot, option->name, NULL)),
                          .option = option,
                          .fallback = keep(layers, g_string_free(fallback, false)),
                          .expects = keep(layers, dv_option_expects(option))};
}

GArray *dv_describe_options(dv_layers *layers)
{
    GArray *all = g_array_new(false, false, sizeof(dv_described));
    const char *heading = NULL;
    for (size_t i = 0; i < layers->catalog->sections->len; i++) {
        const dv_section *section = layers->catalog->sections->pdata[i];
        for (const dv_option *option = section->options; option && option->name; option++) {
            dv_described described = describe(layers, section, option);
            if (section->title && g_strcmp0(section->title, heading) != 0)
                described.heading = heading = section->title;
            g_array_append_val(all, described);
        }
    }
    return all;
}

void dv_append_wrapped(GString *out, const char *margin, const char *text)
{
    size_t room = WIDTH - strlen(margin);
    while (*text) {
        size_t size = strlen(text);
        const char *blank = size > room ? memrchr(text, ' ', room) : NULL;
        size = blank ? (size_t)(blank - text) : size;
        g_string_append_printf(out, "%s%.*s\n", margin, (int)size, text);
        text += size + (blank != NULL);
    }
}

static void write_overview(dv_layers *layers, GString *out)
{
    g_string_append(out, "davit loads files into databases and unloads them again.\n\nCommands:\n");
    for (const dv_usage *usage = dv_command_usage; usage->form; usage++)
        g_string_append_printf(out, "  %-24s %s\n", usage->form, usage->help);
    g_string_append(out, "\nOther tools' command lines, for `davit help NAME`:\n");
    for (const dv_dialect *const *dialect = dv_dialects; *dialect; dialect++)
        g_string_append_printf(out, "  %-8s %s\n", (*dialect)->name, (*dialect)->help);
    g_string_append(out, "\nOptions:\n");
    for (const dv_usage *usage = dv_switch_usage; usage->form; usage++)
        g_string_append_printf(out, "  %-24s %s\n", usage->form, usage->help);
    g_string_append(out, "\nShortcuts:\n");
    g_autoptr(GArray) all = dv_describe_options(layers);
    for (size_t i = 0; i < all->len; i++) {
        const dv_described *d = &g_array_index(all, dv_described, i);
        if (d->option->shortcut)
            g_string_append_printf(out, "  -%-23s %s\n", d->option->shortcut, d->path);
    }
    g_autoptr(GString) sections = g_string_new(NULL);
    const GPtrArray *children = layers->catalog->root->children;
    for (size_t i = 0; i < children->len; i++)
        g_string_append_printf(sections, "%s%s", i ? ", " : "",
                               ((const dv_declared *)children->pdata[i])->key);
    g_string_append(out, "\nSections, for `davit help SECTION`:\n");
    dv_append_wrapped(out, "  ", sections->str);
    g_string_append(out, "\nExamples:\n"
                         "  davit load -url events.csv.gz -t events\n"
                         "  davit unload -db sqlite:app.db -t events -url out/ -c json\n"
                         "  davit run job.conf -f prod.conf --executor.maxPerSecond 5000\n");
}

static void write_flags(const dv_dialect *dialect, GString *out)
{
    g_string_append_printf(out, "davit %s %s [FLAGS]\n\n%s\n\n", dialect->name, dialect->operands,
                           dialect->help);
    for (const dv_flag *flag = dialect->flags; flag->names; flag++) {
        g_autofree char *form = dv_flag_form(flag);
        g_string_append_printf(out, "%s%s\n", form, flag->refused ? " (refused)" : "");
        dv_append_wrapped(out, "    ", flag->help);
    }
    g_string_append_printf(out,
                           "\nThis is `davit %s -profile %s`, whose options, such as -db and "
                           "--json, work here too.\n",
                           dialect->command, dialect->profile);
}

static void write_entries(dv_layers *layers, const dv_declared *entry, bool top, GString *out)
{
    if (entry->option && (top || !entry->borrowed)) {
        dv_described d = describe(layers, &(dv_section){.prefix = ""}, entry->option);
        if (d.option->shortcut)
            g_string_append_printf(out, "-%s, ", d.option->shortcut);
        g_string_append_printf(out, "--%s\n", entry->path);
        dv_append_wrapped(out, "    ", d.option->help);
        g_autofree char *takes = g_strdup_printf("Takes %s. Default: %s.", d.expects, d.fallback);
        dv_append_wrapped(out, "    ", takes);
        g_string_append_c(out, '\n');
    }
    for (size_t i = 0; i < entry->children->len; i++)
        write_entries(layers, entry->children->pdata[i], false, out);
    for (size_t i = 0; i < layers->catalog->sections->len; i++) {
        const dv_section *section = layers->catalog->sections->pdata[i];
        if (section->mirrors && strcmp(section->prefix, entry->path) == 0) {
            g_autofree char *paths = g_strjoinv(", ", (char **)section->mirrors);
            g_string_append_printf(out,
                                   "These can be set for a second database below %s, which "
                                   "inherits none of them:\n    %s\n\n",
                                   section->prefix, paths);
        }
        if (section->inherits && strcmp(section->prefix, entry->path) == 0) {
            g_string_append_printf(out, "The settings of %s can be set again in %s.\n\n",
                                   section->inherits, section->prefix);
            break;
        }
    }
}

/* For a topic that is only the end of a path, as csv is of connector.csv. */
static bool write_namesakes(dv_layers *layers, const char *topic, GString *out)
{
    size_t before = out->len;
    for (size_t i = 0; i < layers->catalog->entries->len; i++) {
        const dv_declared *entry = layers->catalog->entries->pdata[i];
        if (g_ascii_strcasecmp(entry->key, topic) == 0)
            write_entries(layers, entry, false, out);
    }
    return out->len > before;
}

static bool write_generated(dv_layers *layers, const char *format, GString *out, dv_error *err)
{
    static const struct {
        const char *name;
        void (*write)(dv_layers *layers, GString *out);
    } formats[] = {
        {"man1", dv_write_command_manual}, {"man5", dv_write_settings_manual},
        {"markdown", dv_write_markdown},   {"template", dv_write_template},
        {"schema", dv_write_schema},       {"bash", dv_write_bash_completion},
        {"zsh", dv_write_zsh_completion},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (strcmp(format, formats[i].name) == 0) {
            formats[i].write(layers, out);
            return true;
        }
    }
    return dv_fail(err, "--format: expected man1, man5, markdown, template, schema, bash or zsh");
}

bool dv_help(dv_layers *layers, const dv_arguments *arguments, GString *out, dv_error *err)
{
    if (arguments->format && !arguments->help)
        return write_generated(layers, arguments->format, out, err);
    const char *topic = NULL;
    for (size_t i = 0; i < arguments->words->len && !topic; i++) {
        g_autofree char *word = g_ascii_strdown(dv_argument_word(arguments, i), -1);
        bool command = g_strv_contains(DV_CHOICES("help", "load", "unload", "count", "copy",
                                                  "verify", "config", "show", "check"),
                                       word);
        if (!command && (i > 0 || strcmp(word, "run") != 0))
            topic = dv_catalog_path(&layers->pool, dv_argument_word(arguments, i));
    }
    const dv_value *format =
        dv_object_find(layers->arguments, DV_CHOICES(DV_ROOT, "connector", "name"));
    if (!topic && format && dv_value_is_scalar(format))
        topic = dv_arena_printf(&layers->pool.arena, "connector.%s", format->text.data);
    if (!topic) {
        write_overview(layers, out);
        return true;
    }
    if (dv_dialect_named(topic)) {
        write_flags(dv_dialect_named(topic), out);
        return true;
    }
    g_auto(GStrv) keys = g_strsplit(topic, ".", -1);
    const dv_declared *entry = dv_declared_find(layers->catalog->root, (const char *const *)keys);
    if (entry) {
        write_entries(layers, entry, true, out);
        return true;
    }
    if (write_namesakes(layers, topic, out))
        return true;
    const char *near = dv_catalog_suggest(layers->catalog, topic);
    return near ? dv_fail(err, "there is no section %s; did you mean %s?", topic, near)
                : dv_fail(err, "there is no section %s; `davit help` lists them", topic);
}
