/* Patterns of java.time's DateTimeFormatter, and the names of its constants. */
#pragma once

#include "codec/moment.h"
#include "core/buffer.h"
#include "core/error.h"

typedef struct dv_time_pattern dv_time_pattern;

/* The result lives in `arena`. */
const dv_time_pattern *dv_time_pattern_compile(const char *text, const char *locale,
                                               dv_arena *arena, dv_error *err);

/* Ignores letter case. False if the text does not fit, or its fields contradict each other. */
bool dv_time_pattern_read(const dv_time_pattern *pattern, dv_slice text, dv_moment *moment);
/* The moment's offset is that of `zone`. Fails if the pattern needs a part that it lacks. */
bool dv_time_pattern_write(const dv_time_pattern *pattern, const dv_moment *moment,
                           const dv_zone *zone, dv_buffer *out, dv_error *err);
/* Whether it writes instants in UTC, whatever the job's zone. */
bool dv_time_pattern_is_utc(const dv_time_pattern *pattern);
