/* Dates and times as text gives them, before a column's type and zone are applied. */
#pragma once

#include "codec/calendar.h"
#include "codec/zone.h"
#include "core/cell.h"

typedef struct dv_moment {
    int64_t days;    /* Since 1970. */
    int64_t seconds; /* Since midnight; 86400 for 24:00. */
    uint32_t nanos;
    int32_t offset;
    dv_slice zone_name; /* Empty where the text names none. */
    bool has_date, has_time, has_offset;
    bool is_iso; /* Written in a form that SQLite's date functions read. */
} dv_moment;

/* An instant, on a clock that is `offset` seconds ahead of UTC. */
static inline dv_moment dv_moment_at(int64_t seconds, uint32_t nanos, int32_t offset)
{
    return (dv_moment){.days = dv_floor_div(seconds + offset, DV_DAY_SECONDS),
                       .seconds = dv_floor_mod(seconds + offset, DV_DAY_SECONDS),
                       .nanos = nanos,
                       .offset = offset,
                       .has_date = true,
                       .has_time = true,
                       .has_offset = true};
}

/* The DV_TIMESTAMP of a moment whose offset is set. */
static inline dv_cell dv_instant_of(const dv_moment *moment)
{
    return (dv_cell){.tag = DV_TIMESTAMP,
                     .nanos = moment->nanos,
                     .integer = moment->days * DV_DAY_SECONDS + moment->seconds - moment->offset};
}

/* Whether a DV_DATE, DV_TIME or DV_TIMESTAMP is one that the calendar can work with. */
DV_HOT bool dv_time_cell_is_valid(const dv_cell *cell)
{
    if (cell->tag == DV_TIME)
        return cell->integer >= 0 && cell->integer <= DV_DAY_NANOS;
    return dv_magnitude(cell->integer) <=
           (uint64_t)(cell->tag == DV_DATE ? DV_MAX_DAYS : DV_MAX_SECONDS);
}

/* False if the cell is not valid. A timestamp is given in `zone`, or in UTC for NULL. */
bool dv_moment_of_cell(const dv_cell *cell, const dv_zone *zone, dv_moment *moment);

/* Reads ISO 8601 and the other forms that have one meaning, such as 31 Jan 2024 4:05 PM. */
bool dv_moment_read(dv_moment *moment, dv_slice text);

/* For a date such as 03/04/2024, which dv_moment_read refuses: the patterns that could read it,
 * with any time that follows. Otherwise false. */
#define DV_SUGGESTION_MAX 96
bool dv_moment_suggest(dv_slice text, char patterns[DV_SUGGESTION_MAX]);

/* The offset from UTC that the moment states or its zone has, `usual` being the zone of a moment
 * that names none. False for a name that is not known. */
bool dv_moment_offset(const dv_moment *moment, const dv_zone *usual, dv_zones *zones,
                      int32_t *offset);
