#include "io/output/recoder.h"

#include <iconv.h>
#include <stdint.h>

enum {
    /* ISO-2022 can put an escape sequence before each character. */
    MAX_GROWTH = 8,
    SHIFT_BYTES = 16,
};

struct dv_recoder {
    iconv_t there, back;
    dv_buffer read_back;
};

dv_recoder *dv_recoder_new(const dv_charset *charset)
{
    dv_recoder *recoder = g_new0(dv_recoder, 1);
    recoder->there = iconv_open(charset->name, "UTF-8");
    recoder->back = iconv_open("UTF-8", charset->name);
    if ((intptr_t)recoder->there == -1 || (intptr_t)recoder->back == -1)
        g_error("cannot load the encoding %s", charset->name);
    return recoder;
}

void dv_recoder_free(dv_recoder *recoder)
{
    if (!recoder)
        return;
    iconv_close(recoder->there);
    iconv_close(recoder->back);
    dv_buffer_clear(&recoder->read_back);
    g_free(recoder);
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
bool dv_recode(dv_recoder *recoder, dv_slice text, dv_buffer *out)
{
    if (text.size == 0)
        return true;
    dv_slice encoded = convert(recoder->there, text, text.size * MAX_GROWTH + SHIFT_BYTES, out);
    if (!encoded.data)
        return false;
    dv_slice decoded =
        convert(recoder->back, encoded, text.size + SHIFT_BYTES, &recoder->read_back);
    if (!decoded.data || !dv_slice_equal(decoded, text))
        return false;
    out->size += encoded.size;
    return true;
}
