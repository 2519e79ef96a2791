#include "codec/scalar_text.h"

#include "codec/hex.h"
#include "codec/moment.h"

static char *put_hex(char *out, dv_slice bytes)
{
    for (size_t at = 0; at < bytes.size; at += 8) {
        char eight[8] = {0};
        memcpy(eight, bytes.data + at, MIN(bytes.size - at, sizeof eight));
        dv_bytes16 digits = dv_hex16_of(eight);
        memcpy(out + 2 * at, &digits, sizeof digits);
    }
    return out + 2 * bytes.size;
}

char *dv_put_blob(char *out, dv_slice bytes, dv_binary form)
{
    if (form == DV_BINARY_RAW)
        return bytes.size ? mempcpy(out, bytes.data, bytes.size) : out;
    if (form == DV_BINARY_BASE64) {
        gint state = 0, save = 0;
        size_t size = bytes.size ? g_base64_encode_step((const guchar *)bytes.data, bytes.size,
                                                        FALSE, out, &state, &save)
                                 : 0;
        size += g_base64_encode_close(FALSE, out + size, &state, &save);
        if (size < 2 || out[0] != '0' || g_ascii_tolower(out[1]) != 'x')
            return out + size;
    }
    return put_hex(dv_put_text(out, form == DV_BINARY_BYTEA ? "\\x" : "0x"), bytes);
}

/* IPv6 has all eight groups, as Java writes it. */
static char *put_inet(char *out, dv_slice address)
{
    bool is_v4 = address.size == 4;
    for (size_t at = 0; at < MIN(address.size, 16); at += is_v4 ? 1 : 2) {
        if (at > 0)
            *out++ = is_v4 ? '.' : ':';
        if (is_v4) {
            out = dv_put_small(out, (uint8_t)address.data[at]);
            continue;
        }
        char group[sizeof(dv_bytes16)];
        put_hex(group, (dv_slice){address.data + at, 2});
        size_t zeros = 0;
        while (zeros < 3 && group[zeros] == '0')
            zeros++;
        out = mempcpy(out, group + zeros, 4 - zeros);
    }
    return out;
}

static char *put_temporal(char *out, const dv_cell *cell)
{
    if (!dv_time_cell_is_valid(cell))
        return NULL;
    if (cell->tag == DV_DATE)
        return dv_put_date(out, cell->integer);
    if (cell->tag == DV_TIME)
        return dv_put_time(out, (uint32_t)(cell->integer / DV_SECOND_NANOS),
                           (uint32_t)(cell->integer % DV_SECOND_NANOS));
    return dv_put_offset(dv_put_date_time(out, cell->integer, cell->nanos), 0);
}

char *dv_put_scalar(char *out, const dv_cell *cell, dv_exponents exponents)
{
    dv_duration duration;
    switch (cell->tag) {
    case DV_BOOL:
        memcpy(out, &"false\0\0\0true\0\0\0"[cell->integer ? 8 : 0], 8);
        return out + 5 - (cell->integer != 0);
    case DV_INT:
        return dv_put_integer(out, cell->integer);
    case DV_FLOAT:
    case DV_DOUBLE:
        return dv_put_real(out, cell->real, cell->tag == DV_FLOAT, exponents);
    case DV_DECIMAL:
        return dv_put_decimal(out, cell->integer, cell->scale, exponents);
    case DV_DATE:
    case DV_TIME:
    case DV_TIMESTAMP:
        return put_temporal(out, cell);
    case DV_UUID:
        return dv_put_uuid(out, cell->bytes);
    case DV_INET:
        return put_inet(out, dv_cell_slice(cell));
    case DV_DURATION:
        memcpy(&duration, cell->bytes, sizeof duration);
        return dv_put_duration(out, duration);
    default:
        return dv_put_text(out, "null");
    }
}
