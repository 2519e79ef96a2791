/* ScalarDB's control file. schemas/control-file.schema.json has its form. */
#pragma once

#include "config/settings.h"
#include "core/error.h"
#include "store/store.h"

/* Appends the job's settings for each table of schema.controlFile. */
bool dv_read_control_file(const dv_settings *settings, const dv_store_driver *driver,
                          GPtrArray *tables, dv_error *err);
/* Applies schema.controlFileValidation to one of those settings. */
bool dv_validate_control(const dv_settings *settings, const dv_table *table, dv_error *err);
