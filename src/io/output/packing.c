#include "io/output/packing.h"

#include <bzlib.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <lz4.h>
#include <lzma.h>
#include <snappy-c.h>
#include <xxhash.h>
#include <zlib.h>
#include <zstd.h>

#include "core/bounds.h"

enum {
    LZMA_PRESET = 1,
    ZSTD_LEVEL = 3,
    /* bzip2's run-length step can grow input by a quarter, and it must still be one block. */
    BZIP2_BLOCK_BYTES = 700000,
    BZIP2_HEADER_BYTES = 4,
    BZIP2_MAGIC_BITS = 48,
    BZIP2_TRAILER_BITS = 80,
};

#define BZIP2_END_MAGIC 0x177245385090U

typedef struct block {
    size_t size, raw_size;
    size_t unpadded; /* xz: bytes. bzip2: bits. */
    uint32_t check;
} block;

struct dv_joiner {
    const dv_packing *packing;
    uint32_t check, raw_size;
    uint64_t bits; /* bzip2's blocks do not end on byte boundaries. */
    unsigned bit_count;
    lzma_index *index;
    lzma_stream lzma;
};

struct dv_packing {
    size_t block_bytes;
    /* Appends one block. NULL leaves the bytes as they are. */
    void (*pack)(dv_slice raw, dv_piece *piece, block *packed);
    void (*begin)(dv_joiner *joiner, dv_buffer *out);
    /* NULL where blocks just follow each other. */
    void (*join)(dv_joiner *joiner, const block *packed, const char *bytes, dv_buffer *out);
    void (*end)(dv_joiner *joiner, dv_buffer *out);
};

/* With room for the worst case, a compressor fails only for want of memory. */
static void expect(bool succeeded)
{
    if (!succeeded)
        g_error("out of memory while compressing");
}

static void put_le32(char *at, uint32_t value)
{
    value = GUINT32_TO_LE(value);
    memcpy(at, &value, sizeof value);
}

static void add_le32(dv_buffer *out, uint32_t value)
{
    put_le32(dv_buffer_reserve(out, 4), value);
    out->size += 4;
}

#define ADD_LITERAL(out, bytes) dv_buffer_add(out, bytes, sizeof(bytes) - 1)

/* Deflate blocks that end on a byte boundary, none marked as the last. */
static void pack_deflate(dv_slice raw, dv_piece *piece)
{
    size_t room = raw.size + raw.size / 8 + DV_KIB;
    struct isal_zstream stream;
    isal_deflate_stateless_init(&stream);
    stream.level = 2;
    stream.level_buf = (uint8_t *)dv_buffer_reserve(&piece->scratch, ISAL_DEF_LVL2_DEFAULT);
    stream.level_buf_size = ISAL_DEF_LVL2_DEFAULT;
    stream.flush = FULL_FLUSH;
    stream.next_in = (uint8_t *)raw.data;
    stream.avail_in = (uint32_t)raw.size;
    stream.next_out = (uint8_t *)dv_buffer_reserve(&piece->bytes, room);
    stream.avail_out = (uint32_t)room;
    expect(isal_deflate_stateless(&stream) == COMP_OK);
    piece->bytes.size += room - stream.avail_out;
}

#define LAST_DEFLATE_BLOCK "\x03\x00"

static void pack_gzip(dv_slice raw, dv_piece *piece, block *packed)
{
    pack_deflate(raw, piece);
    packed->check = crc32_gzip_refl(0, (const uint8_t *)raw.data, raw.size);
}

static void begin_gzip(G_GNUC_UNUSED dv_joiner *joiner, dv_buffer *out)
{
    ADD_LITERAL(out, "\x1f\x8b\x08\0\0\0\0\0\0\x03");
}

static void join_gzip(dv_joiner *joiner, const block *packed, const char *bytes, dv_buffer *out)
{
    joiner->check = crc32_combine(joiner->check, packed->check, (z_off_t)packed->raw_size);
    joiner->raw_size += (uint32_t)packed->raw_size;
    dv_buffer_add(out, bytes, packed->size);
}

static void end_gzip(dv_joiner *joiner, dv_buffer *out)
{
    ADD_LITERAL(out, LAST_DEFLATE_BLOCK);
    add_le32(out, joiner->check);
    add_le32(out, joiner->raw_size);
}

static void pack_zlib(dv_slice raw, dv_piece *piece, block *packed)
{
    pack_deflate(raw, piece);
    packed->check = isal_adler32(1, (const uint8_t *)raw.data, raw.size);
}

static void begin_zlib(dv_joiner *joiner, dv_buffer *out)
{
    joiner->check = 1;
    ADD_LITERAL(out, "\x78\x9c");
}

static void join_zlib(dv_joiner *joiner, const block *packed, const char *bytes, dv_buffer *out)
{
    joiner->check = adler32_combine(joiner->check, packed->check, (z_off_t)packed->raw_size);
    dv_buffer_add(out, bytes, packed->size);
}

static void end_zlib(dv_joiner *joiner, dv_buffer *out)
{
    ADD_LITERAL(out, LAST_DEFLATE_BLOCK);
    add_le32(out, GUINT32_SWAP_LE_BE(joiner->check));
}

static void add_zstd_frame(dv_slice raw, dv_buffer *out)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    expect(context != NULL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size_t room = ZSTD_compressBound(raw.size);
    size_t size = ZSTD_compress2(context, dv_buffer_reserve(out, room), room, raw.data, raw.size);
    expect(!ZSTD_isError(size));
    out->size += size;
    ZSTD_freeCCtx(context);
}

static void pack_zstd(dv_slice raw, dv_piece *piece, G_GNUC_UNUSED block *packed)
{
    add_zstd_frame(raw, &piece->bytes);
}

/* An empty frame, without which a file with no rows would not be Zstandard. */
static void end_zstd(G_GNUC_UNUSED dv_joiner *joiner, dv_buffer *out)
{
    add_zstd_frame(dv_slice_of(""), out);
}

static void pack_lz4(dv_slice raw, dv_piece *piece, G_GNUC_UNUSED block *packed)
{
    const uint32_t stored = 1U << 31;
    char *header = dv_buffer_reserve(&piece->bytes, 4 + raw.size);
    size_t size = LZ4_compress_default(raw.data, header + 4, (int)raw.size, (int)raw.size - 1);
    put_le32(header, size > 0 ? (uint32_t)size : (uint32_t)raw.size | stored);
    if (size == 0) {
        size = raw.size;
        memcpy(header + 4, raw.data, size);
    }
    piece->bytes.size += 4 + size;
    add_le32(&piece->bytes, XXH32(header + 4, size, 0));
}

static void begin_lz4(G_GNUC_UNUSED dv_joiner *joiner, dv_buffer *out)
{
    /* Independent blocks of up to 1 MiB, each with a checksum. */
    static const char descriptor[] = "\x70\x60";
    ADD_LITERAL(out, "\x04\x22\x4d\x18");
    ADD_LITERAL(out, descriptor);
    dv_buffer_add_byte(out, (char)(XXH32(descriptor, 2, 0) >> 8));
}

static void end_lz4(G_GNUC_UNUSED dv_joiner *joiner, dv_buffer *out)
{
    add_le32(out, 0);
}

static void pack_snappy(dv_slice raw, dv_piece *piece, G_GNUC_UNUSED block *packed)
{
    size_t size = snappy_max_compressed_length(raw.size);
    char *chunk = dv_buffer_reserve(&piece->bytes, 8 + size);
    expect(snappy_compress(raw.data, raw.size, chunk + 8, &size) == SNAPPY_OK);
    uint32_t crc = ~crc32_iscsi((unsigned char *)raw.data, (int)raw.size, UINT32_MAX);
    put_le32(chunk, (uint32_t)(4 + size) << 8);
    put_le32(chunk + 4, (crc >> 15 | crc << 17) + 0xa282ead8U);
    piece->bytes.size += 8 + size;
}

static void begin_snappy(G_GNUC_UNUSED dv_joiner *joiner, dv_buffer *out)
{
    ADD_LITERAL(out, "\xff\x06\0\0sNaPpY");
}

static uint64_t bits_at(const char *bytes, size_t offset, unsigned count)
{
    uint64_t value = 0;
    for (size_t bit = offset; bit < offset + count; bit++)
        value = value << 1 | ((uint8_t)bytes[bit / 8] >> (7 - bit % 8) & 1);
    return value;
}

/* A whole stream of one block; `unpadded` is where its trailer starts. */
static void pack_bzip2(dv_slice raw, dv_piece *piece, block *packed)
{
    unsigned size = (unsigned)(raw.size + raw.size / 50 + DV_KIB);
    char *stream = dv_buffer_reserve(&piece->bytes, size);
    expect(BZ2_bzBuffToBuffCompress(stream, &size, (char *)raw.data, raw.size, 9, 0, 0) == BZ_OK);
    piece->bytes.size += size;
    packed->unpadded = (size_t)size * 8 - BZIP2_TRAILER_BITS;
    while (bits_at(stream, packed->unpadded, BZIP2_MAGIC_BITS) != BZIP2_END_MAGIC)
        packed->unpadded--;
    packed->check = (uint32_t)bits_at(stream, packed->unpadded + BZIP2_MAGIC_BITS, 32);
}

static void add_bits(dv_joiner *joiner, uint64_t value, unsigned count, dv_buffer *out)
{
    joiner->bits = joiner->bits << count | value;
    for (joiner->bit_count += count; joiner->bit_count >= 8; joiner->bit_count -= 8)
        dv_buffer_add_byte(out, (char)(joiner->bits >> (joiner->bit_count - 8)));
}

static void begin_bzip2(G_GNUC_UNUSED dv_joiner *joiner, dv_buffer *out)
{
    ADD_LITERAL(out, "BZh9");
}

static void join_bzip2(dv_joiner *joiner, const block *packed, const char *bytes, dv_buffer *out)
{
    size_t whole = packed->unpadded / 8;
    unsigned spare = packed->unpadded % 8;
    for (size_t i = BZIP2_HEADER_BYTES; i < whole; i++)
        add_bits(joiner, (uint8_t)bytes[i], 8, out);
    add_bits(joiner, bits_at(bytes, whole * 8, spare), spare, out);
    joiner->check = (joiner->check << 1 | joiner->check >> 31) ^ packed->check;
}

static void end_bzip2(dv_joiner *joiner, dv_buffer *out)
{
    add_bits(joiner, BZIP2_END_MAGIC, BZIP2_MAGIC_BITS, out);
    add_bits(joiner, joiner->check, 32, out);
    add_bits(joiner, 0, 7, out);
}

static void pack_xz(dv_slice raw, dv_piece *piece, block *packed)
{
    lzma_options_lzma options;
    lzma_lzma_preset(&options, LZMA_PRESET);
    lzma_filter filters[] = {{LZMA_FILTER_LZMA2, &options}, {LZMA_VLI_UNKNOWN, NULL}};
    lzma_block header = {.check = LZMA_CHECK_CRC64, .filters = filters};
    size_t room = lzma_block_buffer_bound(raw.size), size = 0;
    uint8_t *into = (uint8_t *)dv_buffer_reserve(&piece->bytes, room);
    expect(lzma_block_buffer_encode(&header, NULL, (const uint8_t *)raw.data, raw.size, into, &size,
                                    room) == LZMA_OK);
    piece->bytes.size += size;
    packed->unpadded = lzma_block_unpadded_size(&header);
}

static void begin_xz(dv_joiner *joiner, dv_buffer *out)
{
    joiner->index = lzma_index_init(NULL);
    uint8_t header[LZMA_STREAM_HEADER_SIZE];
    lzma_stream_flags flags = {.check = LZMA_CHECK_CRC64};
    expect(joiner->index && lzma_stream_header_encode(&flags, header) == LZMA_OK);
    dv_buffer_add(out, header, sizeof header);
}

static void join_xz(dv_joiner *joiner, const block *packed, const char *bytes, dv_buffer *out)
{
    expect(lzma_index_append(joiner->index, NULL, packed->unpadded, packed->raw_size) == LZMA_OK);
    dv_buffer_add(out, bytes, packed->size);
}

static void end_xz(dv_joiner *joiner, dv_buffer *out)
{
    size_t room = lzma_index_size(joiner->index), size = 0;
    lzma_stream_flags flags = {.check = LZMA_CHECK_CRC64, .backward_size = room};
    uint8_t *into = (uint8_t *)dv_buffer_reserve(out, room + LZMA_STREAM_HEADER_SIZE);
    expect(lzma_index_buffer_encode(joiner->index, into, &size, room) == LZMA_OK);
    expect(lzma_stream_footer_encode(&flags, into + size) == LZMA_OK);
    out->size += size + LZMA_STREAM_HEADER_SIZE;
}

static void begin_lzma(dv_joiner *joiner, G_GNUC_UNUSED dv_buffer *out)
{
    lzma_options_lzma options;
    lzma_lzma_preset(&options, LZMA_PRESET);
    expect(lzma_alone_encoder(&joiner->lzma, &options) == LZMA_OK);
}

/* Returns whether the stream has ended. */
static bool step_lzma(lzma_stream *stream, lzma_action action, dv_buffer *out)
{
    const size_t room = 64 * DV_KIB;
    stream->next_out = (uint8_t *)dv_buffer_reserve(out, room);
    stream->avail_out = room;
    lzma_ret result = lzma_code(stream, action);
    expect(result == LZMA_OK || result == LZMA_STREAM_END);
    out->size += room - stream->avail_out;
    return result == LZMA_STREAM_END;
}

static void join_lzma(dv_joiner *joiner, const block *packed, const char *bytes, dv_buffer *out)
{
    joiner->lzma.next_in = (const uint8_t *)bytes;
    joiner->lzma.avail_in = packed->size;
    while (joiner->lzma.avail_in > 0)
        step_lzma(&joiner->lzma, LZMA_RUN, out);
}

static void end_lzma(dv_joiner *joiner, dv_buffer *out)
{
    for (bool ended = false; !ended;)
        ended = step_lzma(&joiner->lzma, LZMA_FINISH, out);
}

static const dv_packing packings[DV_COMPRESSION_COUNT] = {
    [DV_GZIP] = {DV_MIB, pack_gzip, begin_gzip, join_gzip, end_gzip},
    [DV_DEFLATE] = {DV_MIB, pack_zlib, begin_zlib, join_zlib, end_zlib},
    [DV_ZSTD] = {DV_MIB, pack_zstd, NULL, NULL, end_zstd},
    [DV_LZ4] = {DV_MIB, pack_lz4, begin_lz4, NULL, end_lz4},
    [DV_SNAPPY] = {64 * DV_KIB, pack_snappy, begin_snappy, NULL, NULL},
    [DV_BZIP2] = {BZIP2_BLOCK_BYTES, pack_bzip2, begin_bzip2, join_bzip2, end_bzip2},
    [DV_XZ] = {DV_MIB, pack_xz, begin_xz, join_xz, end_xz},
    [DV_LZMA] = {DV_MIB, NULL, begin_lzma, join_lzma, end_lzma},
};

const dv_packing *dv_packing_of(dv_compression compression)
{
    return packings[compression].block_bytes > 0 ? &packings[compression] : NULL;
}

bool dv_packing_is_serial(const dv_packing *packing)
{
    return !packing->pack;
}

void dv_pack(const dv_packing *packing, dv_slice raw, dv_piece *piece)
{
    piece->bytes.size = piece->blocks.size = 0;
    while (raw.size > 0) {
        dv_slice part = {raw.data, MIN(raw.size, packing->block_bytes)};
        block packed = {.raw_size = part.size};
        size_t start = piece->bytes.size;
        if (packing->pack)
            packing->pack(part, piece, &packed);
        else
            dv_buffer_add(&piece->bytes, part.data, part.size);
        packed.size = piece->bytes.size - start;
        dv_buffer_add(&piece->blocks, &packed, sizeof packed);
        raw = dv_slice_from(raw, part.size);
    }
}

size_t dv_piece_memory(const dv_piece *piece)
{
    return piece->bytes.capacity + piece->blocks.capacity + piece->scratch.capacity;
}

void dv_piece_clear(dv_piece *piece)
{
    dv_buffer_clear(&piece->bytes);
    dv_buffer_clear(&piece->blocks);
    dv_buffer_clear(&piece->scratch);
}

dv_joiner *dv_joiner_new(const dv_packing *packing, dv_buffer *out)
{
    dv_joiner *joiner = g_new(dv_joiner, 1);
    *joiner = (dv_joiner){.packing = packing, .lzma = LZMA_STREAM_INIT};
    if (packing->begin)
        packing->begin(joiner, out);
    return joiner;
}

void dv_joiner_add(dv_joiner *joiner, const dv_piece *piece, dv_buffer *out)
{
    const char *bytes = piece->bytes.data;
    for (size_t at = 0; at < piece->blocks.size; at += sizeof(block)) {
        block packed;
        memcpy(&packed, piece->blocks.data + at, sizeof packed);
        if (joiner->packing->join)
            joiner->packing->join(joiner, &packed, bytes, out);
        else
            dv_buffer_add(out, bytes, packed.size);
        bytes += packed.size;
    }
}

void dv_joiner_end(dv_joiner *joiner, dv_buffer *out)
{
    if (joiner->packing->end)
        joiner->packing->end(joiner, out);
}

void dv_joiner_free(dv_joiner *joiner)
{
    if (!joiner)
        return;
    lzma_index_end(joiner->index, NULL);
    lzma_end(&joiner->lzma);
    g_free(joiner);
}
