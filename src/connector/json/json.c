#include "connector/json/json.h"

#include "connector/json/decode.h"
#include "connector/json/encode.h"
#include "connector/json/frame.h"

/* An object with a quoted key, or an array of objects: `[id],[name]` is a CSV header. */
static bool recognises(dv_slice start)
{
    dv_slice text = dv_slice_trim(start);
    if (text.size < 2)
        return false;
    dv_slice rest = dv_slice_trim(dv_slice_from(text, 1));
    if (text.data[0] == '{')
        return rest.data[0] == '"' || rest.data[0] == '}';
    return text.data[0] == '[' && (rest.data[0] == '{' || dv_slice_is(rest, "]"));
}

static dv_envelope envelope(const dv_parser *parser)
{
    return ((const dv_json_parser *)parser)->in_array ? dv_json_array_envelope : (dv_envelope){0};
}

static void free_parser(dv_parser *parser)
{
    g_free(parser);
}

const dv_connector dv_json_connector = {
    .name = "json",
    .suffixes = DV_CHOICES(".json", ".jsonl", ".ndjson"),
    .section = &dv_json_section,
    .textual = true,
    .writes_documents = true,
    .recognises = recognises,
    .begin = dv_json_begin,
    .frame = dv_json_frame,
    .fields = dv_json_fields,
    .decoder = dv_json_decoder,
    .decode = dv_json_decode,
    .envelope = envelope,
    .free_parser = free_parser,
    .new_encoder = dv_json_new_encoder,
    .encode = dv_json_encode,
    .free_encoder = dv_json_free_encoder,
};
