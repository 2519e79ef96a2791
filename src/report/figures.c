#include "report/figures.h"

#include <glib.h>
#include <inttypes.h>

dv_figure dv_grouped(uint64_t count)
{
    char digits[24];
    int length = g_snprintf(digits, sizeof digits, "%" PRIu64, count);
    dv_figure figure = {{0}};
    for (int i = 0, out = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            figure.text[out++] = ',';
        figure.text[out++] = digits[i];
    }
    return figure;
}

dv_figure dv_span(double seconds)
{
    dv_figure figure;
    int whole = (int)MIN(seconds, G_MAXINT);
    if (whole < 60)
        g_snprintf(figure.text, sizeof figure.text, "%.*f s", whole < 10 ? 2 : 0, seconds);
    else if (whole < 3600)
        g_snprintf(figure.text, sizeof figure.text, "%d min %02d s", whole / 60, whole % 60);
    else
        g_snprintf(figure.text, sizeof figure.text, "%d h %02d min", whole / 3600, whole / 60 % 60);
    return figure;
}
