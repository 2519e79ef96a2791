/* The order of a directory's entries. */
#pragma once

#include "io/transport.h"

static inline int dv_by_name(const void *a, const void *b)
{
    return strcmp(((const dv_file_info *)a)->name, ((const dv_file_info *)b)->name);
}
