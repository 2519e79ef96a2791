#include "store/cassandra/protocol/frame.h"

#include <isa-l/crc.h>
#include <lz4.h>
#include <snappy-c.h>

#include "core/bounds.h"

enum {
    HEADER_BYTES = 9,
    RESPONSE_BIT = 0x80,
    FLAG_COMPRESSED = 0x01,
    FLAG_TRACED = 0x02,
    FLAG_PAYLOAD = 0x04,
    FLAG_WARNED = 0x08,
    LENGTH_BITS = 17,
    MAX_SEGMENT = (1 << LENGTH_BITS) - 1,
    CRC24_BYTES = 3,
    CRC32_BYTES = 4,
};
#define MAX_BODY (256 * DV_MIB)

static uint32_t header_checksum(uint64_t header, size_t size)
{
    uint32_t crc = 0x875060;
    for (size_t i = 0; i < size; i++, header >>= 8) {
        crc ^= (uint32_t)(header & 0xff) << 16;
        for (int bit = 0; bit < 8; bit++)
            crc = (crc << 1) ^ (crc & 0x800000 ? 0x1974f0b : 0);
    }
    return crc;
}

static uint32_t payload_checksum(const char *payload, size_t size)
{
    static const unsigned char salt[] = {0xfa, 0x2d, 0x55, 0xca};
    uint32_t crc = crc32_gzip_refl(0, salt, sizeof salt);
    return crc32_gzip_refl(crc, (const unsigned char *)payload, size);
}

static void set_little(char *at, uint64_t value, size_t size)
{
    value = htole64(value);
    memcpy(at, &value, size);
}

static uint64_t get_little(const char *at, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, at, size);
    return le64toh(value);
}

static size_t segment_header_size(const dv_cql_framing *framing)
{
    return framing->compression ? 5 : 3;
}

void dv_cql_put_envelope(const dv_cql_framing *framing, int stream, int opcode, dv_slice body,
                         dv_buffer *out)
{
    bool compressed = framing->compression && !framing->segmented;
    dv_wire_put(out, (uint64_t)framing->version, 1);
    dv_wire_put(out, compressed ? FLAG_COMPRESSED : 0, 1);
    dv_wire_put(out, (uint64_t)stream, 2);
    dv_wire_put(out, (uint64_t)opcode, 1);
    size_t start = dv_wire_open(out);
    if (compressed && framing->compression == DV_CQL_SNAPPY) {
        size_t size = snappy_max_compressed_length(body.size);
        snappy_compress(body.data, body.size, dv_buffer_reserve(out, size), &size);
        out->size += size;
    } else if (compressed) {
        int room = LZ4_compressBound((int)body.size);
        dv_wire_put(out, body.size, 4);
        char *packed = dv_buffer_reserve(out, (size_t)room);
        out->size += (size_t)LZ4_compress_default(body.data, packed, (int)body.size, room);
    } else {
        dv_buffer_add(out, body.data, body.size);
    }
    dv_wire_close(out, start);
}

static void put_segment(const dv_cql_framing *framing, dv_slice content, bool whole, dv_buffer *out)
{
    size_t header_size = segment_header_size(framing), before = header_size + CRC24_BYTES;
    char *start = dv_buffer_reserve(out, before + content.size + CRC32_BYTES);
    char *payload = start + before;
    int packed = 0;
    if (framing->compression)
        packed =
            LZ4_compress_default(content.data, payload, (int)content.size, (int)content.size - 1);
    size_t size = packed > 0 ? (size_t)packed : content.size;
    uint64_t header = size | (uint64_t)whole << (framing->compression ? 2 : 1) * LENGTH_BITS;
    if (packed > 0)
        header |= (uint64_t)content.size << LENGTH_BITS;
    else
        memcpy(payload, content.data, size);
    set_little(start, header, header_size);
    set_little(start + header_size, header_checksum(header, header_size), CRC24_BYTES);
    set_little(payload + size, payload_checksum(payload, size), CRC32_BYTES);
    out->size += before + size + CRC32_BYTES;
}

static size_t envelope_size(const char *header)
{
    return HEADER_BYTES + dv_wire_unsigned(header + HEADER_BYTES - 4, 4);
}

void dv_cql_frame(const dv_cql_framing *framing, dv_slice envelopes, dv_buffer *out)
{
    if (!framing->segmented) {
        dv_buffer_add(out, envelopes.data, envelopes.size);
        return;
    }
    while (envelopes.size > 0) {
        size_t size = envelope_size(envelopes.data);
        while (size < envelopes.size && size + envelope_size(envelopes.data + size) <= MAX_SEGMENT)
            size += envelope_size(envelopes.data + size);
        for (size_t at = 0; at < size; at += MAX_SEGMENT) {
            dv_slice content = {envelopes.data + at, MIN(size - at, (size_t)MAX_SEGMENT)};
            put_segment(framing, content, size <= MAX_SEGMENT, out);
        }
        envelopes = dv_slice_from(envelopes, size);
    }
}

static bool damaged(dv_error *err)
{
    return dv_fail(err, "its reply is damaged, or is not in Cassandra's native protocol");
}

static bool expand(dv_slice packed, size_t size, dv_buffer *out)
{
    if (size > MAX_BODY || LZ4_decompress_safe(packed.data, dv_buffer_reserve(out, size),
                                               (int)packed.size, (int)size) != (int)size)
        return false;
    out->size += size;
    return true;
}

static bool expand_snappy(dv_slice packed, dv_buffer *out)
{
    size_t size;
    if (snappy_uncompressed_length(packed.data, packed.size, &size) != SNAPPY_OK ||
        size > MAX_BODY ||
        snappy_uncompress(packed.data, packed.size, dv_buffer_reserve(out, size), &size) !=
            SNAPPY_OK)
        return false;
    out->size += size;
    return true;
}

static void drop_front(dv_buffer *buffer, size_t size)
{
    if (size > 0)
        memmove(buffer->data, buffer->data + size, buffer->size - size);
    buffer->size -= size;
}

static bool open_segments(dv_cql_framing *framing, dv_error *err)
{
    size_t header_size = segment_header_size(framing), before = header_size + CRC24_BYTES;
    dv_slice rest = dv_buffer_slice(&framing->received);
    while (rest.size >= before) {
        uint64_t header = get_little(rest.data, header_size);
        if (get_little(rest.data + header_size, CRC24_BYTES) !=
            header_checksum(header, header_size))
            return damaged(err);
        dv_slice payload = {rest.data + before, header & MAX_SEGMENT};
        if (rest.size < before + payload.size + CRC32_BYTES)
            break;
        if (get_little(payload.data + payload.size, CRC32_BYTES) !=
            payload_checksum(payload.data, payload.size))
            return damaged(err);
        size_t expanded = framing->compression ? header >> LENGTH_BITS & MAX_SEGMENT : 0;
        if (expanded == 0)
            dv_buffer_add(&framing->envelopes, payload.data, payload.size);
        else if (!expand(payload, expanded, &framing->envelopes))
            return damaged(err);
        rest = dv_slice_from(rest, before + payload.size + CRC32_BYTES);
    }
    drop_front(&framing->received, framing->received.size - rest.size);
    return true;
}

static bool open_body(dv_cql_framing *framing, int flags, dv_cql_envelope *envelope, dv_error *err)
{
    dv_wire wire = {.rest = envelope->body};
    if (flags & FLAG_COMPRESSED && !framing->segmented) {
        bool snappy = framing->compression == DV_CQL_SNAPPY;
        size_t size = snappy ? 0 : dv_wire_number(&wire, 4);
        framing->expanded.size = 0;
        if (snappy ? !expand_snappy(wire.rest, &framing->expanded)
                   : !expand(wire.rest, size, &framing->expanded))
            return damaged(err);
        wire.rest = dv_buffer_slice(&framing->expanded);
    }
    if (flags & FLAG_TRACED)
        dv_wire_take(&wire, 16);
    for (size_t n = flags & FLAG_WARNED ? dv_wire_number(&wire, 2) : 0; n > 0; n--)
        dv_wire_string(&wire);
    for (size_t n = flags & FLAG_PAYLOAD ? dv_wire_number(&wire, 2) : 0; n > 0; n--) {
        dv_wire_string(&wire);
        dv_wire_bytes(&wire);
    }
    envelope->warned = flags & FLAG_WARNED;
    envelope->body = wire.rest;
    return !wire.broken || damaged(err);
}

bool dv_cql_may_be_reply(const dv_cql_framing *framing)
{
    return framing->segmented || framing->received.size == 0 ||
           framing->received.data[0] & RESPONSE_BIT;
}

bool dv_cql_next_envelope(dv_cql_framing *framing, dv_cql_envelope *envelope, dv_error *err)
{
    if (framing->segmented && !open_segments(framing, err))
        return false;
    dv_buffer *source = framing->segmented ? &framing->envelopes : &framing->received;
    dv_slice rest = dv_slice_from(dv_buffer_slice(source), framing->taken);
    if (rest.size > 0 && !(rest.data[0] & RESPONSE_BIT))
        return damaged(err);
    if (rest.size >= HEADER_BYTES && envelope_size(rest.data) > MAX_BODY)
        return damaged(err);
    if (rest.size < HEADER_BYTES || rest.size < envelope_size(rest.data)) {
        drop_front(source, framing->taken);
        framing->taken = 0;
        return false;
    }
    framing->taken += envelope_size(rest.data);
    envelope->stream = (int)dv_wire_signed(rest.data + 2, 2);
    envelope->opcode = (unsigned char)rest.data[4];
    envelope->body = (dv_slice){rest.data + HEADER_BYTES, envelope_size(rest.data) - HEADER_BYTES};
    return open_body(framing, rest.data[1], envelope, err);
}

void dv_cql_framing_start(dv_cql_framing *framing, dv_cql_compression compression)
{
    framing->compression = compression;
    if (framing->version >= 5 && !framing->segmented) {
        drop_front(&framing->received, framing->taken);
        framing->taken = 0;
        framing->segmented = true;
    }
}

void dv_cql_framing_clear(dv_cql_framing *framing)
{
    dv_buffer_clear(&framing->received);
    dv_buffer_clear(&framing->envelopes);
    dv_buffer_clear(&framing->expanded);
}
