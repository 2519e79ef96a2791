/* Time zones, from the system's zone database. Any thread may use these. */
#pragma once

#include <stdint.h>

#include "core/slice.h"

typedef struct dv_zone dv_zone;

/* Opens each zone once, and owns it. */
typedef struct dv_zones dv_zones;

dv_zones *dv_zones_new(void);
void dv_zones_free(dv_zones *zones);
/* Europe/Paris, UTC, +02:00, GMT-5 or a common abbreviation. NULL for anything else. */
const dv_zone *dv_zones_find(dv_zones *zones, dv_slice name);

const char *dv_zone_name(const dv_zone *zone);
bool dv_zone_is_utc(const dv_zone *zone);
bool dv_zone_is_fixed(const dv_zone *zone);
/* Such as CEST. */
const char *dv_zone_abbreviation(const dv_zone *zone, int64_t utc);
/* Seconds east of UTC at an instant. */
int32_t dv_zone_offset(const dv_zone *zone, int64_t utc);
/* The same for a clock reading. One that a change of clocks skips or repeats takes the offset from
 * before the change; with `later`, a repeated one takes that from after it. */
int32_t dv_zone_local_offset(const dv_zone *zone, int64_t local, bool later);

/* Takes Z, +h, +hh, +hhmm, +hh:mm or either with seconds from the start of `text`. */
bool dv_take_offset(dv_slice *text, int32_t *offset);
/* Takes what could be a zone's name from the start of `text`. It may be empty. */
dv_slice dv_take_zone_name(dv_slice *text);
