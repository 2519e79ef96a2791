/* The standard text of a typed value, whatever the settings: ISO 8601 in UTC, true and false. */
#pragma once

#include "codec/number.h"

#define DV_SCALAR_TEXT_MAX 96
#define DV_BLOB_IS_NOT_TEXT "the blob is not UTF-8 text; set codec.binary to BASE64 or HEX"
#define DV_TIME_OUT_OF_RANGE "the date or time is outside the calendar's range"

/* In the order of codec.binary's choices. */
typedef enum dv_binary {
    DV_BINARY_BASE64,
    DV_BINARY_HEX,
    DV_BINARY_BYTEA,
    DV_BINARY_RAW
} dv_binary;

/* Room for dv_put_scalar, or for dv_put_blob. */
static inline size_t dv_scalar_text_size(const dv_cell *cell)
{
    return DV_SCALAR_TEXT_MAX + (cell->tag == DV_BLOB ? 2 * (size_t)cell->size : 0);
}

/* For a cell without bytes, or a UUID, address or duration. Writes no NUL. Returns the end, or
 * NULL for a date or time beyond the calendar. */
char *dv_put_scalar(char *out, const dv_cell *cell, dv_exponents exponents);
/* Base64 that would be read back as hexadecimal is written as that instead. */
char *dv_put_blob(char *out, dv_slice bytes, dv_binary form);
char *dv_put_duration(char *out, dv_duration duration);
