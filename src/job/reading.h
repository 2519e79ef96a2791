/* What the commands that read a table have in common. */
#pragma once

#include "job/endpoints.h"

/* Opens the store for reading and finds the table or query, which must exist. The caller closes
 * *store, also after a failure. */
const dv_table *dv_open_for_reading(const dv_context *context, dv_store **store, dv_error *err);
