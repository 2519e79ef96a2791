/* The compressions: their names, and how a file shows which it has. */
#pragma once

#include "core/slice.h"

/* In the order of the choices of `connector.compression`. */
typedef enum dv_compression {
    DV_COMPRESSION_AUTO,
    DV_COMPRESSION_NONE,
    DV_GZIP,
    DV_BZIP2,
    DV_XZ,
    DV_ZSTD,
    DV_LZ4,
    DV_SNAPPY,
    DV_DEFLATE, /* With zlib's wrapper. */
    DV_LZMA,
    /* From here on they can only be read. */
    DV_BROTLI,
    DV_COMPRESS,
    DV_DEFLATE64,
    DV_COMPRESSION_COUNT,
} dv_compression;

/* By dv_compression, and NULL-ended. */
extern const char *const dv_compression_names[];

/* The suffix that is written, with its dot; empty for none. */
const char *dv_compression_suffix(dv_compression compression);
/* What the suffix of `name` says, or DV_COMPRESSION_NONE. *stem is the length without it. */
dv_compression dv_compression_of_name(const char *name, size_t *stem);
/* What the first bytes of a file say, or DV_COMPRESSION_NONE. */
dv_compression dv_compression_of_content(dv_slice start);

/* Whether a file that starts so is in one of the formats that are compressed within. */
bool dv_is_parquet(dv_slice start);
bool dv_is_orc(dv_slice start);
/* Whether the format has room for one; zstd and lz4 may be written without. */
static inline bool dv_compression_has_checksum(dv_compression compression)
{
    return compression != DV_LZMA && compression != DV_BROTLI && compression != DV_COMPRESS &&
           compression != DV_DEFLATE64;
}

/* By its suffix. */
bool dv_names_spreadsheet(dv_slice name);
/* Whether `name` ends with `suffix`, in any letter case. */
bool dv_has_suffix(dv_slice name, const char *suffix);
