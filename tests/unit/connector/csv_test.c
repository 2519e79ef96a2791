/* Seeded properties of CSV reading: it agrees with libcsv, the vectorised path agrees with the
 * general one, and neither depends on where the bytes are cut. */
#include <csv.h>

#include "../support.h"
#include "connector/csv/csv.h"
#include "connector/csv/parser.h"
#include "core/lines.h"

#define WIDTH 3
#define ROUNDS (g_test_thorough() ? 4000 : 40)

static const dv_field by_index[WIDTH] = {
    {DV_FIELD_INDEX, .index = 0}, {DV_FIELD_INDEX, .index = 1}, {DV_FIELD_INDEX, .index = 2}};
static const dv_projection projection = {.fields = by_index, .width = WIDTH};

static const dv_settings *settings_of(const char *options)
{
    g_autofree char *text = g_strdup_printf("connector.csv { %s }", options);
    return test_settings(text, &dv_input_section, dv_csv_connector.section, NULL);
}

static void show_field(GString *out, const void *bytes, size_t size, bool is_null)
{
    g_string_append(out, is_null ? "null" : "<");
    g_string_append_len(out, bytes, is_null ? 0 : (gssize)size);
    g_string_append(out, is_null ? " " : "> ");
}

static void show_cell(GString *out, dv_cell cell)
{
    if (cell.tag != DV_UNSET)
        show_field(out, cell.bytes, cell.size, cell.tag == DV_NULL);
}

static dv_parser *begin(const dv_settings *settings, dv_slice bytes, dv_frame *preamble)
{
    static const dv_source source = {.name = "test", .label = "test"};
    dv_opening opening = {dv_settings_at(settings, "connector.csv"), &source, bytes,
                          .at_end = true};
    dv_parser *parser;
    dv_error err;
    if (!dv_csv_connector.begin(&opening, &parser, preamble, &err))
        g_error("%s", err.text);
    return parser;
}

static void show_batch(GString *out, const dv_batch *batch)
{
    for (size_t row = 0; row < batch->count; row++) {
        for (size_t i = 0; i < WIDTH && !batch->records[row].problem; i++)
            show_cell(out, dv_batch_row(batch, row)[i]);
        g_string_append(out, batch->records[row].problem ? "rejected\n" : "\n");
    }
}

/* Reads as the executor does: `chunk` bytes at a time, and more when the connector asks. */
static char *read_in_chunks(const dv_settings *settings, dv_slice text, size_t chunk, size_t limit)
{
    GString *out = g_string_new("");
    dv_frame frame;
    dv_arena arena = {0};
    dv_batch batch = {0};
    dv_parser *parser = begin(settings, text, &frame);
    const dv_decoder *decoder = dv_csv_connector.decoder(parser, &projection, &arena);
    for (size_t size = chunk; (text = dv_slice_from(text, frame.size)).size > 0;) {
        dv_error err;
        dv_slice part = {text.data, MIN(size, text.size)};
        g_autofree char *exact = g_memdup2(part.data, part.size);
        g_assert_true(dv_csv_connector.frame(parser, (dv_slice){exact, part.size}, size > text.size,
                                             limit, &frame, &err));
        g_assert_true(frame.size > 0 || size <= text.size);
        g_assert_cmpuint(frame.records, <=, limit);
        g_assert_cmpuint(frame.lines, ==, dv_count_lines((dv_slice){exact, frame.size}));
        size = frame.size > 0 ? chunk : 2 * size;
        dv_batch_reset(&batch);
        dv_buffer_add(&batch.bytes, text.data, frame.size);
        dv_batch_shape(&batch, WIDTH, frame.records);
        dv_csv_connector.decode(decoder, &batch);
        show_batch(out, &batch);
    }
    dv_csv_connector.free_parser(parser);
    dv_batch_clear(&batch);
    dv_arena_clear(&arena);
    return g_string_free(out, false);
}

static void take_field(void *bytes, size_t size, void *out)
{
    show_field(out, bytes, size, !bytes);
}

static void take_row(int ending, void *out)
{
    (void)ending;
    g_string_append(out, "\n");
}

static char *read_with_libcsv(dv_slice text)
{
    GString *out = g_string_new("");
    struct csv_parser parser;
    g_assert_cmpint(csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_EMPTY_IS_NULL), ==, 0);
    g_assert_cmpuint(csv_parse(&parser, text.data, text.size, take_field, take_row, out), ==,
                     text.size);
    g_assert_cmpint(csv_fini(&parser, take_field, take_row, out), ==, 0);
    csv_free(&parser);
    return g_string_free(out, false);
}

static void add_some(GString *text, GRand *random, int most, const char *const *pieces)
{
    int choices = (int)g_strv_length((char **)pieces);
    for (int n = g_rand_int_range(random, 0, most + 1); n > 0; n--)
        g_string_append(text, pieces[g_rand_int_range(random, 0, choices)]);
}

static GString *valid_file(GRand *random)
{
    GString *text = g_string_new("");
    for (int row = 0; row < 12; row++) {
        add_some(text, random, row > 0 ? 2 : 0, DV_CHOICES("\n", "\r\n", "\r"));
        g_string_append(text, row > 0 ? "\n" : "");
        for (int field = 0; field < WIDTH; field++) {
            const char *quote = g_rand_boolean(random) ? "\"" : "";
            g_string_append_printf(text, "%s%s", field > 0 ? "," : "", quote);
            add_some(
                text, random, 7,
                *quote ? DV_CHOICES("a", "longer words", "\"\"", ",", "\n", "\r", "\r\n", "\\", " ")
                       : DV_CHOICES("b", "1234567", "é", "\\", ";", "x y"));
            g_string_append(text, quote);
        }
    }
    g_string_append(text, "\nthe,last,row");
    return text;
}

static void test_agrees_with_libcsv(void)
{
    const dv_settings *settings =
        settings_of("header = false, delimiter = \",\", escape = \"\\\"\"");
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < ROUNDS / 4; round++) {
        g_autoptr(GString) file = valid_file(random);
        dv_slice text = {file->str, file->len};
        g_autofree char *expected = read_with_libcsv(text);
        for (size_t chunk = 1; chunk <= text.size + 1; chunk++) {
            g_autofree char *found = read_in_chunks(settings, text, chunk, SIZE_MAX);
            g_assert_cmpstr(found, ==, expected);
        }
    }
    test_settings_free(settings);
}

/* One row at a time with the general scanner, which is the definition. */
static char *read_by_rows(const dv_settings *settings, dv_slice text)
{
    GString *out = g_string_new("");
    dv_frame preamble;
    dv_csv_parser *parser = (dv_csv_parser *)begin(settings, text, &preamble);
    size_t kept = 0;
    for (text = dv_slice_from(text, preamble.size); text.size > 0;) {
        dv_slice fields[WIDTH];
        dv_csv_row row = dv_csv_scan(&parser->dialect, text, true, fields, WIDTH);
        text = dv_slice_from(text, row.size);
        if (dv_csv_passes_over(parser, &row))
            continue;
        bool good = dv_csv_is_well_formed(&row) && (!parser->names || row.count == WIDTH);
        for (size_t i = 0; good && i < MIN(row.count, WIDTH); i++)
            show_cell(out, dv_csv_value(&parser->dialect, fields[i], &parser->arena));
        g_string_append(out, good ? "\n" : "rejected\n");
        kept = row.kind == DV_CSV_ONLY_DELIMITERS ? kept : out->len;
    }
    dv_csv_connector.free_parser((dv_parser *)parser);
    return g_string_free(g_string_truncate(out, kept), false);
}

static void test_odd_input(const void *options)
{
    g_autofree char *stated = g_strconcat("delimiter = \",\", skipLines = 0, ", options, NULL);
    const dv_settings *settings = settings_of(stated);
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    const char *ending = strstr(options, "\\r\\n") ? "\r\n" : "\n";
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GString) file = valid_file(random);
        for (int n = g_rand_int_range(random, 0, 12); n > 0; n--) {
            g_autoptr(GString) damage = g_string_new("");
            add_some(damage, random, 3,
                     DV_CHOICES("\"", "\\", "\\\"", ",", "\n", "\r\n", " ", "\n#", "\n,,\n",
                                "\n  \n", "\n\"a\",\"b\\\"\",c\n",
                                "\r\nan,ordinary,record of some length\r\n"));
            g_string_insert(file, g_rand_int_range(random, 0, (int)file->len + 1), damage->str);
        }
        g_string_prepend(g_string_prepend(file, ending), "a,b,c");
        g_string_truncate(file, file->len - (size_t)g_rand_int_range(random, 0, 30));
        add_some(file, random, 2, DV_CHOICES("\n,,", "\n"));
        dv_slice text = {file->str, file->len};
        g_autofree char *expected = read_by_rows(settings, text);
        for (size_t chunk = 1; chunk < 2 * text.size; chunk += 1 + chunk / 3) {
            size_t limit = chunk % 3 ? SIZE_MAX : (size_t)g_rand_int_range(random, 1, 6);
            g_autofree char *found = read_in_chunks(settings, text, chunk, limit);
            g_assert_cmpstr(found, ==, expected);
        }
    }
    test_settings_free(settings);
}

int main(int argc, char **argv)
{
    static const char *const dialects[][2] = {
        {"/csv/odd/automatic", ""},
        {"/csv/odd/no-header", "header = false"},
        {"/csv/odd/doubled", "escape = \"\\\"\""},
        {"/csv/odd/backslash", "escape = \"\\\\\""},
        {"/csv/odd/sequences", "escapeStyle = sequences"},
        {"/csv/odd/comment", "comment = \"#\""},
        {"/csv/odd/lf", "newline = \"\\n\""},
        {"/csv/odd/crlf", "newline = \"\\r\\n\""},
        {"/csv/odd/long-delimiter", "delimiter = \",,\", header = false"},
        {"/csv/odd/trimmed", "ignoreLeadingWhitespaces = true, ignoreTrailingWhitespaces = true"},
    };
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/csv/agrees-with-libcsv", test_agrees_with_libcsv);
    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++)
        g_test_add_data_func(dialects[i][0], dialects[i][1], test_odd_input);
    return g_test_run();
}
