#include "connector/csv/csv.h"

#include "connector/csv/parser.h"

static dv_fields fields(const dv_parser *opaque, dv_slice bytes, dv_arena *arena)
{
    (void)bytes;
    (void)arena;
    const dv_csv_parser *parser = (const dv_csv_parser *)opaque;
    return (dv_fields){parser->names, MIN(parser->count, parser->dialect.max_columns),
                       .fixed = parser->names != NULL};
}

static dv_envelope envelope(const dv_parser *parser)
{
    return (dv_envelope){((const dv_csv_parser *)parser)->preamble, {"", 0}, {"", 0}};
}

const dv_connector dv_csv_connector = {
    .name = "csv",
    .suffixes = DV_CHOICES(".csv", ".tsv"),
    .section = &dv_csv_section,
    .textual = true,
    .untyped = true,
    .begin = dv_csv_begin,
    .frame = dv_csv_frame,
    .fields = fields,
    .decoder = dv_csv_decoder,
    .decode = dv_csv_decode,
    .envelope = envelope,
    .free_parser = dv_csv_free_parser,
    .new_encoder = dv_csv_new_encoder,
    .encode = dv_csv_encode,
    .free_encoder = dv_csv_free_encoder,
};
