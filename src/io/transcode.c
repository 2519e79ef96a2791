#include "io/transcode.h"

#include <errno.h>
#include <iconv.h>

#include "io/input.h"

/* An invalid byte becomes two: a lead that UTF-8 never has, with its top two bits, and the rest. */
#define ESCAPE 0xf8
#define IS_ESCAPE(byte) (((byte)&0xfc) == ESCAPE)

typedef struct transcoder {
    dv_stream stream;
    dv_feed *from;
    iconv_t converter;
    size_t unit;
} transcoder;

/* Converts what has been read, stopping where the room or a whole character runs out. */
static void convert(transcoder *t, char **out, size_t *room)
{
    dv_slice *in = &t->from->ahead;
    while (in->size > 0 &&
           iconv(t->converter, (char **)&in->data, &in->size, out, room) == (size_t)-1) {
        if (errno == E2BIG || (errno == EINVAL && !t->from->at_end) || *room < 2 * t->unit)
            return;
        for (size_t i = MIN(t->unit, in->size); i > 0; i--) {
            unsigned char byte = (unsigned char)in->data[0];
            *(*out)++ = (char)(ESCAPE | byte >> 6);
            *(*out)++ = (char)(0x80 | (byte & 0x3f));
            *room -= 2;
            dv_feed_consume(t->from, 1);
        }
    }
}

static ssize_t transcoder_read(dv_stream *stream, char *into, size_t room, dv_error *err)
{
    transcoder *t = (transcoder *)stream;
    char *out = into;
    for (convert(t, &out, &room); out == into; convert(t, &out, &room)) {
        if (t->from->at_end) {
            /* Some encodings hold a letter back in case an accent follows. */
            iconv(t->converter, NULL, NULL, &out, &room);
            break;
        }
        ssize_t size = dv_feed_fill(t->from, err);
        if (size < 0)
            return size;
    }
    return out - into;
}

static void transcoder_close(dv_stream *stream)
{
    iconv_close(((transcoder *)stream)->converter);
    g_free(stream);
}

dv_stream *dv_transcode(dv_feed *from, const dv_charset *charset)
{
    transcoder *t = g_new(transcoder, 1);
    *t = (transcoder){
        .stream = {.read = transcoder_read, .close = transcoder_close},
        .from = from,
        .converter = iconv_open("UTF-8", charset->name),
        .unit = charset->unit,
    };
    return &t->stream;
}

static void encode(iconv_t converter, dv_slice *text, dv_buffer *out)
{
    size_t before = 4 * text->size + 16;
    size_t room = before;
    char *next = dv_buffer_reserve(out, room);
    iconv(converter, (char **)&text->data, &text->size, &next, &room);
    iconv(converter, NULL, NULL, &next, &room);
    out->size += before - room;
}

void dv_input_restore(const char *encoding, dv_slice text, dv_buffer *out)
{
    if (!encoding) {
        dv_buffer_add(out, text.data, text.size);
        return;
    }
    iconv_t converter = iconv_open(encoding, "UTF-8");
    while (text.size > 0) {
        const unsigned char *bytes = (const unsigned char *)text.data;
        size_t plain = 0;
        while (plain < text.size && !IS_ESCAPE(bytes[plain]))
            plain++;
        dv_slice run = {text.data, plain};
        encode(converter, &run, out);
        dv_buffer_add(out, run.data, run.size);
        if (plain + 1 < text.size)
            dv_buffer_add_byte(out, (char)(bytes[plain] << 6 | (bytes[plain + 1] & 0x3f)));
        text = dv_slice_from(text, MIN(plain + 2, text.size));
    }
    iconv_close(converter);
}
