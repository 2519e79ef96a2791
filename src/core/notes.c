#include "core/notes.h"

#include <stdarg.h>

void dv_note(dv_notes *notes, dv_level level, const char *format, ...)
{
    if (!notes)
        return;
    va_list args;
    va_start(args, format);
    char *text = g_strdup_vprintf(format, args);
    va_end(args);
    notes->take(notes, level, text);
    g_free(text);
}
