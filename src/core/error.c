#include "core/error.h"

#include <errno.h>
#include <stdarg.h>

/* Formats aside first, so that the error's own text can be an argument. */
G_GNUC_PRINTF(4, 0)
static void set(dv_error *err, dv_fault fault, const char *reason, const char *format, va_list args)
{
    char text[sizeof err->text];
    g_vsnprintf(text, sizeof text, format, args);
    if (reason) {
        g_strlcat(text, ": ", sizeof text);
        g_strlcat(text, reason, sizeof text);
    }
    err->fault = fault;
    if (reason != err->text)
        err->trouble = DV_TROUBLE_OTHER;
    memcpy(err->text, text, strlen(text) + 1);
}

#define SET_FROM_ARGUMENTS(fault, reason)      \
    do {                                       \
        va_list args;                          \
        va_start(args, format);                \
        set(err, fault, reason, format, args); \
        va_end(args);                          \
    } while (0)

bool dv_fail(dv_error *err, const char *format, ...)
{
    SET_FROM_ARGUMENTS(DV_FATAL, NULL);
    return false;
}

bool dv_fail_as(dv_error *err, dv_fault fault, const char *format, ...)
{
    SET_FROM_ARGUMENTS(fault, NULL);
    return false;
}

bool dv_fail_errno(dv_error *err, const char *format, ...)
{
    SET_FROM_ARGUMENTS(DV_FATAL, g_strerror(errno));
    return false;
}

bool dv_fail_within(dv_error *err, const char *format, ...)
{
    SET_FROM_ARGUMENTS(err->fault, err->text);
    return false;
}
