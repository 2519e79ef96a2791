/* Seeded properties of framing: any bytes, cut anywhere, give the same records, and the decoder
 * finds the records that the framer counted. */
#include "connector/json/frame.h"
#include "connector/json/json.h"

static const char *const pieces[] = {
    "{\"a\":1}",
    "{\"a\":\"}{\\\"\",\"b\":[1,{\"c\":null}]}",
    "{\n  \"a\": {\n    \"b\": 2\n  }\n}",
    "{ \"b\" : true , \"a\" : -1.5e3 }",
    "{}",
    "{\"a long key that fills more than one block of sixty-four bytes, and more\":0,\"a\":2}",
};
static const char *const line_ends[] = {"\n", "\n", "\n", "\r\n", "\r", "", " ", "\n\n", "\n  "};
static const char *const damage[] = {"{",  "}", "[",  "]",  "\"",          "'",  "\\",
                                     ",",  ":", "\n", "\r", "/",           "/*", "*/",
                                     "//", "#", "x",  " ",  "\xEF\xBB\xBF"};

#define PICK(random, list) list[g_rand_int_range(random, 0, G_N_ELEMENTS(list))]

static GString *make_source(GRand *random, bool in_array, int faults, int *count)
{
    GString *text = g_string_new("");
    *count = g_rand_int_range(random, 1, 12);
    for (int i = 0; i < *count; i++) {
        const char *after = !in_array ? "" : i + 1 < *count ? "," : "]";
        g_string_append_printf(text, "%s%s%s", PICK(random, pieces), after,
                               PICK(random, line_ends));
    }
    for (int i = 0; i < faults; i++) {
        /* An array's parser starts at an element, so the first byte stays. */
        int at = g_rand_int_range(random, in_array, (int)text->len + 1);
        if (g_rand_boolean(random))
            g_string_insert(text, at, PICK(random, damage));
        else if ((size_t)at < text->len)
            g_string_erase(text, at, 1);
    }
    return text;
}

typedef struct outcome {
    GString *records;
    size_t count, rejects, blanks, lines;
    bool failed;
} outcome;

static void decode(const dv_json_parser *parser, dv_slice bytes, size_t count, outcome *result)
{
    dv_batch batch = {0};
    dv_field field = {.kind = DV_FIELD_NAME, .name = dv_slice_of("a")};
    dv_projection projection = {.fields = &field, .width = 1};
    dv_buffer_add(&batch.bytes, bytes.data, bytes.size);
    dv_batch_shape(&batch, 1, count);
    dv_json_connector.decode(
        dv_json_connector.decoder((const dv_parser *)parser, &projection, &batch.arena), &batch);
    for (size_t row = 0; row < count; row++) {
        dv_slice record = dv_slice_trim(dv_batch_record(&batch, row));
        g_string_append_printf(result->records, "<%d %d %.*s>", batch.records[row].problem != NULL,
                               batch.cells[row].tag, (int)record.size, record.data);
    }
    result->count += count;
    result->rejects += batch.problems;
    dv_batch_clear(&batch);
}

/* Offers `step` more bytes whenever the framer asks, and takes `limit` records at a time. */
static outcome read_source(dv_json_parser parser, const GString *text, size_t step, size_t limit)
{
    outcome result = {.records = g_string_new("")};
    size_t taken = 0, offered = MIN(step, text->len);
    while (taken < text->len && !result.failed) {
        dv_buffer window = {0};
        memset(dv_buffer_reserve(&window, text->len + 1), '{', text->len + 1);
        dv_buffer_add(&window, text->str + taken, offered - taken);
        dv_frame frame = {0};
        dv_error err;
        result.failed = !dv_json_connector.frame((dv_parser *)&parser, dv_buffer_slice(&window),
                                                 offered == text->len, limit, &frame, &err);
        g_assert_true(frame.size > 0 || offered < text->len || result.failed);
        g_assert_cmpuint(frame.records, <=, limit);
        if (frame.records > 0)
            decode(&parser, (dv_slice){window.data, frame.size}, frame.records, &result);
        result.blanks += frame.blanks;
        result.lines += frame.lines;
        taken += frame.size;
        offered = frame.size > 0 ? offered : MIN(offered + step, text->len);
        dv_buffer_clear(&window);
    }
    return result;
}

static void check_source(GRand *random, dv_json_parser parser, int faults)
{
    int count;
    g_autoptr(GString) text = make_source(random, parser.in_array, faults, &count);
    outcome whole = read_source(parser, text, text->len, SIZE_MAX);
    if (faults == 0) {
        g_assert_cmpuint(whole.count, ==, count);
        g_assert_true(whole.rejects == 0 && !whole.failed);
    }
    const size_t steps[] = {1, (size_t)g_rand_int_range(random, 2, 90), text->len};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        outcome cut = read_source(parser, text, steps[i], i == 1 ? SIZE_MAX : 1);
        g_assert_cmpstr(cut.records->str, ==, whole.records->str);
        g_assert_cmpuint(cut.blanks, ==, whole.blanks);
        g_assert_cmpuint(cut.lines, ==, whole.lines);
        g_assert_true(cut.failed == whole.failed);
        g_string_free(cut.records, true);
    }
    g_string_free(whole.records, true);
}

static void test_cuts(const void *in_array)
{
    const unsigned features[] = {0, 0,
                                 DV_JSON_SINGLE_QUOTES | DV_JSON_BARE_KEYS | DV_JSON_TRAILING_COMMA,
                                 DV_JSON_COMMENTS | DV_JSON_YAML_COMMENTS, DV_JSON_CQL - 1};
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    for (int round = 0; round < (g_test_slow() ? 300000 : 2000); round++) {
        dv_json_parser parser = {.in_array = in_array, .options.features = PICK(random, features)};
        check_source(random, parser, round % 5);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/json/documents-cut-anywhere", NULL, test_cuts);
    g_test_add_data_func("/json/array-cut-anywhere", "array", test_cuts);
    return g_test_run();
}
