/* Text in another encoding, read as UTF-8. */
#pragma once

#include "io/charset.h"
#include "io/stream.h"

/* Reads need room for a few characters. Borrows `from`. */
dv_stream *dv_transcode(dv_feed *from, const dv_charset *charset);
