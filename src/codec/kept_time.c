#include "codec/kept_time.h"

#include "codec/moment.h"

/* As davit stores it: 2024-01-31T13:05:00.25Z, perhaps with no Z or a space for the T. */
static bool read_usual_timestamp(dv_slice text, dv_moment *moment)
{
    char padded[sizeof "2024-01-31T13:05:00.123456789Z" + 8] = {0};
    if (text.size < strlen("2024-01-31T13:05:00") || text.size > sizeof padded - 8)
        return false;
    const char *end = mempcpy(padded, text.data, text.size);
    *moment = (dv_moment){.has_date = true, .has_time = true, .has_offset = end[-1] == 'Z'};
    end -= moment->has_offset;
    return dv_read_iso_date(padded, &moment->days) && (padded[10] == 'T' || padded[10] == ' ') &&
           dv_read_iso_time(padded + 11, end, &moment->seconds, &moment->nanos) == end;
}

bool dv_read_kept_time(const dv_type *type, dv_cell *cell)
{
    dv_slice text = dv_cell_slice(cell);
    dv_moment moment;
    if (!read_usual_timestamp(text, &moment) && !(dv_moment_read(&moment, text) && moment.is_iso))
        return false;
    if (type->kind == DV_KIND_DATE && moment.has_date && !moment.has_time)
        *cell = dv_integer_cell(DV_DATE, moment.days);
    else if (type->kind == DV_KIND_TIME && !moment.has_date && !moment.has_offset)
        *cell = dv_integer_cell(DV_TIME, moment.seconds * DV_SECOND_NANOS + moment.nanos);
    else if (type->kind == DV_KIND_TIMESTAMP && moment.has_date &&
             !(moment.has_offset && type->flags & DV_TYPE_LOCAL))
        *cell = dv_instant_of(&moment);
    return cell->tag != DV_TEXT;
}
