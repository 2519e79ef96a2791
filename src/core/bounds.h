/* The stated limits. Input past one is refused at once, by name. */
#pragma once

#include <stddef.h>

#define DV_KIB ((size_t)1024)
#define DV_MIB (DV_KIB * 1024)

#define DV_MAX_FIELD_BYTES (64 * DV_MIB)
/* Leaves room for the largest field with its quoting, and for its neighbours. */
#define DV_MAX_RECORD_BYTES (DV_MAX_FIELD_BYTES + 16 * DV_MIB)
#define DV_MAX_COLUMNS 16384
#define DV_MAX_NESTING 200
#define DV_MAX_INCLUDE_DEPTH 50
#define DV_MAX_CONFIG_BYTES (16 * DV_MIB)
