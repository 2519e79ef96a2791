/* Integers in network order. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

static inline char *dv_pg_put(char *out, uint64_t value, size_t size)
{
    uint64_t word = GUINT64_TO_BE(value << (64 - 8 * size));
    memcpy(out, &word, size);
    return out + size;
}

/* Extends the sign. */
static inline int64_t dv_pg_get(const char *in, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, in, size);
    return (int64_t)GUINT64_FROM_BE(word) >> (64 - 8 * size);
}
