#include "report/run_name.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Java's time conversions, most of which strftime shares. */
static bool add_time(GString *name, GDateTime *now, char conversion)
{
    int micros = g_date_time_get_microsecond(now);
    if (conversion == 'L') {
        g_string_append_printf(name, "%03d", micros / 1000);
    } else if (conversion == 'N') {
        g_string_append_printf(name, "%06d000", micros);
    } else if (conversion == 'Q') {
        g_string_append_printf(name, "%" G_GINT64_FORMAT "%03d", g_date_time_to_unix(now),
                               micros / 1000);
    } else if (conversion && strchr("HIMSpzZsBbhAaCYyjmdRTF", conversion)) {
        g_autofree char *text = g_date_time_format(now, (char[]){'%', conversion, '\0'});
        g_string_append(name, text);
    } else {
        return false;
    }
    return true;
}

/* Returns NULL for a template that is not understood. */
static char *expand(const char *template, const char *command)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *operation = g_ascii_strup(command, -1);
    g_autoptr(GString) name = g_string_new(NULL);
    char next_argument = '1';
    for (const char *at = template; *at; at++) {
        if (*at != '%' || *++at == '%') {
            g_string_append_c(name, *at);
            continue;
        }
        char argument = next_argument;
        if (*at && at[1] == '$') {
            argument = *at;
            at += 2;
        } else {
            next_argument++;
        }
        bool is_text = g_ascii_tolower(*at) == 's';
        if (argument == '1' && is_text)
            g_string_append(name, operation);
        else if (argument == '3' && (is_text || *at == 'd'))
            g_string_append_printf(name, "%d", (int)getpid());
        else if (argument != '2' || g_ascii_tolower(*at) != 't' || !add_time(name, now, *++at))
            return NULL;
    }
    return name->len > 0 ? g_strdup(name->str) : NULL;
}

char *dv_run_name_check(const char *template)
{
    g_autofree char *name = expand(template, "load");
    return name ? NULL
                : g_strdup("expected a name, in which % starts %1$s, %2$tY or the like, or %3$s");
}

static char *default_name(const char *command)
{
    g_autofree char *name = expand("%1$s_%2$tY%2$tm%2$td-%2$tH%2$tM%2$tS-%2$tN", command);
    return g_strndup(name, strlen(name) - strlen("000"));
}

static bool is_empty_directory(const char *path)
{
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    return entries && !g_dir_read_name(entries);
}

char *dv_make_run_directory(const dv_settings *settings, const char *command, dv_error *err)
{
    const char *template = dv_setting_text(settings, "engine.executionId");
    g_autofree char *name = template ? expand(template, command) : default_name(command);
    g_autofree char *relative =
        g_build_filename(dv_setting_text(settings, "log.directory"), name, NULL);
    g_autofree char *first = g_canonicalize_filename(relative, NULL);
    g_autofree char *parent = g_path_get_dirname(first);
    bool usable = g_mkdir_with_parents(parent, 0777) == 0;
    if (template && is_empty_directory(first))
        return g_steal_pointer(&first);
    bool numbered = !template || g_strcmp0(dv_setting_text(settings, "log.ifTaken"), "fail") != 0;
    for (unsigned number = 1; usable; number++) {
        char *path = number == 1 ? g_strdup(first) : g_strdup_printf("%s-%u", first, number);
        if (mkdir(path, 0777) == 0)
            return path;
        usable = numbered && errno == EEXIST;
        g_free(path);
    }
    dv_fail_errno(err, "cannot make the log directory %s (log.directory, engine.executionId)",
                  first);
    return NULL;
}
