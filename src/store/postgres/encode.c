#include "store/postgres/encode.h"

#include <inttypes.h>

#include "store/postgres/numeric.h"
#include "store/postgres/wire.h"

#define LENGTH_BYTES 4
#define DIMENSION_BYTES 8
#define JSONB_VERSION 1
#define DAY_SECONDS 86400
#define JULIAN_1970 2440588
#define MILLION 1000000

static inline void add_fixed(dv_buffer *out, uint64_t value, size_t size)
{
    dv_pg_put(dv_pg_put(dv_buffer_reserve(out, LENGTH_BYTES + size), size, LENGTH_BYTES), value,
              size);
    out->size += LENGTH_BYTES + size;
}

/* Returns where the value starts. */
static inline size_t add_length(dv_buffer *out, int64_t length)
{
    dv_pg_put(dv_buffer_reserve(out, LENGTH_BYTES), (uint64_t)length, LENGTH_BYTES);
    return out->size += LENGTH_BYTES;
}

static void correct_length(dv_buffer *out, size_t start)
{
    dv_pg_put(out->data + start - LENGTH_BYTES, out->size - start, LENGTH_BYTES);
}

static char *put_dimension(char *out, size_t count)
{
    const uint64_t lower_bound = 1;
    return dv_pg_put(dv_pg_put(out, count, 4), lower_bound, 4);
}

void dv_pg_put_array_header(char *out, Oid item, size_t count)
{
    const uint64_t dimensions = 1, flags = 0;
    const uint64_t fields[] = {dimensions, flags, item};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        out = dv_pg_put(out, fields[i], 4);
    put_dimension(out, count);
}

static void add_leaves(dv_buffer *out, const dv_type *item, const dv_cell *cell)
{
    for (uint32_t i = 0; i < cell->size; i++)
        if (cell->items[i].tag == DV_ITEMS)
            add_leaves(out, item, &cell->items[i]);
        else
            dv_pg_add_binary(out, item, &cell->items[i]);
}

/* Only a value that PostgreSQL gave has more dimensions than its type, so they are regular. */
static void add_array(dv_buffer *out, const dv_type *type, const dv_cell *cell)
{
    size_t header = out->size, dimensions = 1;
    dv_pg_put_array_header(dv_buffer_reserve(out, DV_PG_ARRAY_HEADER_BYTES),
                           dv_pg_type_of(type)->item_oid, cell->size);
    out->size += DV_PG_ARRAY_HEADER_BYTES;
    for (const dv_cell *at = cell; at->size > 0 && at->items->tag == DV_ITEMS; at = at->items) {
        put_dimension(dv_buffer_reserve(out, DIMENSION_BYTES), at->items->size);
        out->size += DIMENSION_BYTES;
        dv_pg_put(out->data + header, ++dimensions, 4);
    }
    add_leaves(out, type->parts[0], cell);
}

static void add_unsized(dv_buffer *out, const dv_type *type, const dv_cell *cell)
{
    size_t start = add_length(out, 0);
    if (type->code == DV_PG_NUMERIC) {
        dv_pg_add_numeric(out, cell);
    } else if (type->code == DV_PG_JSONB) {
        dv_buffer_add_byte(out, JSONB_VERSION);
        dv_buffer_add(out, cell->bytes, cell->size);
    } else {
        add_array(out, type, cell);
    }
    correct_length(out, start);
}

/* A temporal cell that is text holds one of its type's words. */
static inline int64_t since_2000(dv_pg_wire wire, const dv_cell *cell)
{
    bool is_word = cell->tag == DV_TEXT;
    if (wire == DV_PG_TIME)
        return is_word ? (int64_t)DAY_SECONDS * MILLION : cell->integer / 1000;
    int64_t most = wire == DV_PG_DATE ? INT32_MAX : INT64_MAX;
    if (G_UNLIKELY(is_word))
        return cell->bytes[0] == '-' ? -most - 1 : most;
    return wire == DV_PG_DATE
               ? cell->integer - DV_PG_EPOCH_DAYS
               : (cell->integer - DV_PG_EPOCH_SECONDS) * MILLION + cell->nanos / 1000;
}

G_ALWAYS_INLINE static inline void add_binary(dv_buffer *out, const dv_type *type,
                                              const dv_cell *cell)
{
    if (dv_cell_is_absent(cell)) {
        add_length(out, -1);
        return;
    }
    union {
        float real;
        uint32_t bits;
    } narrow;
    dv_pg_wire wire = (dv_pg_wire)type->code;
    switch (wire) {
    case DV_PG_BOOL:
        add_fixed(out, (uint64_t)cell->integer, 1);
        break;
    case DV_PG_INT2:
        add_fixed(out, (uint64_t)cell->integer, 2);
        break;
    case DV_PG_INT4:
        add_fixed(out, (uint64_t)cell->integer, 4);
        break;
    case DV_PG_INT8:
    case DV_PG_FLOAT8:
        add_fixed(out, (uint64_t)cell->integer, 8);
        break;
    case DV_PG_FLOAT4:
        narrow.real = (float)cell->real;
        add_fixed(out, narrow.bits, 4);
        break;
    case DV_PG_DATE:
        add_fixed(out, (uint64_t)since_2000(wire, cell), 4);
        break;
    case DV_PG_TIME:
    case DV_PG_TIMESTAMP:
        add_fixed(out, (uint64_t)since_2000(wire, cell), 8);
        break;
    case DV_PG_NUMERIC:
    case DV_PG_JSONB:
    case DV_PG_ARRAY:
        add_unsized(out, type, cell);
        break;
    default:
        add_length(out, cell->size);
        dv_buffer_add(out, cell->bytes, cell->size);
    }
}

void dv_pg_add_binary(dv_buffer *out, const dv_type *type, const dv_cell *cell)
{
    add_binary(out, type, cell);
}

void dv_pg_add_tuple(dv_buffer *out, const dv_slot *slots, const size_t *chosen, size_t count,
                     const dv_cell *cells)
{
    dv_pg_put(dv_buffer_reserve(out, 2), count, 2);
    out->size += 2;
    for (size_t i = 0; i < count; i++)
        add_binary(out, slots[chosen[i]].type, &cells[chosen[i]]);
}

static void add_clock(char *out, size_t room, int64_t seconds, int64_t nanos)
{
    g_snprintf(out, room, "%02d:%02d:%02d.%06d", (int)(seconds / 3600), (int)(seconds / 60 % 60),
               (int)(seconds % 60), (int)(nanos / 1000));
}

/* Days are written as Julian ones, which need no calendar. */
static void add_scalar_item(dv_buffer *out, const dv_cell *cell)
{
    char text[64], clock[32];
    int64_t second = (cell->integer % DAY_SECONDS + DAY_SECONDS) % DAY_SECONDS;
    switch (cell->tag) {
    case DV_FLOAT:
    case DV_DOUBLE:
        g_ascii_dtostr(text, sizeof text, cell->real);
        break;
    case DV_DECIMAL:
        g_snprintf(text, sizeof text, "%" PRId64 "e%" PRId64, cell->integer, -(int64_t)cell->scale);
        break;
    case DV_DATE:
        g_snprintf(text, sizeof text, "J%" PRId64, cell->integer + JULIAN_1970);
        break;
    case DV_TIME:
        add_clock(text, sizeof text, cell->integer / 1000000000, cell->integer % 1000000000);
        break;
    case DV_TIMESTAMP:
        add_clock(clock, sizeof clock, second, cell->nanos);
        g_snprintf(text, sizeof text, "J%" PRId64 " %s+00",
                   (cell->integer - second) / DAY_SECONDS + JULIAN_1970, clock);
        break;
    default:
        g_snprintf(text, sizeof text, "%" PRId64, cell->integer);
    }
    dv_buffer_add_text(out, text);
}

static void add_bytes_item(dv_buffer *out, const dv_cell *cell)
{
    bool as_hex = cell->tag == DV_BLOB || cell->tag == DV_UUID;
    if (cell->tag == DV_BLOB)
        dv_buffer_add_text(out, "\\\\x");
    for (uint32_t i = 0; i < cell->size; i++) {
        unsigned char byte = (unsigned char)cell->bytes[i];
        if (as_hex)
            dv_buffer_add_byte(out, "0123456789abcdef"[byte >> 4]);
        else if (byte == '"' || byte == '\\')
            dv_buffer_add_byte(out, '\\');
        dv_buffer_add_byte(out, (char)(as_hex ? "0123456789abcdef"[byte & 15] : byte));
    }
}

static void add_item(dv_buffer *out, const dv_cell *cell)
{
    if (dv_cell_is_absent(cell)) {
        dv_buffer_add_text(out, "NULL");
    } else if (cell->tag == DV_ITEMS) {
        dv_buffer_add_byte(out, '{');
        for (uint32_t i = 0; i < cell->size; i++) {
            dv_buffer_add(out, ",", i > 0);
            add_item(out, &cell->items[i]);
        }
        dv_buffer_add_byte(out, '}');
    } else {
        dv_buffer_add_byte(out, '"');
        (dv_cell_has_bytes(cell) ? add_bytes_item : add_scalar_item)(out, cell);
        dv_buffer_add_byte(out, '"');
    }
}

void dv_pg_add_text(dv_buffer *out, const dv_cell *cell)
{
    size_t start = add_length(out, -1);
    if (dv_cell_is_absent(cell))
        return;
    if (cell->tag == DV_ITEMS)
        add_item(out, cell);
    else
        dv_buffer_add(out, cell->bytes, cell->size);
    correct_length(out, start);
}
