#include "connector/columnar/columnar.h"

#include "connector/columnar/decode.h"
#include "connector/columnar/encode.h"
#include "connector/columnar/source.h"
#include "core/bounds.h"
#include "io/compression.h"

static const char *const rebase_modes[] = {"EXCEPTION", "CORRECTED", "LEGACY", NULL};

#define BINARY_OPTION                                                                        \
    {                                                                                        \
        .name = "binaryAsString", .type = DV_OPTION_BOOL, .flags = DV_OPTION_SHAPES_ROWS,    \
        .fallback = "false",                                                                 \
        .help = "Whether binary columns are read as text, which Impala and old versions of " \
                "Hive do not mark as such."                                                  \
    }
#define TYPES_OPTION                                                                              \
    {                                                                                             \
        .name = "types", .type = DV_OPTION_MAP, .flags = DV_OPTION_SHAPES_ROWS, .fallback = "{}", \
        .help = "The types that an unload gives these fields in place of their columns' own, "    \
                "spelled as in schema.types."                                                     \
    }
#define UNIT_OPTION(NAME, UNIT)                                                               \
    {                                                                                         \
        .name = (NAME), .type = DV_OPTION_SIZE, .fallback = "32 MiB", .min = (int64_t)DV_KIB, \
        .max = INT32_MAX,                                                                     \
        .help = "About how many bytes an unload puts in a " UNIT ". Each file that is being " \
                "written takes up to this much memory."                                       \
    }

static const dv_option parquet_options[] = {
    {.name = "int96RebaseMode",
     .type = DV_OPTION_CHOICE,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "EXCEPTION",
     .choices = rebase_modes,
     .help = "How INT96 timestamps before 1900 are read where the file does not say: LEGACY in "
             "the Julian calendar of Hive and Spark 2, CORRECTED as they are stored. EXCEPTION "
             "rejects their rows."},
    {.name = "verifyChecksums",
     .type = DV_OPTION_BOOL,
     .fallback = "true",
     .help = "Whether the pages that have a checksum are checked against it."},
    BINARY_OPTION,
    TYPES_OPTION,
    UNIT_OPTION("rowGroupSize", "row group, before compression"),
    {0},
};

static const dv_option orc_options[] = {
    BINARY_OPTION,
    TYPES_OPTION,
    UNIT_OPTION("stripeSize", "stripe"),
    {0},
};

static const dv_section parquet_section = {.prefix = "connector.parquet",
                                           .title = "Parquet",
                                           .options = parquet_options,
                                           .inherits = "connector"};
static const dv_section orc_section = {
    .prefix = "connector.orc", .title = "ORC", .options = orc_options, .inherits = "connector"};

static bool recognises_parquet(dv_slice start)
{
    return dv_is_parquet(start) || dv_columnar_is_rows(start);
}

static bool unfold_parquet(const dv_unfolding *unfolding, dv_error *err)
{
    return dv_columnar_unfold(DV_PARQUET, unfolding, err);
}

static bool unfold_orc(const dv_unfolding *unfolding, dv_error *err)
{
    return dv_columnar_unfold(DV_ORC, unfolding, err);
}

static bool begin_parquet(const dv_opening *opening, dv_parser **parser, dv_frame *preamble,
                          dv_error *err)
{
    int rebase = dv_setting_choice(opening->settings, "int96RebaseMode");
    return dv_columnar_begin(opening, (dv_rebase_mode)MAX(rebase, 0), parser, preamble, err);
}

static bool begin_orc(const dv_opening *opening, dv_parser **parser, dv_frame *preamble,
                      dv_error *err)
{
    return dv_columnar_begin(opening, DV_REBASE_EXCEPTION, parser, preamble, err);
}

static dv_encoder *new_parquet_encoder(const dv_settings *settings, dv_codec *codec,
                                       const dv_column *columns, size_t count,
                                       dv_envelope *envelope, dv_error *err)
{
    *envelope = (dv_envelope){0};
    return dv_columnar_encoder(DV_PARQUET, settings, codec, columns, count, err);
}

static dv_encoder *new_orc_encoder(const dv_settings *settings, dv_codec *codec,
                                   const dv_column *columns, size_t count, dv_envelope *envelope,
                                   dv_error *err)
{
    *envelope = (dv_envelope){0};
    return dv_columnar_encoder(DV_ORC, settings, codec, columns, count, err);
}

#define SHARED_FUNCTIONS                                                                      \
    .frame = dv_columnar_frame, .fields = dv_columnar_fields, .decoder = dv_columnar_decoder, \
    .decode = dv_columnar_decode, .envelope = dv_columnar_envelope,                           \
    .free_parser = dv_columnar_free_parser, .encode = dv_columnar_encode,                     \
    .fold = dv_columnar_fold, .free_encoder = dv_columnar_free_encoder, .declares_types = true

const dv_connector dv_parquet_connector = {
    .name = "parquet",
    .suffixes = DV_CHOICES(".parquet", ".parq"),
    .section = &parquet_section,
    .recognises = recognises_parquet,
    .unfold = unfold_parquet,
    .begin = begin_parquet,
    .new_encoder = new_parquet_encoder,
    SHARED_FUNCTIONS,
};

const dv_connector dv_orc_connector = {
    .name = "orc",
    .suffixes = DV_CHOICES(".orc"),
    .section = &orc_section,
    .recognises = dv_is_orc,
    .unfold = unfold_orc,
    .begin = begin_orc,
    .new_encoder = new_orc_encoder,
    SHARED_FUNCTIONS,
};
