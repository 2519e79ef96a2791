/* Reads compressed files: every member, with every checksum checked. */
#pragma once

#include "io/compression.h"
#include "io/stream.h"

/* Borrows `from`. */
dv_stream *dv_decompress(dv_feed *from, dv_compression compression);

/* These fail, saying how far the bytes that were already read can be trusted. */
bool dv_fail_cut_off(dv_error *err, const char *format);
bool dv_fail_damaged(dv_error *err, const char *format, const char *reason);
bool dv_fail_not_compressed(dv_error *err, const char *format);
