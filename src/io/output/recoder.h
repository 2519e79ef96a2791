/* UTF-8 to another encoding, exactly or not at all. One thread uses it at a time. */
#pragma once

#include "core/buffer.h"
#include "io/charset.h"

typedef struct dv_recoder dv_recoder;

dv_recoder *dv_recoder_new(const dv_charset *charset);
/* Accepts NULL. */
void dv_recoder_free(dv_recoder *recoder);
/* Appends text that starts and ends in the initial shift state. Returns false, and appends
 * nothing, where it would not read back the same. */
bool dv_recode(dv_recoder *recoder, dv_slice text, dv_buffer *out);
