#include "io/compression.h"

#include <glib.h>

const char *const dv_compression_names[] = {
    "auto",   "none",    "gzip", "bzip2",  "xz", "zstd",      "lz4",
    "snappy", "deflate", "lzma", "brotli", "z",  "deflate64", NULL,
};

/* The first suffix of each compression is the one that is written. */
static const struct {
    dv_compression compression;
    const char *suffix;
} suffixes[] = {
    {DV_GZIP, ".gz"},         {DV_GZIP, ".gzip"},     {DV_BZIP2, ".bz2"},
    {DV_XZ, ".xz"},           {DV_ZSTD, ".zstd"},     {DV_ZSTD, ".zst"},
    {DV_LZ4, ".lz4"},         {DV_SNAPPY, ".snappy"}, {DV_SNAPPY, ".sz"},
    {DV_DEFLATE, ".deflate"}, {DV_DEFLATE, ".zz"},    {DV_LZMA, ".lzma"},
    {DV_BROTLI, ".br"},       {DV_COMPRESS, ".Z"},    {DV_DEFLATE64, ".deflate64"},
};

#define SIGNATURE(compression, bytes) \
    {                                 \
        compression,                  \
        {                             \
            bytes, sizeof(bytes) - 1  \
        }                             \
    }

/* A question mark stands for any byte. Short signatures take in the fields that follow them, since
 * text can start with BZh, and BSON with any number. */
static const struct {
    dv_compression compression;
    dv_slice bytes;
} signatures[] = {
    SIGNATURE(DV_GZIP, "\x1f\x8b\x08"),
    SIGNATURE(DV_BZIP2, "BZh?1AY&SY"),
    SIGNATURE(DV_BZIP2, "BZh?\x17rE8P\x90"),
    SIGNATURE(DV_XZ, "\3757zXZ\0"),
    SIGNATURE(DV_ZSTD, "\x28\xb5\x2f\xfd"),
    SIGNATURE(DV_ZSTD, "\x50\x2a\x4d\x18"),
    SIGNATURE(DV_LZ4, "\x04\x22\x4d\x18"),
    SIGNATURE(DV_SNAPPY, "\xff\x06\0\0sNaPpY"),
    SIGNATURE(DV_LZMA, "\x5d\0???\xff\xff\xff\xff\xff\xff\xff\xff"),
    SIGNATURE(DV_COMPRESS, "\x1f\x9d\x90"),
};

const char *dv_compression_suffix(dv_compression compression)
{
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        if (suffixes[i].compression == compression)
            return suffixes[i].suffix;
    return "";
}

/* Text may start with the same letters, but has no control characters soon after them. */
static bool starts_binary(dv_slice start, const char *magic)
{
    if (!dv_slice_starts_with(start, dv_slice_of(magic)))
        return false;
    for (size_t i = 0; i < start.size && i < 32; i++)
        if ((unsigned char)start.data[i] < ' ' && !dv_is_blank(start.data[i]))
            return true;
    return false;
}

bool dv_is_parquet(dv_slice start)
{
    return starts_binary(start, "PAR1");
}

bool dv_is_orc(dv_slice start)
{
    return starts_binary(start, "ORC");
}

bool dv_has_suffix(dv_slice name, const char *suffix)
{
    size_t size = strlen(suffix);
    return name.size >= size &&
           g_ascii_strncasecmp(name.data + name.size - size, suffix, size) == 0;
}

bool dv_names_spreadsheet(dv_slice name)
{
    return dv_has_suffix(name, ".xlsx") || dv_has_suffix(name, ".xlsm") ||
           dv_has_suffix(name, ".xls") || dv_has_suffix(name, ".ods");
}

dv_compression dv_compression_of_name(const char *name, size_t *stem)
{
    dv_slice whole = dv_slice_of(name);
    *stem = whole.size;
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        if (dv_has_suffix(whole, suffixes[i].suffix)) {
            *stem -= strlen(suffixes[i].suffix);
            return suffixes[i].compression;
        }
    }
    return DV_COMPRESSION_NONE;
}

static bool has_signature(dv_slice start, dv_slice signature)
{
    for (size_t i = 0; i < signature.size; i++)
        if (i == start.size || (signature.data[i] != '?' && signature.data[i] != start.data[i]))
            return false;
    return true;
}

/* The length of a BSON document can look like zlib's two bytes, but its fourth byte is 0. */
static bool is_zlib(dv_slice start)
{
    return start.size > 3 && start.data[0] == 'x' && start.data[3] != 0 &&
           (start.data[1] == '\x01' || start.data[1] == '\x9c' || start.data[1] == '\xda');
}

dv_compression dv_compression_of_content(dv_slice start)
{
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++)
        if (has_signature(start, signatures[i].bytes))
            return signatures[i].compression;
    return is_zlib(start) ? DV_DEFLATE : DV_COMPRESSION_NONE;
}
