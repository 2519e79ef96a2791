/* Seeded comparisons with the C library and GLib, and round trips. */
#include <inttypes.h>
#include <math.h>

#include "probe.h"

enum {
    SEED = 20240131,
    ROUNDS = 20000
};

/* Of every magnitude. */
static int64_t any_integer(GRand *random)
{
    uint64_t bits = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    return (int64_t)bits >> g_rand_int_range(random, 0, 64);
}

static const char *any_decimal(GRand *random, probe *p)
{
    int64_t digits = any_integer(random);
    int scale = g_rand_int_range(random, 0, 12);
    const char *text = dv_arena_printf(&p->arena, "%0*" PRId64, scale + 1 + (digits < 0), digits);
    int whole = (int)strlen(text) - scale;
    return scale ? dv_arena_printf(&p->arena, "%.*s.%s", whole, text, text + whole) : text;
}

static void test_numbers_agree_with_libc(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    g_autoptr(probe) integers = probe_new("", "bigint", 0);
    g_autoptr(probe) decimals = probe_new("", "decimal", 0);
    g_autoptr(probe) doubles = probe_new("", "double", 0);
    g_autoptr(probe) floats = probe_new("", "float", 0);
    dv_cell cell;
    for (int i = 0; i < ROUNDS; i++) {
        int64_t integer = any_integer(random);
        const char *text = dv_arena_printf(&integers->arena, "%" PRId64, integer);
        g_assert_true(probe_read(integers, text, &cell));
        g_assert_cmpint(cell.integer, ==, integer);
        g_assert_cmpstr(probe_write(integers, integers->field, cell), ==, text);

        text = any_decimal(random, decimals);
        g_assert_true(probe_read(decimals, text, &cell));
        g_assert_cmpstr(probe_write(decimals, decimals->field, cell), ==, text);
        g_assert_true(probe_read(floats, text, &cell));
        g_assert_cmpfloat(cell.real, ==, strtof(text, NULL));
        g_assert_true(probe_read(doubles, text, &cell));
        g_assert_cmpfloat(cell.real, ==, strtod(text, NULL));
        g_assert_cmpfloat(strtod(probe_write(doubles, doubles->field, cell), NULL), ==, cell.real);
    }
}

static void test_any_double_survives(void)
{
    const char *settings[] = {"", "exponents = JAVA", "formatNumbers = true, locale = de_DE"};
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (size_t s = 0; s < G_N_ELEMENTS(settings); s++) {
        g_autoptr(probe) p = probe_new(settings[s], "double", 0);
        for (int i = 0; i < ROUNDS; i++) {
            dv_cell value = {.tag = DV_DOUBLE}, back;
            value.integer = (int64_t)((uint64_t)g_rand_int(random) << 32 | g_rand_int(random));
            g_assert_true(probe_read(p, probe_write(p, p->field, value), &back));
            g_assert_true(isnan(value.real) ? isnan(back.real) : back.integer == value.integer);
        }
    }
}

static void test_guessed_numbers_come_back(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    g_autoptr(probe) p = probe_new("", "text", 0);
    int numbers = 0;
    for (int i = 0; i < ROUNDS; i++) {
        const char *texts[] = {any_decimal(random, p), any_decimal(random, p)};
        dv_cell cells[] = {probe_cell(p, DV_TEXT, texts[0]), probe_cell(p, DV_TEXT, texts[1])};
        dv_guess guess = {0};
        dv_guess_add(&guess, p->codec, cells, 1, 2);
        const dv_type *type = dv_guess_type(&guess, &p->arena);
        numbers += type->kind != DV_KIND_TEXT;
        p->converter = dv_codec_converter(p->codec, "v", type);
        for (size_t j = 0; j < 2; j++) {
            g_assert_true(probe_convert(p, &cells[j]));
            g_assert_cmpstr(probe_write(p, p->field, cells[j]), ==, texts[j]);
        }
    }
    g_assert_cmpint(numbers, >, ROUNDS / 4);
}

static void test_zones_agree_with_glib(void)
{
    const char *zones[] = {"Europe/London", "America/Sao_Paulo", "Australia/Lord_Howe"};
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (size_t z = 0; z < G_N_ELEMENTS(zones); z++) {
        g_autofree char *settings =
            g_strdup_printf("timeZone = %s, timestamp = \"yyyy-MM-dd HH:mm:ss\"", zones[z]);
        g_autoptr(probe) p = probe_new(settings, "timestamp", 0);
        g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(zones[z]);
        for (int i = 0; i < ROUNDS / 4; i++) {
            dv_cell value = dv_integer_cell(DV_TIMESTAMP, (int32_t)g_rand_int(random)), back;
            g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(value.integer);
            g_autoptr(GDateTime) local = g_date_time_to_timezone(utc, zone);
            g_autofree char *text = g_date_time_format(local, "%F %T");
            g_assert_cmpstr(probe_write(p, p->field, value), ==, text);
            g_assert_true(probe_read(p, text, &back));
            g_assert_cmpstr(probe_write(p, p->field, back), ==, text);
        }
    }
}

static void test_any_timestamp_survives(void)
{
    const char *settings[] = {
        "", "timeZone = Asia/Kathmandu", "timestamp = ISO_ZONED_DATE_TIME, timeZone = Europe/Paris",
        "timestamp = \"EEEE, d MMMM y G h:mm:ss a n O\", locale = ru_RU, timeZone = \"-03:30\""};
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (size_t s = 0; s < G_N_ELEMENTS(settings); s++) {
        g_autoptr(probe) p = probe_new(settings[s], "timestamp", 0);
        for (int i = 0; i < ROUNDS / 4; i++) {
            dv_cell value = dv_integer_cell(DV_TIMESTAMP, any_integer(random) / 1000), back;
            value.nanos = (uint32_t)g_rand_int_range(random, 0, 1000000000);
            const char *text = probe_write(p, p->field, value);
            if (!probe_read(p, text, &back))
                g_error("%s: %s", text, p->err.text);
            g_assert_cmpint(back.integer, ==, value.integer);
            g_assert_cmpuint(back.nanos, ==, value.nanos);
        }
    }
}

static void test_any_bytes_survive(void)
{
    const struct {
        const char *type;
        dv_tag tag;
    } kinds[] = {
        {"blob", DV_BLOB}, {"uuid", DV_UUID}, {"inet", DV_INET}, {"duration", DV_DURATION}};
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++) {
        g_autoptr(probe) p = probe_new("", kinds[k].type, 0);
        for (int i = 0; i < ROUNDS / 4; i++) {
            int64_t bytes[] = {any_integer(random), any_integer(random)};
            size_t size = kinds[k].tag == DV_BLOB ? (size_t)i % 17 : sizeof bytes;
            dv_cell value = dv_bytes_cell(kinds[k].tag, (const char *)bytes, size), back;
            g_assert_true(probe_read(p, probe_write(p, p->field, value), &back));
            g_assert_true(dv_slice_equal(dv_cell_slice(&back), dv_cell_slice(&value)));
        }
    }
}

/* The quick readers and the general ones are separate code, and a blank sends text to the latter.
 */
static void test_blanks_change_nothing(void)
{
    const char *samples[][2] = {{"bigint", "-1234567890123"},
                                {"double", "-100.968804"},
                                {"numeric", "10.50"},
                                {"decimal(9,2)", "91109.32"},
                                {"date", "2024-02-29"},
                                {"time", "23:59:59.125"},
                                {"timestamp", "2024-02-29T23:59:59.125+01:00"},
                                {"boolean", "false"},
                                {"uuid", "7d1c3a52-64b0-4e0f-9a17-2c5de8f0b9a4"},
                                {"duration", "1y2mo3d"}};
    const char letters[] = "0123456789.,:-+eEZT/ f";
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (size_t s = 0; s < G_N_ELEMENTS(samples); s++) {
        g_autoptr(probe) p = probe_new("", samples[s][0], 0);
        int size = (int)strlen(samples[s][1]);
        for (int i = 0; i < ROUNDS / 4; i++) {
            char *text = dv_arena_printf(&p->arena, " %s", samples[s][1]);
            for (int changes = i % 3; changes > 0; changes--)
                text[1 + g_rand_int_range(random, 0, size)] =
                    letters[g_rand_int_range(random, 0, sizeof letters - 1)];
            text[1 + (i % 2 ? size : g_rand_int_range(random, 0, size))] = '\0';
            dv_cell quick, general;
            bool valid = probe_read(p, text + 1, &quick);
            g_assert_cmpint(probe_read(p, text, &general), ==, valid);
            if (valid)
                g_assert_cmpstr(probe_write(p, p->field, quick), ==,
                                probe_write(p, p->field, general));
        }
    }
}

/* An empty optional part changes no meaning, but keeps a pattern from the quick reader. */
static void test_layouts_change_nothing(void)
{
    const char *samples[][2] = {{"dd/MM/yyyy HH:mm:ss.SSS", "29/02/2024 23:59:59.125"},
                                {"dd-MMM-yy hh:mm a", "31-Mar-24 02:30 AM"},
                                {"uuuuMMddHHmmssXXX", "20241027023000+01:00"}};
    const char letters[] = "0123456789/:-+ APMJaz";
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (size_t s = 0; s < G_N_ELEMENTS(samples); s++) {
        g_autofree char *fixed =
            g_strdup_printf("timeZone = CET, timestamp = \"%s\"", samples[s][0]);
        g_autofree char *loose =
            g_strdup_printf("timeZone = CET, timestamp = \"[]%s\"", samples[s][0]);
        g_autoptr(probe) quick = probe_new(fixed, "timestamp", 0);
        g_autoptr(probe) general = probe_new(loose, "timestamp", 0);
        for (int i = 0; i < ROUNDS / 4; i++) {
            g_autofree char *text = g_strdup(samples[s][1]);
            for (int changes = i % 3; changes > 0; changes--)
                text[g_rand_int_range(random, 0, (int)strlen(text))] =
                    letters[g_rand_int_range(random, 0, sizeof letters - 1)];
            dv_cell a, b;
            bool valid = probe_read(quick, text, &a);
            g_assert_true(valid || i % 3);
            g_assert_cmpint(probe_read(general, text, &b), ==, valid);
            g_assert_true(!valid || (a.integer == b.integer && a.nanos == b.nanos));
        }
    }
}

void add_property_tests(void)
{
    g_test_add_func("/codec/numbers-agree-with-libc", test_numbers_agree_with_libc);
    g_test_add_func("/codec/any-double-survives", test_any_double_survives);
    g_test_add_func("/codec/guessed-numbers-come-back", test_guessed_numbers_come_back);
    g_test_add_func("/codec/zones-agree-with-glib", test_zones_agree_with_glib);
    g_test_add_func("/codec/any-timestamp-survives", test_any_timestamp_survives);
    g_test_add_func("/codec/any-bytes-survive", test_any_bytes_survive);
    g_test_add_func("/codec/blanks-change-nothing", test_blanks_change_nothing);
    g_test_add_func("/codec/layouts-change-nothing", test_layouts_change_nothing);
}
