/* Checks a resolved configuration against the option tables. */
#pragma once

#include "config/layers.h"

/* Returns the settings that are sound, arranged as the catalog is and with secrets fetched. Adds
 * the rest to the findings. */
dv_value *dv_accept(dv_layers *layers, const dv_value *root);
