/* UTF-8 to another encoding, exactly or not at all. One thread uses it at a time. */
#pragma once

#include "core/buffer.h"
#include "io/charset.h"

typedef struct dv_transcoder dv_transcoder;

dv_transcoder *dv_transcoder_new(const dv_charset *charset);
/* Accepts NULL. */
void dv_transcoder_free(dv_transcoder *transcoder);
/* Appends text that starts and ends in the initial shift state. Returns false, and appends
 * nothing, where it would not read back the same. */
bool dv_transcode(dv_transcoder *transcoder, dv_slice text, dv_buffer *out);
