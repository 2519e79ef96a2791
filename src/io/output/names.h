/* The names of an export's files and partition directories. */
#pragma once

#include <stdint.h>

#include "core/buffer.h"
#include "core/error.h"

/* Applies a format in java.util.Formatter's style to a file's number. The caller frees it. */
char *dv_file_name(const char *format, uint64_t number, dv_error *err);
/* Whether a valid format gives each number a name of its own. */
bool dv_file_name_counts(const char *format);

/* Appends "name=value/" as Hive escapes it; `value` is NULL for null. Fails with DV_BAD_ROW
 * where no directory can have that name. */
bool dv_add_partition(dv_buffer *path, dv_slice name, const dv_slice *value, dv_error *err);
