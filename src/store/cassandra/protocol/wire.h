/* The notations of Cassandra's native protocol: big-endian numbers and counted bytes. */
#pragma once

#include <endian.h>
#include <stdint.h>

#include "core/buffer.h"

#define DV_WIRE_NULL UINT32_MAX
#define DV_WIRE_UNSET (UINT32_MAX - 1)

/* Reading past the end gives zeros and empty slices and sets `broken`, to be checked once. */
typedef struct dv_wire {
    dv_slice rest;
    bool broken;
} dv_wire;

static inline dv_slice dv_wire_take(dv_wire *wire, size_t size)
{
    if (G_UNLIKELY(size > wire->rest.size)) {
        wire->broken = true;
        size = wire->rest.size = 0;
    }
    dv_slice taken = {wire->rest.data, size};
    wire->rest.data += size;
    wire->rest.size -= size;
    return taken;
}

/* Of 1 to 8 bytes. */
static inline uint64_t dv_wire_unsigned(const char *bytes, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return be64toh(word) >> (64 - 8 * size);
}

static inline int64_t dv_wire_signed(const char *bytes, size_t size)
{
    return (int64_t)(dv_wire_unsigned(bytes, size) << (64 - 8 * size)) >> (64 - 8 * size);
}

static inline uint64_t dv_wire_number(dv_wire *wire, size_t size)
{
    dv_slice bytes = dv_wire_take(wire, size);
    return bytes.size == size ? dv_wire_unsigned(bytes.data, size) : 0;
}

/* A [string] or [short bytes]. */
static inline dv_slice dv_wire_string(dv_wire *wire)
{
    return dv_wire_take(wire, dv_wire_number(wire, 2));
}

/* A [bytes], whose data is NULL for null. */
static inline dv_slice dv_wire_bytes(dv_wire *wire)
{
    int32_t size = (int32_t)dv_wire_number(wire, 4);
    return size < 0 ? (dv_slice){0} : dv_wire_take(wire, (size_t)size);
}

/* A count of things that each take at least `least` of the bytes that are left. */
static inline size_t dv_wire_count(dv_wire *wire, size_t size, size_t least)
{
    uint64_t count = dv_wire_number(wire, size);
    if (count * least <= wire->rest.size)
        return count;
    wire->broken = true;
    return 0;
}

/* An [unsigned vint]: the first byte has a leading one for each byte that follows. */
static inline uint64_t dv_wire_vint(dv_wire *wire)
{
    uint64_t first = dv_wire_number(wire, 1);
    size_t extra = (size_t)__builtin_clz(~((uint32_t)first << 24));
    if (extra == 0)
        return first;
    uint64_t high = extra < 8 ? (first & (0xffU >> extra)) << (8 * extra) : 0;
    return high | dv_wire_number(wire, extra);
}

static inline void dv_wire_set(char *at, uint64_t value, size_t size)
{
    uint64_t word = htobe64(value << (64 - 8 * size));
    memcpy(at, &word, size);
}

static inline void dv_wire_put(dv_buffer *out, uint64_t value, size_t size)
{
    dv_wire_set(dv_buffer_reserve(out, size), value, size);
    out->size += size;
}

static inline void dv_wire_put_string(dv_buffer *out, dv_slice text)
{
    dv_wire_put(out, text.size, 2);
    dv_buffer_add(out, text.data, text.size);
}

static inline void dv_wire_put_bytes(dv_buffer *out, dv_slice bytes)
{
    dv_wire_put(out, bytes.size, 4);
    dv_buffer_add(out, bytes.data, bytes.size);
}

static inline void dv_wire_put_vint(dv_buffer *out, uint64_t value)
{
    size_t extra = 0;
    while (extra < 8 && value >> (7 * (extra + 1)) != 0)
        extra++;
    uint64_t high = extra < 8 ? value >> (8 * extra) : 0;
    dv_wire_put(out, (0xff00U >> extra) | high, 1);
    if (extra > 0)
        dv_wire_put(out, value, extra);
}

/* Starts a [bytes] whose size dv_wire_close fills in. */
static inline size_t dv_wire_open(dv_buffer *out)
{
    dv_wire_put(out, 0, 4);
    return out->size;
}

static inline void dv_wire_close(dv_buffer *out, size_t start)
{
    dv_wire_set(out->data + start - 4, out->size - start, 4);
}
