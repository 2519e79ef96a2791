#include "probe.h"

/* `values` has inputs and results in turn. An input that starts with # is a JSON number. A result
 * that starts with ! is a part of the error. */
typedef struct example {
    const char *codec, *type;
    const char *const *values;
    unsigned flags;
} example;

#define VALUES(...)                 \
    .values = (const char *const[]) \
    {                               \
        __VA_ARGS__, NULL           \
    }

static void check_result(const example *e, const char *input, const char *wanted, const char *got)
{
    if (*wanted == '!' ? *got != '!' || !strstr(got, wanted + 1) : strcmp(wanted, got) != 0) {
        g_printerr("%s {%s} '%s': wanted '%s', got '%s'\n", e->type, e->codec, input, wanted, got);
        g_test_fail();
    }
}

typedef enum direction {
    LOAD,
    UNLOAD,
    UNLOAD_JSON
} direction;

/* The settings apply on one side, and the other side has the defaults. */
static void check_examples(const example *examples, size_t count, direction way)
{
    for (const example *e = examples; e < examples + count; e++) {
        g_autoptr(probe) in = probe_new(way == LOAD ? e->codec : "", e->type, e->flags);
        g_autoptr(probe) out = probe_new(way == LOAD ? "" : e->codec, e->type, e->flags);
        for (const char *const *pair = e->values; *pair; pair += 2) {
            bool numeral = **pair == '#';
            dv_cell cell = probe_cell(in, numeral ? DV_NUMERAL : DV_TEXT, *pair + numeral);
            const char *got =
                probe_convert(in, &cell)
                    ? probe_write(out, way == UNLOAD_JSON ? out->json : out->field, cell)
                    : dv_arena_printf(&in->arena, "!%s", in->err.text);
            check_result(e, pair[0], pair[1], got);
        }
    }
}

#define CHECK(examples, way) check_examples(examples, G_N_ELEMENTS(examples), way)

static void test_whole_numbers(void)
{
    const example examples[] = {
        {"", "tinyint", VALUES("127", "127", "-128", "-128", "128", "!-128 to 127")},
        {"", "bigint",
         VALUES("9223372036854775807", "9223372036854775807", "-9223372036854775808",
                "-9223372036854775808", "9223372036854775808", "!TRUNCATE", "18446744073709551617",
                "!TRUNCATE", " 9007199254740993 ", "9007199254740993", "007", "7", "+5", "5",
                "42.00", "42", "1E3", "1000", "1,234", "1234", "1,234,567", "1234567", "-0", "0",
                "\u0664\u0662", "42", "#2.0", "2", "", "(null)", "1.5", "!whole",
                "1e-99999999999999999999", "!whole", "1e99999999999999999999", "!TRUNCATE", "1,5",
                "!codec.locale", "0,234", "!codec.locale", "-", "!a number", "5d", "!a number",
                "NaN", "!NaN", "Y", "!codec.booleanNumbers", "2020-01-02", "!codec.unit")},
        {"", "varint",
         VALUES("-340282366920938463463374607431768211456",
                "-340282366920938463463374607431768211456", "1e20", "100000000000000000000",
                "1e999999999", "!exponent")},
        {"overflowStrategy = TRUNCATE, roundingStrategy = HALF_EVEN", "int",
         VALUES("2.5", "2", "3.5", "4", "-2.5", "-2", "2.51", "3", "99.9", "100", "0.04", "0",
                "1e12", "2147483647", "-1e99", "-2147483648")},
        {"booleanNumbers = [100, -100]", "int", VALUES("true", "100", "N", "-100", "1", "1")},
        {"unit = SECONDS", "bigint", VALUES("1970-01-02", "86400")},
    };
    CHECK(examples, LOAD);
}

static void test_fractions(void)
{
    const example examples[] = {
        {"", "double",
         VALUES("-0.0", "-0.0", "NaN", "NaN", "-Infinity", "-Infinity", "0.10000000000000001",
                "0.1", ".5", "0.5", "1e400", "!too large", "1e-400", "!close to zero", "4.9e-324",
                "5.0E-324", "1,234.5", "1234.5", "1,234", "!codec.locale", "0.0001", "0.0001",
                "1e20", "100000000000000000000.0", "0x1p3", "!a number")},
        {"", "double", VALUES("NaN", "!NaN", "inf", "Infinity"), DV_TYPE_NO_NAN},
        {"", "float",
         VALUES("0.123456789", "0.12345679", "3.5e38", "!too large", "1.4E-45", "1.0E-45")},
        {"overflowStrategy = TRUNCATE", "float", VALUES("-1e39", "-3.4028235E38")},
        {"", "decimal",
         VALUES("1.10", "1.10", "-0.000", "0.000", "1E+3", "1E+3", "1E-7", "0.0000001", "1e-999",
                "1E-999", "12345678901234567890.123456789012345678",
                "12345678901234567890.123456789012345678", "1,234.50", "1234.50", "1,2,3",
                "!codec.locale", "1e9999999999", "!exponent", "NaN", "!NaN")},
        {"", "decimal(5,2)",
         VALUES("999.99", "999.99", "1.500", "1.50", "1000", "!3 digits", "0.001",
                "!codec.roundingStrategy")},
        {"roundingStrategy = HALF_UP", "decimal(5,2)",
         VALUES("0.005", "0.01", "999.995", "!3 digits")},
        {"", "numeric",
         VALUES("12.50", "12.5", "3.0", "3", "9007199254740993", "9007199254740993",
                "0.30000000000000004", "0.30000000000000004", "12345678901234567890",
                "!lose digits", "0.12345678901234567890", "!lose digits")},
        {"", "any",
         VALUES("007", "007", "#1.5", "1.5", "#12345678901234567891", "12345678901234567891")},
        {"locale = de_DE", "decimal",
         VALUES("1.234,50", "1234.50", "1,5", "1.5", "1.234", "1234", "1.5", "!codec.locale",
                "#1.234", "1.234")},
        {"locale = fr_FR", "double", VALUES("1 234,5", "1234.5", "1.5", "1.5")},
        {"locale = en_US", "double", VALUES("1,234", "1234.0")},
        {"number = \"$#,##0.00;($#,##0.00)\"", "decimal",
         VALUES("$1,234.50", "1234.50", "($7.25)", "-7.25", "12", "12")},
        {"number = \"0.0%\"", "decimal", VALUES("12.5%", "0.125", "-1%", "-0.01")},
        {"columns.V.locale = de_DE, columns.w.locale = en_US", "double", VALUES("1,5", "1.5")},
    };
    CHECK(examples, LOAD);
}

static void test_iso_times(void)
{
    const example examples[] = {
        {"", "date",
         VALUES("2024/01/31", "2024-01-31", "31 Jan 2024", "2024-01-31", "January 31, 2024",
                "2024-01-31", " 2024-1-2 ", "2024-01-02", "2024-01-31 00:00:00", "2024-01-31",
                "-5877641-06-23", "-5877641-06-23", "+5881580-07-11", "+5881580-07-11",
                "2021-02-30", "!valid date", "1900-02-29", "!valid date", "Jan 2024", "!valid date",
                "Mon, 31 Jan 2024", "!valid date", "03/04/2024", "!'dd/MM/yyyy' or 'MM/dd/yyyy'",
                "2024-01-31 10:00", "!time of day", "19753", "!UNITS_SINCE_EPOCH")},
        {"", "time",
         VALUES("01:02:03.000000004", "01:02:03.000000004", "7:08 pm", "19:08:00", "24:00",
                "!range", "23:59:60", "!valid time", "10:00+02:00", "!zone")},
        {"", "timestamp",
         VALUES("2020-01-02", "2020-01-02T00:00:00Z", "2020-01-02T03:04", "2020-01-02T03:04:00Z",
                "2020-01-02T03:04:05.678+05:30", "2020-01-01T21:34:05.678Z",
                "2020-01-02 03:04:05.123000+0000", "2020-01-02T03:04:05.123Z",
                "2020-01-02T03:04:05-08", "2020-01-02T11:04:05Z",
                "2020-07-02 03:04:05 Europe/Paris", "2020-07-02T01:04:05Z",
                "2020-07-02 03:04:05 PST", "2020-07-02T10:04:05Z", "2020-01-02+02",
                "2020-01-01T22:00:00Z", "2020-01-02T03:04+01:00[Europe/Paris]",
                "2020-01-02T02:04:00Z", "Tue, 3 Jun 2008 11:05:30 GMT", "2008-06-03T11:05:30Z",
                "+292278994-08-17T07:12:55.807Z", "+292278994-08-17T07:12:55.807Z",
                "2020-01-02 03:04:05 Nowhere/Much", "!zone", "2020-01-02T25:00:00Z",
                "!valid timestamp", "2020-01-02T03:04:05.1234567891Z", "!valid timestamp",
                "3/4/24 1:05 PM", "!'d/M/yy h:mm a'")},
        {"", "timestamp(3)", VALUES("2020-01-02T03:04:05.1234Z", "!codec.roundingStrategy")},
        {"timeRounding = DOWN", "timestamp(3)",
         VALUES("1969-12-31T23:59:59.9999Z", "1969-12-31T23:59:59.999Z")},
        {"roundingStrategy = HALF_UP", "timestamp(0)",
         VALUES("2020-12-31T23:59:59.5Z", "2021-01-01T00:00:00Z")},
        {"timeZone = America/New_York", "timestamp",
         VALUES("2021-01-15 12:00:00", "2021-01-15T17:00:00Z", "2021-07-15", "2021-07-15T04:00:00Z",
                "2021-03-14 02:30:00", "2021-03-14T07:30:00Z", "2021-11-07 01:30:00",
                "2021-11-07T05:30:00Z", "2021-11-07 01:30:00 EST", "2021-11-07T06:30:00Z",
                "9999-07-01 00:00:00", "9999-07-01T04:00:00Z")},
        {"timeZone = Asia/Tokyo", "datetime",
         VALUES("2021-01-15 12:00", "2021-01-15T12:00:00", "2021-01-15T12:00:00Z",
                "2021-01-15T21:00:00")},
        {"", "timestamp",
         VALUES("2020-01-02 03:04:05.100", "2020-01-02 03:04:05.100", "2020-01-02", "2020-01-02",
                "2020/01/02 3:04", "2020-01-02T03:04:00Z", "2020-01-02T03:04:05+0100",
                "2020-01-02T02:04:05Z", "soon", "!valid timestamp"),
         DV_TYPE_KEPT_AS_TEXT},
        {"timeZone = Asia/Tokyo", "timestamp",
         VALUES("2020-01-02 09:00:00", "2020-01-02T00:00:00Z"), DV_TYPE_KEPT_AS_TEXT},
    };
    CHECK(examples, LOAD);
}

static void test_time_patterns(void)
{
    const example examples[] = {
        {"locale = fr_FR, date = d MMMM yyyy", "date",
         VALUES("3 f\u00e9vrier 2021", "2021-02-03", "15 AO\u00dbT 1999", "1999-08-15",
                "1 brumaire 2000", "!d MMMM yyyy")},
        {"date = dd/MM/yyyy", "date",
         VALUES("03/04/2024", "2024-04-03", "30/02/2024", "!codec.date", "03/04/20245",
                "!codec.date", "2024-04-03", "!codec.date")},
        {"date = BASIC_ISO_DATE", "date",
         VALUES("20080603", "2008-06-03", "#19991231", "1999-12-31")},
        {"date = ISO_WEEK_DATE", "date",
         VALUES("2020-W53-5", "2021-01-01", "2021-W53-1", "!codec.date")},
        {"date = ISO_ORDINAL_DATE", "date",
         VALUES("2020-366", "2020-12-31", "2021-366", "!codec.date")},
        {"time = Hmm", "time", VALUES("930", "09:30:00", "2359", "23:59:00")},
        {"time = \"hh:mm\"", "time", VALUES("09:30", "!codec.time")},
        {"timestamp = \"dd/MMM/yyyy hh:mm:ss.SSS a Z\"", "timestamp",
         VALUES("05/Mar/2021 01:02:03.456 PM +0100", "2021-03-05T12:02:03.456Z",
                "31/dec/1999 12:00:00.000 am -0800", "1999-12-31T08:00:00Z")},
        {"timestamp = yyyyMMddHHmmssSSS", "timestamp",
         VALUES("20210305010203456", "2021-03-05T01:02:03.456Z")},
        {"timestamp = RFC_1123_DATE_TIME", "timestamp",
         VALUES("Tue, 3 Jun 2008 11:05:30 GMT", "2008-06-03T11:05:30Z", "4 Jun 2008 11:05:30 +0200",
                "2008-06-04T09:05:30Z", "Wed, 3 Jun 2008 11:05:30 GMT", "!codec.timestamp")},
        {"timestamp = UNITS_SINCE_EPOCH", "timestamp",
         VALUES("-1", "1969-12-31T23:59:59.999Z", "#1.5", "1970-01-01T00:00:00.0015Z", "1e30",
                "!codec.timestamp")},
        {"date = UNITS_SINCE_EPOCH, unit = DAYS, epoch = \"2000-01-01T00:00:00Z\"", "date",
         VALUES("59", "2000-02-29")},
    };
    CHECK(examples, LOAD);
}

#define A_UUID "7d1c3a52-64b0-4e0f-9a17-2c5de8f0b9a4"

static void test_other_kinds(void)
{
    const example examples[] = {
        {"", "boolean",
         VALUES("Y", "true", "yEs", "true", "False", "false", "true ", "true", "#0", "false", "2",
                "!codec.booleanStrings")},
        {"booleanStrings = [\"oui:non\"]", "boolean", VALUES("NON", "false", "Y", "!oui or non")},
        {"", "uuid",
         VALUES("7D1C3A52-64B0-4E0F-9A17-2C5DE8F0B9A4", A_UUID, " {" A_UUID "}", A_UUID,
                "7d1c3a5264b04e0f9a172c5de8f0b9a4", A_UUID, "7d1c3a52-64b0-4e0f-9a17-2c5de8f0b9ag",
                "!a UUID", "7d1c3a52-64b0-4e0f-9a17-2c5de8f0b9a", "!a UUID", "2021-03-04",
                "!codec.uuidStrategy")},
        {"uuidStrategy = MIN", "timeuuid",
         VALUES("2021-03-04T05:06:07.089Z", "53b81e10-7ca7-11eb-8080-808080808080", A_UUID,
                "!time-based")},
        {"", "blob",
         VALUES("0x00FFab", "AP+r", "aGVsbG8", "aGVsbG8=", "", "", "0x", "", "0xd31000", "0xd31000",
                "0xabcde", "!even", "***", "!Base64", "=", "!Base64")},
        {"binary = RAW", "blob", VALUES("0x00", "MHgwMA==", " ", "IA==")},
        {"", "inet",
         VALUES("192.0.2.7", "192.0.2.7", "2001:db8::1", "2001:db8:0:0:0:0:0:1", "localhost",
                "!not looked up")},
        {"", "duration",
         VALUES("1y2mo3w4d5h6m7s8ms9us10ns", "1y2mo25d5h6m7s8ms9us10ns", "-90m", "-1h30m",
                "P1Y2M3DT4H5M6.5S", "1y2mo3d4h5m6s500ms", "P2W", "14d", "P0001-02-03T04:05:06",
                "1y2mo3d4h5m6s", "0s", "0s", "1mo-2d+3h", "1mo-2d+3h", "-9223372036854775808ns",
                "-2562047h47m16s854ms775us808ns", "2147483648d", "!duration", "1s1h", "!duration",
                "P", "!duration")},
        {"", "ascii", VALUES("", "", "caf\u00e9", "!ASCII")},
        {"", "varchar(4)",
         VALUES("caf\u00e9", "caf\u00e9", "#1.50", "1.50", "cafes", "!4 characters")},
        {"nullStrings = [NULL, \"\", -1]", "text",
         VALUES("NULL", "(null)", "", "(null)", "#-1", "(null)", "null", "null")},
    };
    CHECK(examples, LOAD);
}

static void test_writing(void)
{
    const example fields[] = {
        {"exponents = JAVA", "double",
         VALUES("0.001", "0.001", "0.0001", "1.0E-4", "1e7", "1.0E7")},
        {"exponents = JAVA", "decimal", VALUES("0.000001", "0.000001", "1E-7", "1E-7")},
        {"booleanStrings = [\"Y:N\"]", "boolean", VALUES("true", "y")},
        {"binary = BYTEA", "blob", VALUES("\\xCAFE", "\\xcafe")},
        {"binary = RAW", "blob", VALUES("0x6869", "hi")},
        {"binary = HEX", "blob", VALUES("AP8Q", "0x00ff10", "", "0x")},
        {"nullStrings = [NULL]", "text", VALUES("NULL", "!codec.nullStrings")},
        {"formatNumbers = true, locale = de_DE", "decimal",
         VALUES("1234567.891", "1.234.567,891", "-12.50", "-12,5", "0.5", "0,5", "1e9999",
                "!zeros")},
        {"formatNumbers = true, number = \"#,##0.00\", roundingStrategy = HALF_UP", "decimal",
         VALUES("1234.565", "1,234.57", "0.004", "0.00")},
        {"formatNumbers = true, number = \"##0.##E0\"", "double",
         VALUES("12345", "12.345E3", "0.00123", "1.23E-3")},
        {"timeZone = Europe/Paris", "timestamp",
         VALUES("2020-07-01T00:00:00Z", "2020-07-01T02:00:00+02:00", "1900-01-01T00:00:00Z",
                "1900-01-01T00:09:21+00:09:21")},
        {"timestamp = \"yyyy-MM-dd 'at' HH:mm:ss.SSSXXX\", timeZone = Asia/Kolkata", "timestamp",
         VALUES("2021-03-05T13:02:03.456Z", "2021-03-05 at 18:32:03.456+05:30")},
        {"timestamp = ISO_INSTANT, timeZone = Asia/Tokyo", "timestamp",
         VALUES("2021-03-05T13:02:03.4Z", "2021-03-05T13:02:03.400Z")},
        {"date = EEE d MMM yy", "date", VALUES("2021-03-05", "Fri 5 Mar 21"), DV_TYPE_KEPT_AS_TEXT},
        {"date = \"yyyy HH\"", "date", VALUES("2021-03-05", "!codec.date")},
        {"time = \"h:mm a\"", "time", VALUES("07:08:09.5", "7:08 AM")},
    };
    const example documents[] = {
        {"formatNumbers = true", "double", VALUES("1234.5", "1234.5", "NaN", "\"NaN\"")},
        {"binary = BYTEA", "blob", VALUES("0xca", "\"\\\\xca\"")},
        {"binary = RAW", "blob", VALUES("0xca", "!codec.binary")},
        {"booleanStrings = [\"1:0\"]", "boolean", VALUES("true", "true")},
        {"", "uuid", VALUES(A_UUID, "\"" A_UUID "\"")},
        {"time = \"H'\\\"'\"", "time", VALUES("07:08", "\"7\\\"\"")},
        {"timestamp = UNITS_SINCE_EPOCH, unit = SECONDS", "timestamp",
         VALUES("2020-09-13T12:26:40.999Z", "1600000000")},
    };
    CHECK(fields, UNLOAD);
    CHECK(documents, UNLOAD_JSON);
}

static void test_typed_cells(void)
{
    const struct {
        const char *type;
        dv_cell cell;
        const char *result;
    } cases[] = {
        {"bigint", {.tag = DV_DOUBLE, .real = 0x1p62}, "4611686018427387904"},
        {"numeric", {.tag = DV_DOUBLE, .real = 0x1p62}, "4611686018427387904"},
        {"bigint", {.tag = DV_DOUBLE, .real = 1.5}, "!whole"},
        {"int", {.tag = DV_BOOL, .integer = 1}, "!codec.booleanNumbers"},
        {"decimal", {.tag = DV_FLOAT, .real = 0.1F}, "0.1"},
        {"double", {.tag = DV_DECIMAL, .scale = 2, .integer = 1250}, "12.5"},
        {"boolean", {.tag = DV_INT, .integer = 1}, "true"},
        {"text", {.tag = DV_DATE, .integer = 1}, "1970-01-02"},
        {"text", {.tag = DV_TIMESTAMP, .integer = INT64_MAX}, "!range"},
        {"timestamp", {.tag = DV_DATE, .integer = -1}, "1969-12-31T00:00:00Z"},
        {"date", {.tag = DV_TIMESTAMP, .integer = 86400}, "1970-01-02"},
        {"date", {.tag = DV_TIMESTAMP, .integer = 86401}, "!time of day"},
        {"timestamp", {.tag = DV_INT, .integer = 5}, "!UNITS_SINCE_EPOCH"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(probe) p = probe_new("", cases[i].type, 0);
        dv_cell cell = cases[i].cell;
        check_result(&(example){.codec = "", .type = cases[i].type}, "a cell", cases[i].result,
                     probe_convert(p, &cell) ? probe_write(p, p->field, cell)
                                             : dv_arena_printf(&p->arena, "!%s", p->err.text));
    }
}

static void test_guessing(void)
{
    const example examples[] = {
        {"", "bigint", VALUES("0", "-5", "9223372036854775807", "#7")},
        {"", "double", VALUES("2.5", "1.0", "0.0001", "244.8918538034762")},
        {"", "numeric", VALUES("1", "2.5")},
        {"", "decimal", VALUES("#1", "#12.50", "#12345678901234567890")},
        {"", "boolean", VALUES("true", "false")},
        {"", "uuid", VALUES(A_UUID)},
        {"", "date", VALUES("2024-01-31")},
        {"", "timestamp", VALUES("2024-01-31T00:00:00.12Z")},
        {"", "text", VALUES("1", "007")},
        {"", "text", VALUES("1", "12345678901234567890")},
        {"", "text", VALUES("1", "1.0")},
        {"", "text", VALUES("1", "")},
        {"", "text", VALUES("12.50")},
        {"", "text", VALUES("+5")},
        {"", "text", VALUES("-0")},
        {"", "text", VALUES("1e5")},
        {"", "text", VALUES("TRUE")},
        {"", "text", VALUES("2024-02-30")},
        {"", "text", VALUES("#12.50", "n/a")},
        {"locale = de_DE", "text", VALUES("1.234")},
        {"nullStrings = [NA]", "bigint", VALUES("NA", "1")},
        {"columns.v.date = dd/MM/yyyy", "date", VALUES("03/04/2024")},
    };
    for (const example *e = examples; e < examples + G_N_ELEMENTS(examples); e++) {
        g_autoptr(probe) p = probe_new(e->codec, "text", 0);
        dv_guess all = {0};
        for (const char *const *value = e->values; *value; value++) {
            bool numeral = **value == '#';
            dv_cell cell = probe_cell(p, numeral ? DV_NUMERAL : DV_TEXT, *value + numeral);
            dv_guess one = {.column = "v"};
            dv_guess_add(&one, p->codec, &cell, 1, 1);
            dv_guess_merge(&all, &one);
        }
        check_result(e, e->values[0], e->type, dv_guess_type(&all, &p->arena)->name);
    }
}

static void test_guessing_with_typed_text(void)
{
    g_autoptr(probe) p = probe_new("", "text", 0);
    const dv_cell cells[] = {probe_cell(p, DV_TEXT, A_UUID), probe_cell(p, DV_TEXT, "1"),
                             probe_cell(p, DV_NUMERAL, "1"), dv_integer_cell(DV_BOOL, 1)};
    const struct {
        size_t first, count;
        dv_kind kind;
    } cases[] = {{0, 1, DV_KIND_UUID}, {0, 2, DV_KIND_TEXT},    {1, 1, DV_KIND_TEXT},
                 {1, 2, DV_KIND_JSON}, {2, 1, DV_KIND_INTEGER}, {2, 2, DV_KIND_JSON}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        dv_guess guess = {.text_is_typed = true};
        dv_guess_add(&guess, p->codec, cells + cases[i].first, 1, cases[i].count);
        g_assert_cmpint(dv_guess_type(&guess, &p->arena)->kind, ==, cases[i].kind);
    }
}

static void test_type_names(void)
{
    dv_arena arena = {0};
    dv_error err;
    const dv_type *type =
        dv_type_parse("Map<text, frozen<tuple<decimal(12, 2), vector<float,3>>>>", &arena, &err);
    g_assert_cmpint(type->kind, ==, DV_KIND_MAP);
    g_assert_cmpint(type->parts[1]->parts[0]->scale, ==, 2);
    g_assert_cmpuint(type->parts[1]->parts[1]->length, ==, 3);
    const char *wrong[] = {"", "bigin", "int(3)", "list<int", "map<int>", "decimal(2,3)", "int x"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        g_assert_null(dv_type_parse(wrong[i], &arena, &err));
    dv_arena_clear(&arena);
}

static void test_bad_settings(void)
{
    const char *wrong[] = {"locale = xx_YY",
                           "timeZone = Mars/Base",
                           "timeZone = \"/etc/localtime\"",
                           "timestamp = yyyy-MM-ddTHH",
                           "date = \"'yyyy\"",
                           "number = \"0#\"",
                           "epoch = soon",
                           "booleanStrings = [yes]",
                           "columns.v.locale = xx"};
    const dv_section *sections[] = {&dv_codec_section, &dv_codec_columns_section, NULL};
    dv_error err;
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        g_autofree char *hocon = g_strconcat("codec.", wrong[i], NULL);
        g_assert_null(test_try_settings(hocon, &err, sections));
        g_assert_nonnull(strstr(err.text, "codec."));
    }
    g_autoptr(probe) p = probe_new("columns.w.locale = de_DE", "text", 0);
    g_assert_false(dv_codec_check_columns(p->codec, &err));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/codec/whole-numbers", test_whole_numbers);
    g_test_add_func("/codec/fractions", test_fractions);
    g_test_add_func("/codec/iso-times", test_iso_times);
    g_test_add_func("/codec/time-patterns", test_time_patterns);
    g_test_add_func("/codec/other-kinds", test_other_kinds);
    g_test_add_func("/codec/writing", test_writing);
    g_test_add_func("/codec/typed-cells", test_typed_cells);
    g_test_add_func("/codec/guessing", test_guessing);
    g_test_add_func("/codec/guessing-with-typed-text", test_guessing_with_typed_text);
    g_test_add_func("/codec/type-names", test_type_names);
    g_test_add_func("/codec/bad-settings", test_bad_settings);
    add_property_tests();
    return g_test_run();
}
