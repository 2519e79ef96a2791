/* DSBulk's older spellings of driver settings, which it kept under dsbulk.driver. */
#pragma once

#include "config/layers.h"

/* Whether a path below dsbulk.driver is one of them. *current is where it now is below the driver's
 * root, or NULL where it has no one place. */
bool dv_is_deprecated_driver_path(const char *path, const char **current);
/* A copy of `driver`, which may be NULL, with what `old` holds put in its present place. */
dv_value *dv_respell_driver_settings(dv_layers *layers, const dv_value *old, dv_value *driver);
