/* Hive's name=value directories. */
#pragma once

#include "core/error.h"

/* Adds names and values in turn, from the directories of the relative `path`, to `pairs`, which
 * frees them. A null value is NULL. */
bool dv_partition_parse(const char *path, GPtrArray *pairs, dv_error *err);
