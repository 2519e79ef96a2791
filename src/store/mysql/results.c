#include "store/mysql/results.h"

#include "codec/calendar.h"
#include "codec/hex.h"

/* The library finds each value in a row's packet, and `read_value` makes it a cell from there.
 * Binding buffers would convert and copy it first. */
struct dv_mysql_results {
    MYSQL_STMT *statement;
    const MYSQL_FIELD *fields;
    const dv_type *const *types;
    dv_cell *cells;
    dv_arena *arena;
    const MYSQL_FIELD *unclear; /* Has had a value that could be either of two numbers. */
};

/* What a date or time has on the wire. Trailing members that are zero are not sent. */
typedef struct __attribute__((packed)) wire_clock {
    uint8_t hour, minute, second;
    uint32_t microseconds;
} wire_clock;

typedef struct __attribute__((packed)) wire_time {
    uint8_t is_negative;
    uint32_t days;
    wire_clock clock;
} wire_time;

typedef struct __attribute__((packed)) wire_date {
    uint16_t year;
    uint8_t month, day;
    wire_clock clock;
} wire_date;

static dv_cell text_cell(const char *text)
{
    return dv_bytes_cell(DV_TEXT, text, strlen(text));
}

static dv_cell integer_cell(const dv_type *type, uint64_t bits, bool is_unsigned, dv_arena *arena)
{
    if (is_unsigned && bits > INT64_MAX) {
        const char *digits = dv_arena_printf(arena, "%" G_GUINT64_FORMAT, bits);
        return dv_bytes_cell(DV_NUMERAL, digits, strlen(digits));
    }
    return dv_integer_cell(type->kind == DV_KIND_BOOLEAN && bits <= 1 ? DV_BOOL : DV_INT,
                           (int64_t)bits);
}

static uint32_t seconds_of(wire_clock clock)
{
    return clock.hour * 3600U + clock.minute * 60U + clock.second;
}

static dv_cell time_cell(dv_slice bytes, dv_arena *arena)
{
    wire_time time = {0};
    memcpy(&time, bytes.data, MIN(bytes.size, sizeof time));
    uint32_t hours = GUINT32_FROM_LE(time.days) * 24 + time.clock.hour;
    uint32_t nanos = GUINT32_FROM_LE(time.clock.microseconds) * 1000;
    if (!time.is_negative && hours < 24)
        return dv_integer_cell(DV_TIME, seconds_of(time.clock) * DV_SECOND_NANOS + nanos);
    char fraction[DV_PADDING];
    *dv_put_fraction(fraction, nanos) = '\0';
    return text_cell(dv_arena_printf(arena, "%s%02u:%02u:%02u%s", time.is_negative ? "-" : "",
                                     hours, time.clock.minute, time.clock.second, fraction));
}

/* A date that no calendar has, such as 0000-00-00, is text. */
static dv_cell date_cell(dv_slice bytes, bool has_time, dv_arena *arena)
{
    wire_date date = {0};
    if (bytes.size >= sizeof date)
        memcpy(&date, bytes.data, sizeof date);
    else
        memcpy(&date, bytes.data, bytes.size);
    unsigned year = GUINT16_FROM_LE(date.year);
    uint32_t seconds = seconds_of(date.clock);
    uint32_t nanos = GUINT32_FROM_LE(date.clock.microseconds) * 1000;
    int64_t days;
    if (G_LIKELY(dv_days_of(year, date.month, date.day, &days)))
        return has_time ? (dv_cell){.tag = DV_TIMESTAMP,
                                    .nanos = nanos,
                                    .integer = days * DV_DAY_SECONDS + seconds}
                        : dv_integer_cell(DV_DATE, days);
    char clock[DV_PADDING] = " ";
    *(has_time ? dv_put_time(clock + 1, seconds, nanos) : clock) = '\0';
    return text_cell(dv_arena_printf(arena, "%04u-%02u-%02u%s", year, date.month, date.day, clock));
}

/* Leaves out the zeros that ZEROFILL puts in front. */
static dv_cell decimal_cell(dv_slice text)
{
    while (text.size > 1 && text.data[0] == '0' && dv_is_digit(text.data[1]))
        text = dv_slice_from(text, 1);
    dv_short_number number;
    if (!dv_read_short_number(text, &number))
        return dv_bytes_cell(DV_NUMERAL, text.data, text.size);
    return (dv_cell){
        .tag = DV_DECIMAL, .scale = number.scale, .integer = dv_short_number_signed(&number)};
}

static dv_cell string_cell(const dv_type *type, dv_slice bytes, dv_arena *arena)
{
    /* Reading a number needs the arena's padding, which a packet lacks. */
    char *copy = memcpy(dv_arena_alloc(arena, bytes.size), bytes.data, bytes.size);
    if (type->kind == DV_KIND_DECIMAL)
        return decimal_cell((dv_slice){copy, bytes.size});
    char uuid[DV_UUID_BYTES];
    if (type->kind == DV_KIND_UUID && bytes.size == DV_UUID_TEXT && dv_read_uuid(copy, uuid))
        return dv_bytes_cell(DV_UUID, memcpy(copy, uuid, sizeof uuid), sizeof uuid);
    return dv_bytes_cell(type->kind == DV_KIND_BLOB ? DV_BLOB : DV_TEXT, copy, bytes.size);
}

static bool read_digits(dv_slice text, uint64_t *number)
{
    bool ok = text.size == 1 || (text.size > 1 && text.data[0] != '0');
    *number = 0;
    for (size_t i = 0; ok && i < text.size; i++)
        ok = dv_is_digit(text.data[i]) && g_uint64_checked_mul(number, *number, 10) &&
             g_uint64_checked_add(number, *number, (uint64_t)(text.data[i] - '0'));
    return ok;
}

/* A stored BIT comes as its bytes. One that is computed, as by MAX or IF, has BINARY_FLAG, and
 * comes as bytes or as decimal digits, with only the value to tell which. */
static uint64_t bits_of(dv_mysql_results *results, const MYSQL_FIELD *field, dv_slice bytes)
{
    uint64_t bits = 0, number;
    for (size_t i = 0; i < bytes.size; i++)
        bits = bits << 8 | (uint8_t)bytes.data[i];
    if (!(field->flags & BINARY_FLAG) || !read_digits(bytes, &number))
        return bits;
    if (bytes.size == (field->length + 7) / 8 && g_bit_storage(bits) <= field->length)
        results->unclear = field;
    return number;
}

G_ALWAYS_INLINE static inline uint64_t take_fixed(unsigned char **at, size_t size, bool is_unsigned)
{
    uint64_t bits = 0;
    memcpy(&bits, *at, size);
    *at += size;
    bits = GUINT64_FROM_LE(bits) << (64 - 8 * size);
    return is_unsigned ? bits >> (64 - 8 * size) : (uint64_t)((int64_t)bits >> (64 - 8 * size));
}

static dv_slice take_counted(unsigned char **at)
{
    const uint8_t longest_plain_count = 250;
    size_t size = **at <= longest_plain_count ? *(*at)++ : mysql_net_field_length(at);
    *at += size;
    return (dv_slice){(const char *)*at - size, size};
}

static dv_cell take_cell(dv_mysql_results *results, unsigned column, unsigned char **at)
{
    const MYSQL_FIELD *field = &results->fields[column];
    const dv_type *type = results->types[column];
    dv_arena *arena = results->arena;
    bool is_unsigned = field->flags & UNSIGNED_FLAG;
    union {
        uint32_t bits;
        float real;
    } narrow;
    switch (field->type) {
    case MYSQL_TYPE_TINY:
        return integer_cell(type, take_fixed(at, 1, is_unsigned), is_unsigned, arena);
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_YEAR:
        return integer_cell(type, take_fixed(at, 2, is_unsigned), is_unsigned, arena);
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
        return integer_cell(type, take_fixed(at, 4, is_unsigned), is_unsigned, arena);
    case MYSQL_TYPE_LONGLONG:
        return integer_cell(type, take_fixed(at, 8, true), is_unsigned, arena);
    case MYSQL_TYPE_FLOAT:
        narrow.bits = (uint32_t)take_fixed(at, 4, true);
        return dv_real_cell(DV_FLOAT, narrow.real);
    case MYSQL_TYPE_DOUBLE:
        return dv_integer_cell(DV_DOUBLE, (int64_t)take_fixed(at, 8, true));
    case MYSQL_TYPE_BIT:
        return integer_cell(type, bits_of(results, field, take_counted(at)), true, arena);
    case MYSQL_TYPE_TIME:
        return time_cell(take_counted(at), arena);
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
        return date_cell(take_counted(at), field->type != MYSQL_TYPE_DATE, arena);
    default:
        return string_cell(type, take_counted(at), arena);
    }
}

static void read_value(void *self, unsigned column, unsigned char **at)
{
    dv_mysql_results *results = self;
    results->cells[column] = at ? take_cell(results, column, at) : (dv_cell){.tag = DV_NULL};
}

void dv_mysql_free_results(dv_mysql_results *results)
{
    mysql_stmt_close(results->statement);
    g_free(results);
}

static bool start(dv_mysql_results *results, size_t count, dv_error *err)
{
    MYSQL_STMT *statement = results->statement;
    if (mysql_stmt_attr_set(statement, STMT_ATTR_CB_USER_DATA, results) ||
        mysql_stmt_attr_set(statement, STMT_ATTR_CB_RESULT, read_value) ||
        mysql_stmt_execute(statement))
        return dv_mysql_statement_fail(statement, err);
    results->fields = mariadb_stmt_fetch_fields(statement);
    return mysql_stmt_field_count(statement) == count ||
           dv_fail(err, "the columns changed while they were being read");
}

dv_mysql_results *dv_mysql_select(MYSQL *db, const char *sql, const dv_type *const *types,
                                  size_t count, dv_error *err)
{
    MYSQL_STMT *statement = dv_mysql_prepare(db, sql, err);
    if (!statement)
        return NULL;
    dv_mysql_results *results = g_new(dv_mysql_results, 1);
    *results = (dv_mysql_results){.statement = statement, .types = types};
    if (start(results, count, err))
        return results;
    dv_mysql_free_results(results);
    return NULL;
}

bool dv_mysql_next_row(dv_mysql_results *results, dv_cell *cells, dv_arena *arena, bool *found,
                       dv_error *err)
{
    results->cells = cells;
    results->arena = arena;
    int status = mysql_stmt_fetch(results->statement);
    *found = status != MYSQL_NO_DATA;
    if (results->unclear)
        return dv_fail(err,
                       "%s is a computed BIT, and the server does not say whether it sent digits "
                       "or bytes; select it in a query with CAST(... AS UNSIGNED)",
                       results->unclear->name);
    return status == 0 || !*found || dv_mysql_statement_fail(results->statement, err);
}
