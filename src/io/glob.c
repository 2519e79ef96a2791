#include "io/glob.h"

#include <string.h>

static void add_literal(GString *regex, char c)
{
    if (g_ascii_ispunct(c))
        g_string_append_c(regex, '\\');
    g_string_append_c(regex, c);
}

/* Returns the closing bracket, or NULL. Inside, only the hyphen and a first ! are special. */
static const char *add_class(GString *regex, const char *at)
{
    g_string_append(regex, *at == '!' ? "(?!/)[^" : "(?!/)[");
    at += *at == '!';
    const char *end = strchr(at, ']');
    if (!end || end == at)
        return NULL;
    for (; at < end; at++) {
        if (*at == '-')
            g_string_append_c(regex, '-');
        else
            add_literal(regex, *at);
    }
    g_string_append_c(regex, ']');
    return end;
}

static bool translate(const char *glob, GString *regex)
{
    int groups = 0;
    for (const char *at = glob; *at; at++) {
        if (*at == '*') {
            size_t stars = strspn(at, "*");
            g_string_append(regex, stars > 1 ? ".*" : "[^/]*");
            at += stars - 1;
        } else if (*at == '?') {
            g_string_append(regex, "[^/]");
        } else if (*at == '[') {
            at = add_class(regex, at + 1);
            if (!at)
                return false;
        } else if (*at == '{') {
            g_string_append(regex, "(?:");
            groups++;
        } else if (*at == ',' && groups > 0) {
            g_string_append_c(regex, '|');
        } else if (*at == '}' && groups > 0) {
            g_string_append_c(regex, ')');
            groups--;
        } else {
            at += *at == '\\';
            if (!*at)
                return false;
            add_literal(regex, *at);
        }
    }
    return groups == 0;
}

GRegex *dv_glob_compile(const char *glob, dv_error *err)
{
    g_autofree char *valid = g_utf8_make_valid(glob, -1);
    g_autoptr(GString) text = g_string_new("\\A");
    GRegex *regex = NULL;
    if (translate(valid, text))
        regex = g_regex_new(g_string_append(text, "\\z")->str, G_REGEX_DOTALL, 0, NULL);
    if (!regex)
        dv_fail(err, "expected a glob such as **/part-[0-9]*.{csv,txt}, with every [ and { closed");
    return regex;
}

bool dv_glob_matches(const GRegex *glob, const char *path)
{
    g_autofree char *valid = g_utf8_make_valid(path, -1);
    return g_regex_match(glob, valid, 0, NULL);
}

bool dv_is_glob(const char *text)
{
    return strpbrk(text, "*?[{") != NULL;
}
