/* Places in configuration, as messages give them. */
#pragma once

#include "config/value.h"

/* "job.conf:3:7", or the bare name where there are no lines. The caller frees it. */
char *dv_origin_text(dv_origin origin);
/* Fails with the place, the message and the line itself, less any secret in it. */
bool dv_fail_at(dv_error *err, dv_origin origin, const char *format, ...) G_GNUC_PRINTF(3, 4);
