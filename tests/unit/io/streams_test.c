/* The layers of a source, fed a few bytes at a time: where input is cut must not matter. */
#include <glib/gstdio.h>

#include "io/decompress/decompress.h"
#include "io/glob.h"
#include "io/input.h"
#include "io/transcode.h"

typedef struct dribble {
    dv_stream stream;
    dv_slice left;
    int most;
} dribble;

static ssize_t dribble_read(dv_stream *stream, char *into, size_t room, dv_error *err)
{
    (void)err;
    dribble *d = (dribble *)stream;
    size_t size = (size_t)g_random_int_range(0, d->most + 1);
    if (size == 0)
        return DV_READ_IDLE;
    size = MIN(size, MIN(room, d->left.size));
    memcpy(into, d->left.data, size);
    d->left = dv_slice_from(d->left, size);
    return (ssize_t)size;
}

static void dribble_close(dv_stream *stream)
{
    g_free(stream);
}

static dv_feed *feed_of(dv_slice bytes, int most)
{
    dribble *d = g_new(dribble, 1);
    *d = (dribble){{.read = dribble_read, .close = dribble_close}, bytes, most};
    return dv_feed_new(&d->stream);
}

/* Closes the stream. NULL where it fails. */
static GString *drain(dv_stream *stream, int most, dv_error *err)
{
    GString *all = g_string_new(NULL);
    g_autofree char *bytes = g_malloc((size_t)most);
    ssize_t size;
    while ((size = dv_stream_wait(stream, bytes, (size_t)g_random_int_range(1, most + 1), err)) > 0)
        g_string_append_len(all, bytes, size);
    dv_stream_close(stream);
    if (size == 0)
        return all;
    g_string_free(all, true);
    return NULL;
}

static GString *decompress(dv_slice packed, dv_compression compression, int most, dv_error *err)
{
    dv_feed *feed = feed_of(packed, most);
    GString *plain = drain(dv_decompress(feed, compression), most, err);
    dv_feed_free(feed);
    return plain;
}

typedef struct format {
    const char *command; /* Compresses the file `in` to standard output. */
    dv_compression compression;
    bool has_checksum;
} format;

static const format formats[] = {
    {"gzip -c in", DV_GZIP, true},
    {"bzip2 -c in", DV_BZIP2, true},
    {"xz -0 -c in", DV_XZ, true},
    {"zstd -q -c in", DV_ZSTD, true},
    {"lz4 -q -c in", DV_LZ4, true},
    {"xz -0 --format=lzma -c in", DV_LZMA, false},
    {"brotli -q 5 -c in", DV_BROTLI, false},
    /* The member's data follows a header of 32 bytes, which has its size at byte 18. */
    {"7z a -tzip -mm=Deflate64 in.zip in >/dev/null && "
     "tail -c +33 in.zip | head -c $(od -An -tu4 -j18 -N4 in.zip)",
     DV_DEFLATE64, false},
};

static GBytes *compress(const format *f, const GString *plain)
{
    g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
    g_autofree char *in = g_build_filename(directory, "in", NULL);
    g_autofree char *out = g_build_filename(directory, "out", NULL);
    g_autofree char *script = g_strdup_printf("(%s) >out && rm in*", f->command);
    g_assert_true(g_file_set_contents(in, plain->str, (gssize)plain->len, NULL));
    int status = -1;
    g_spawn_sync(directory, (char *[]){"sh", "-c", script, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL,
                 NULL, NULL, NULL, &status, NULL);
    g_assert_cmpint(status, ==, 0);
    char *packed;
    gsize size;
    g_assert_true(g_file_get_contents(out, &packed, &size, NULL));
    g_assert_cmpint(g_remove(out) + g_remove(directory), ==, 0);
    return g_bytes_new_take(packed, size);
}

/* Text, then noise that is stored as it is, then the same text from further back than 32 KiB. */
static GString *sample(int lines, int noise)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < lines; i++)
        g_string_append_printf(text, "%d,row %d\n", i, g_random_int_range(0, 1000));
    GString *all = g_string_new(text->str);
    for (int i = 0; i < noise; i++)
        g_string_append_c(all, (char)g_random_int());
    g_string_append(all, text->str);
    g_string_append_printf(all, "%*s", noise, "");
    return all;
}

static void test_any_cuts_give_the_same_bytes(const void *data)
{
    const format *f = data;
    g_autoptr(GString) plain = sample(1500, 30000);
    g_autoptr(GBytes) packed = compress(f, plain);
    dv_slice one;
    one.data = g_bytes_get_data(packed, &one.size);
    g_autoptr(GString) twice = g_string_new_len(one.data, (gssize)one.size);
    g_string_append_len(twice, one.data, (gssize)one.size);
    g_autoptr(GString) once = g_string_new_len(plain->str, (gssize)plain->len);
    g_string_append_len(plain, once->str, (gssize)once->len);
    for (int most = 2; most < 1000000; most *= 40) {
        dv_error err = {0};
        g_autoptr(GString) got =
            decompress((dv_slice){twice->str, twice->len}, f->compression, most, &err);
        g_assert_cmpstr(err.text, ==, "");
        g_assert_cmpmem(got->str, got->len, plain->str, plain->len);
    }
}

static void test_every_cut_and_flip_is_noticed(const void *data)
{
    const format *f = data;
    g_autoptr(GString) plain = sample(40, 20);
    gsize size;
    g_autofree char *packed = g_bytes_unref_to_data(compress(f, plain), &size);
    for (size_t at = 0; at < size; at++) {
        dv_error err;
        g_assert_null(decompress((dv_slice){packed, at}, f->compression, 100, &err));
        g_assert_nonnull(strstr(err.text, "cut off"));

        char original = packed[at];
        packed[at] = (char)(original ^ 1 << g_random_int_range(0, 8));
        g_autoptr(GString) got = decompress((dv_slice){packed, size}, f->compression, 100, &err);
        if (got && f->has_checksum)
            g_assert_cmpmem(got->str, got->len, plain->str, plain->len);
        packed[at] = original;
    }
}

#define BYTES(text)            \
    {                          \
        text, sizeof(text) - 1 \
    }

static void test_decoding_is_undone_exactly(void)
{
    static const struct {
        const char *encoding;
        dv_slice stored;
        const char *text; /* NULL where some bytes are invalid. */
    } cases[] = {
        {"Cp1252", BYTES("caf\xe9 \x80"), "café €"}, {"ISO8859_15", BYTES("\xa4"), "€"},
        {"Shift_JIS", BYTES("\\\x95\x5c"), "\\表"},  {"UTF-16", BYTES("\0a\xd8\x3d\xde\x00"), "a😀"},
        {"windows-1258", BYTES("ba"), "ba"},         {"windows-1252", BYTES("a\x81z"), NULL},
        {"US-ASCII", BYTES("a\xff\xfez"), NULL},     {"UTF-16LE", BYTES("a\0\x3d\xd8z\0\n"), NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        dv_charset charset;
        dv_error err;
        g_assert_true(dv_charset_find(cases[i].encoding, &charset));
        dv_feed *stored = feed_of(cases[i].stored, 1);
        g_autoptr(GString) text =
            drain(&dv_feed_new(dv_transcode(stored, &charset))->stream, 2, &err);
        dv_feed_free(stored);
        if (cases[i].text)
            g_assert_cmpstr(text->str, ==, cases[i].text);
        else
            g_assert_false(g_utf8_validate(text->str, -1, NULL));
        dv_buffer again = {0};
        dv_input_restore(charset.name, (dv_slice){text->str, text->len}, &again);
        g_assert_cmpmem(again.data, again.size, cases[i].stored.data, cases[i].stored.size);
        dv_buffer_clear(&again);
    }
    dv_charset charset;
    g_assert_false(dv_charset_find("ASCII//IGNORE", &charset));
    g_assert_false(dv_charset_find("", &charset));
}

static void test_globs_follow_java(void)
{
    static const struct {
        const char *glob, *matched, *unmatched;
    } cases[] = {
        {"*.csv", "a.b.csv", "d/a.csv"},
        {"**/*.csv", "/d/e/a.csv", "a.csv"},
        {"a?c", "aéc", "a/c"},
        {"*.{csv,t?t}", "a.txt", "a.csv,txt"},
        {"[a-c^]", "^", "d"},
        {"x[!a-c]y", "xdy", "x/y"},
        {"[*\\]", "\\", "a"},
        {"\\*(a)+$,}", "*(a)+$,}", "x(a)+$,}"},
        {"a*", "a\n\xff", "A"},
    };
    dv_error err;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GRegex) glob = dv_glob_compile(cases[i].glob, &err);
        g_assert_true(dv_glob_matches(glob, cases[i].matched));
        g_assert_false(dv_glob_matches(glob, cases[i].unmatched));
    }
    for (const char *const *bad = DV_CHOICES("[a", "{a,b", "a\\", "[z-a]", "[]"); *bad; bad++)
        g_assert_null(dv_glob_compile(*bad, &err));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_random_set_seed(1);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        const char *name = dv_compression_names[formats[i].compression];
        g_autofree char *cuts = g_strdup_printf("/io/%s/cuts", name);
        g_autofree char *damage = g_strdup_printf("/io/%s/damage", name);
        g_test_add_data_func(cuts, &formats[i], test_any_cuts_give_the_same_bytes);
        g_test_add_data_func(damage, &formats[i], test_every_cut_and_flip_is_noticed);
    }
    g_test_add_func("/io/decoding", test_decoding_is_undone_exactly);
    g_test_add_func("/io/globs", test_globs_follow_java);
    return g_test_run();
}
