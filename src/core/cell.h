/* One value of a row. A cell borrows its bytes from the batch that holds it. */
#pragma once

#include <stdint.h>

#include "core/slice.h"

typedef enum dv_tag {
    DV_UNSET,     /* The input gave no value: the old one, or the column's default, stands. */
    DV_NULL,      /* Not the same as empty text. */
    DV_BOOL,      /* integer: 0 or 1 */
    DV_INT,       /* integer */
    DV_FLOAT,     /* real, which a 32-bit float holds exactly */
    DV_DOUBLE,    /* real */
    DV_DECIMAL,   /* integer x 10^-scale */
    DV_DATE,      /* integer: days since 1970-01-01 */
    DV_TIME,      /* integer: nanoseconds since midnight */
    DV_TIMESTAMP, /* integer: seconds since 1970 in UTC, floored; nanos */

    /* From here to DV_BSON: bytes and size. */
    DV_TEXT,     /* UTF-8, which may hold NULs */
    DV_NUMERAL,  /* A number in JSON's syntax: one not yet converted, or too big for 64 bits. */
    DV_BLOB,     /* Any bytes. */
    DV_UUID,     /* 16 bytes in network order */
    DV_INET,     /* 4 or 16 bytes in network order */
    DV_DURATION, /* a dv_duration */
    DV_JSON,     /* The text of a JSON value, mostly an object or array, not yet converted. */
    DV_BSON,     /* A document, or one boxed value of a type that has no tag here. */

    DV_ITEMS, /* size cells: a list, set, vector, tuple, or a struct's members in order */
    DV_PAIRS, /* size cells: a map's keys and values in turn */
} dv_tag;

typedef struct dv_duration {
    int32_t months, days;
    int64_t nanos;
} dv_duration;

typedef struct dv_cell {
    dv_tag tag;
    union {
        uint32_t size;
        uint32_t nanos;
        int32_t scale;
    };
    union {
        int64_t integer;
        double real;
        const char *bytes;
        struct dv_cell *items;
    };
} dv_cell;

static inline bool dv_cell_is_absent(const dv_cell *cell)
{
    return cell->tag <= DV_NULL;
}

static inline bool dv_cell_has_bytes(const dv_cell *cell)
{
    return cell->tag >= DV_TEXT && cell->tag <= DV_BSON;
}

static inline dv_slice dv_cell_slice(const dv_cell *cell)
{
    return (dv_slice){cell->bytes, cell->size};
}

static inline dv_cell dv_bytes_cell(dv_tag tag, const char *bytes, size_t size)
{
    return (dv_cell){.tag = tag, .size = (uint32_t)size, .bytes = bytes};
}

static inline dv_cell dv_integer_cell(dv_tag tag, int64_t integer)
{
    return (dv_cell){.tag = tag, .integer = integer};
}

static inline dv_cell dv_real_cell(dv_tag tag, double real)
{
    return (dv_cell){.tag = tag, .real = real};
}

/* Folds a cell into `seed`. Stable across releases: saved progress depends on it. */
uint64_t dv_cell_hash(const dv_cell *cell, uint64_t seed);
