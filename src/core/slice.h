/* Borrowed bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* Not NUL-terminated, and may hold NULs. */
typedef struct dv_slice {
    const char *data;
    size_t size;
} dv_slice;

static inline dv_slice dv_slice_of(const char *text)
{
    return (dv_slice){text, strlen(text)};
}

static inline bool dv_slice_equal(dv_slice a, dv_slice b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool dv_slice_is(dv_slice slice, const char *text)
{
    return dv_slice_equal(slice, dv_slice_of(text));
}

static inline bool dv_slice_starts_with(dv_slice slice, dv_slice prefix)
{
    return slice.size >= prefix.size && dv_slice_equal((dv_slice){slice.data, prefix.size}, prefix);
}

static inline dv_slice dv_slice_from(dv_slice slice, size_t offset)
{
    return (dv_slice){slice.data + offset, slice.size - offset};
}

static inline bool dv_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static inline dv_slice dv_slice_trim(dv_slice slice)
{
    while (slice.size > 0 && dv_is_blank(slice.data[0]))
        slice = dv_slice_from(slice, 1);
    while (slice.size > 0 && dv_is_blank(slice.data[slice.size - 1]))
        slice.size--;
    return slice;
}
