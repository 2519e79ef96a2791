/* Nested values are converted, then written as JSON, which shows what they became. */
#include "../../support.h"
#include "codec/guess.h"
#include "codec/json/nested.h"
#include "mapping/mapping.h"

typedef struct example {
    const char *type, *input;
    const char *output; /* Or, after a !, a part of the error. */
    const char *settings;
} example;

#define UUID "7d1c3a52-64b0-4e0f-9a17-2c5de8f0b9a4"

static const example in_text[] = {
    {"list<int>", " [3, 1,3] ", "[3,1,3]", ""},
    {"list<int>", "4,5", "[4,5]", ""},
    {"list<int>", "[\"6\"]", "[6]", ""},
    {"list<int>", "[]", "[]", ""},
    {"list<int>", " ", "null", ""},
    {"list<int>", "[1,null]", "!null or empty item", ""},
    {"list<int>", "[1,]", "!null or empty item", ""},
    {"list<int>", "[1,\"x\"]", "!an item", ""},
    {"list<int>", "[1,2", "!ends before", ""},
    {"list<int>", "[1] 2", "!nothing more", ""},
    {"list<text>", "['NULL','']", "[\"NULL\",\"\"]", "codec.nullStrings = [NULL]"},
    {"list<text>", "[1.50,true,{k:[1, 'x']}]", "[\"1.50\",\"true\",\"{\\\"k\\\":[1,\\\"x\\\"]}\"]",
     ""},
    {"list<text>", "['a\\tb']", "[\"a\\tb\"]", ""},
    {"list<text>", "[a,b]", "!quotes", ""},
    {"set<text>", "{'a\\tb', 'it''s'}", "[\"a\\\\tb\",\"it's\"]", ""},
    {"set<int>", "{}", "[]", ""},
    {"set<uuid>", "{" UUID "}", "[\"" UUID "\"]", ""},
    {"list<blob>", "[0xca, 0x]", "[\"yg==\",\"\"]", ""},
    {"list<double>", "[NaN,-Infinity,1e2]", "[\"NaN\",\"-Infinity\",100.0]", ""},
    {"list<decimal>", "[1.10,12345678901234567890.123456789]",
     "[1.10,12345678901234567890.123456789]", ""},
    {"map<text,int>", "'w':4", "{\"w\":4}", ""},
    {"map<text,int>", "{z:3, \"\\u00e9\": 4}", "{\"z\":3,\"é\":4}", ""},
    {"map<text,int>", "[1]", "!bracket", ""},
    {"map<double,boolean>", "{1.5: TRUE}", "{\"1.5\":true}", ""},
    {"map<uuid,text>", "{" UUID ": 'it''s'}", "{\"" UUID "\":\"it's\"}", ""},
    {"map<list<text>,int>", "{['a']: 1}", "{\"[\\\"a\\\"]\":1}", ""},
    {"map<list<text>,int>", "{\"[\\\"a\\\"]\":1}", "{\"[\\\"a\\\"]\":1}", ""},
    {"map<text,set<tuple<int,text>>>", "{'k': {(1,'a'), (2,NULL)}}", "{\"k\":[[1,\"a\"],[2,null]]}",
     ""},
    {"tuple<int,text>", "[1]", "!schema.allowMissingFields", ""},
    {"tuple<int,text>", "[1]", "[1,null]", "schema.allowMissingFields = true"},
    {"tuple<int,text>", "[1,'a',[3]]", "!schema.allowExtraFields", ""},
    {"tuple<int,text>", "[1,'a',[3]]", "[1,\"a\"]", "schema.allowExtraFields = true"},
    {"place", "{\"Zip\":7,street:'it''s'}", "{\"street\":\"it's\",\"Zip\":7}", ""},
    {"place", "[\"Quay\",null]", "{\"street\":\"Quay\",\"Zip\":null}", ""},
    {"place", "{street:'x',Zip:'far'}", "!member Zip", ""},
    {"place", "{street:'x'}", "!lacks Zip", ""},
    {"place", "{street:'x',zip:7}", "!schema.allowExtraFields", ""},
    {"vector<float,2>", "[1,-0.25]", "[1.0,-0.25]", ""},
    {"vector<float,2>", "NULL", "null", ""},
    {"vector<float,2>", "[1]", "!exactly 2", ""},
    {"vector<float,2>", "[1,2,3]", "!exactly 2", ""},
    {"json", "{\"k\": 1.50}", "{\"k\":1.50}", ""},
    {"json", "{k:1}", "!expected JSON", ""},
    {"document", "{\"n\": {\"$numberLong\": \"1\"}}", "{\"n\":{\"$numberLong\":\"1\"}}", ""},
    {"document", "{\"n\": {\"$oid\": \"1\"}}", "!wrapper", ""},
    {"document", "[1]", "!expected a document", ""},
};

/* Each is tried as JSON and as BSON. */
static const example in_documents[] = {
    {"map<text,list<bigint>>", "{\"k\": [1, {\"$numberLong\": \"2\"}]}", "{\"k\":[1,2]}", ""},
    {"map<int,timestamp>", "{\"2\": {\"$date\": 0}}", "{\"2\":\"1970-01-01T00:00:00Z\"}", ""},
    {"place", "{\"Zip\": 7, \"street\": {\"a\": []}}", "{\"street\":\"{\\\"a\\\":[]}\",\"Zip\":7}",
     ""},
    {"list<int>", "{\"k\": 1}", "!expected an array", ""},
    {"map<text,int>", "{\"k\": null}", "!null or empty item", ""},
};

static const dv_type *type_of(const char *name, dv_arena *arena)
{
    if (strcmp(name, "document") == 0)
        return dv_plain_type(DV_KIND_DOCUMENT);
    dv_error err;
    bool is_place = strcmp(name, "place") == 0;
    const dv_type *type = dv_type_parse(is_place ? "tuple<text,int>" : name, arena, &err);
    if (!type)
        g_error("%s", err.text);
    if (!is_place)
        return type;
    static const char *const names[] = {"street", "Zip"};
    dv_type *place = dv_arena_new(arena, dv_type, 1);
    *place = *type;
    place->kind = DV_KIND_STRUCT;
    place->part_names = names;
    return place;
}

static bool convert(dv_codec *codec, const dv_type *type, dv_cell *cell, dv_arena *arena,
                    dv_error *err)
{
    const dv_converter *converter = dv_codec_converter(codec, "v", type);
    return converter->convert(converter, cell, arena, err);
}

static void check(const example *test, dv_tag tag)
{
    dv_error err;
    dv_arena arena = {0};
    dv_buffer out = {0};
    const dv_settings *settings =
        test_settings(test->settings, &dv_codec_section, &dv_mapping_section, NULL);
    dv_codec *codec = dv_codec_new(settings, &err);
    const dv_type *type = type_of(test->type, &arena);
    dv_slice input = dv_slice_of(test->input);
    dv_cell cell =
        dv_bytes_cell(tag == DV_BSON ? DV_JSON : tag, dv_arena_copy(&arena, input), input.size);
    if (tag == DV_BSON)
        g_assert_true(convert(codec, dv_plain_type(DV_KIND_DOCUMENT), &cell, &arena, &err));
    const dv_formatter *formatter = dv_codec_formatter(codec, "v", type, DV_SYNTAX_JSON);
    const char *result = "null";
    if (!convert(codec, type, &cell, &arena, &err)) {
        result = strstr(err.text, test->output + 1) ? test->output : err.text;
    } else if (cell.tag != DV_NULL) {
        g_assert_true(formatter->format(formatter, &cell, &out, &err));
        result = dv_arena_copy(&arena, dv_buffer_slice(&out));
    }
    if (strcmp(result, test->output) != 0)
        g_test_fail_printf("%s as %s gave %s", test->input, test->type, result);
    dv_buffer_clear(&out);
    dv_codec_free(codec);
    dv_arena_clear(&arena);
    test_settings_free(settings);
}

static void test_text(const void *test)
{
    check(test, DV_TEXT);
}

static void test_documents(const void *test)
{
    check(test, DV_JSON);
    check(test, DV_BSON);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(in_text); i++) {
        g_autofree char *path = g_strdup_printf("/nested/text/%zu", i);
        g_test_add_data_func(path, &in_text[i], test_text);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(in_documents); i++) {
        g_autofree char *path = g_strdup_printf("/nested/documents/%zu", i);
        g_test_add_data_func(path, &in_documents[i], test_documents);
    }
    return g_test_run();
}
