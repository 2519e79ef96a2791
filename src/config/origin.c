#include "config/origin.h"

#include "config/mask.h"
#include "core/text.h"

#define SHOWN_CHARACTERS 160

static const char *line_start(dv_origin origin)
{
    const char *newline = memrchr(origin.document->text, '\n', origin.offset);
    return newline ? newline + 1 : origin.document->text;
}

static long column_of(dv_origin origin)
{
    const char *start = line_start(origin);
    return g_utf8_strlen(start, origin.document->text + origin.offset - start) + 1;
}

char *dv_origin_text(dv_origin origin)
{
    const char *text = origin.document->text;
    if (!text)
        return g_strdup(origin.document->name);
    size_t line = 1;
    for (size_t i = 0; i < origin.offset; i++)
        line += text[i] == '\n';
    return g_strdup_printf("%s:%zu:%ld", origin.document->name, line, column_of(origin));
}

static void append_line(GString *out, dv_origin origin)
{
    const char *start = line_start(origin);
    size_t size = strcspn(start, "\r\n");
    if (size == 0 || size > (size_t)SHOWN_CHARACTERS * 16)
        return;
    g_autofree char *line = g_strdelimit(g_utf8_make_valid(start, (gssize)size), "\t", ' ');
    g_autofree char *masked = dv_mask_line(line);
    long length = g_utf8_strlen(masked, -1);
    long column = MIN(column_of(origin) - 1, length);
    long first = MAX(0, column - SHOWN_CHARACTERS * 3 / 4);
    g_autofree char *part = g_utf8_substring(masked, first, MIN(length, first + SHOWN_CHARACTERS));
    g_autofree char *shown = dv_printable(dv_slice_of(part), false);
    g_string_append_printf(out, "\n    %s\n    %*s^", shown, (int)(column - first), "");
}

bool dv_fail_at(dv_error *err, dv_origin origin, const char *format, ...)
{
    g_autofree char *place = dv_origin_text(origin);
    g_autoptr(GString) message = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(message, format, arguments);
    va_end(arguments);
    if (origin.document->text)
        append_line(message, origin);
    return dv_fail(err, "%s: %s", place, message->str);
}
