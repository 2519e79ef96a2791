#include "io/output/transcoder.h"

#include <iconv.h>
#include <stdint.h>

enum {
    /* ISO-2022 can put an escape sequence before each character. */
    MAX_GROWTH = 8,
    SHIFT_BYTES = 16,
};

struct dv_transcoder {
    iconv_t there, back;
    dv_buffer read_back;
};

dv_transcoder *dv_transcoder_new(const dv_charset *charset)
{
    dv_transcoder *transcoder = g_new0(dv_transcoder, 1);
    transcoder->there = iconv_open(charset->name, "UTF-8");
    transcoder->back = iconv_open("UTF-8", charset->name);
    if ((intptr_t)transcoder->there == -1 || (intptr_t)transcoder->back == -1)
        g_error("cannot load the encoding %s", charset->name);
    return transcoder;
}

void dv_transcoder_free(dv_transcoder *transcoder)
{
    if (!transcoder)
        return;
    iconv_close(transcoder->there);
    iconv_close(transcoder->back);
    dv_buffer_clear(&transcoder->read_back);
    g_free(transcoder);
}

/* Converts into the room after `out`'s bytes. The result has NULL data on failure. */
static dv_slice convert(iconv_t converter, dv_slice text, size_t room, dv_buffer *out)
{
    char *from = (char *)text.data, *start = dv_buffer_reserve(out, room), *to = start;
    bool converted = iconv(converter, &from, &text.size, &to, &room) != (size_t)-1;
    converted = iconv(converter, NULL, NULL, &to, &room) != (size_t)-1 && converted;
    return (dv_slice){converted ? start : NULL, (size_t)(to - start)};
}

/* iconv drops some characters and merges others without saying so, hence the way back. */
bool dv_transcode(dv_transcoder *transcoder, dv_slice text, dv_buffer *out)
{
    if (text.size == 0)
        return true;
    dv_slice encoded = convert(transcoder->there, text, text.size * MAX_GROWTH + SHIFT_BYTES, out);
    if (!encoded.data)
        return false;
    dv_slice decoded =
        convert(transcoder->back, encoded, text.size + SHIFT_BYTES, &transcoder->read_back);
    if (!decoded.data || !dv_slice_equal(decoded, text))
        return false;
    out->size += encoded.size;
    return true;
}
