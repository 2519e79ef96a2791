#include "store/mysql/results.h"

#include "codec/calendar.h"
#include "codec/hex.h"

#define FIRST_ROOM 256

/* Where the library puts one column of a row. */
typedef struct holder {
    const dv_type *type;
    unsigned long size;
    my_bool is_null, cut;
    union {
        int64_t integer;
        float single;
        double real;
        MYSQL_TIME time;
    };
} holder;

struct dv_mysql_results {
    MYSQL_STMT *statement;
    MYSQL_BIND *binds;
    holder *holders;
    size_t count;
};

static void bind_column(MYSQL_BIND *bind, holder *value, const MYSQL_FIELD *field)
{
    *bind = (MYSQL_BIND){.buffer_type = field->type,
                         .buffer = &value->integer,
                         .length = &value->size,
                         .is_null = &value->is_null,
                         .error = &value->cut,
                         .is_unsigned = (field->flags & UNSIGNED_FLAG) != 0};
    switch (field->type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_YEAR:
        bind->buffer_type = MYSQL_TYPE_LONGLONG;
        break;
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_TIME:
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
        break;
    default:
        bind->buffer_type = field->type == MYSQL_TYPE_BIT ? MYSQL_TYPE_BIT : MYSQL_TYPE_STRING;
        bind->buffer = g_malloc0(FIRST_ROOM + DV_PADDING);
        bind->buffer_length = FIRST_ROOM;
    }
}

void dv_mysql_free_results(dv_mysql_results *results)
{
    mysql_stmt_close(results->statement);
    for (size_t i = 0; i < results->count; i++)
        if (results->binds[i].buffer != &results->holders[i].integer)
            g_free(results->binds[i].buffer);
    g_free(results->binds);
    g_free(results->holders);
    g_free(results);
}

static bool start(dv_mysql_results *results, const dv_type *const *types, dv_error *err)
{
    MYSQL_STMT *statement = results->statement;
    if (mysql_stmt_execute(statement))
        return dv_mysql_statement_fail(statement, err);
    if (mysql_stmt_field_count(statement) != results->count)
        return dv_fail(err, "the columns changed while they were being read");
    for (size_t i = 0; i < results->count; i++) {
        results->holders[i].type = types[i];
        bind_column(&results->binds[i], &results->holders[i],
                    &mariadb_stmt_fetch_fields(statement)[i]);
    }
    return !mysql_stmt_bind_result(statement, results->binds) ||
           dv_mysql_statement_fail(statement, err);
}

dv_mysql_results *dv_mysql_select(MYSQL *db, const char *sql, const dv_type *const *types,
                                  size_t count, dv_error *err)
{
    MYSQL_STMT *statement = dv_mysql_prepare(db, sql, err);
    if (!statement)
        return NULL;
    dv_mysql_results *results = g_new(dv_mysql_results, 1);
    *results =
        (dv_mysql_results){statement, g_new0(MYSQL_BIND, count), g_new0(holder, count), count};
    if (start(results, types, err))
        return results;
    dv_mysql_free_results(results);
    return NULL;
}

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

static dv_cell time_cell(const MYSQL_TIME *time, dv_arena *arena)
{
    uint32_t nanos = (uint32_t)time->second_part * 1000;
    if (!time->neg && time->hour < 24)
        return dv_integer_cell(
            DV_TIME,
            (time->hour * 3600 + time->minute * 60 + time->second) * DV_SECOND_NANOS + nanos);
    char fraction[DV_PADDING];
    *dv_put_fraction(fraction, nanos) = '\0';
    return text_cell(dv_arena_printf(arena, "%s%02u:%02u:%02u%s", time->neg ? "-" : "", time->hour,
                                     time->minute, time->second, fraction));
}

/* A date that no calendar has, such as 0000-00-00, is text. */
static dv_cell date_cell(const MYSQL_TIME *time, bool has_time, dv_arena *arena)
{
    uint32_t seconds = time->hour * 3600 + time->minute * 60 + time->second;
    uint32_t nanos = (uint32_t)time->second_part * 1000;
    int64_t days;
    if (G_LIKELY(dv_days_of(time->year, time->month, time->day, &days)))
        return has_time ? (dv_cell){.tag = DV_TIMESTAMP,
                                    .nanos = nanos,
                                    .integer = days * DV_DAY_SECONDS + seconds}
                        : dv_integer_cell(DV_DATE, days);
    char clock[DV_PADDING] = " ";
    *(has_time ? dv_put_time(clock + 1, seconds, nanos) : clock) = '\0';
    return text_cell(
        dv_arena_printf(arena, "%04u-%02u-%02u%s", time->year, time->month, time->day, clock));
}

/* Leaves out the zeros that ZEROFILL puts in front. */
static dv_cell decimal_cell(dv_slice text, dv_arena *arena)
{
    while (text.size > 1 && text.data[0] == '0' && dv_is_digit(text.data[1]))
        text = dv_slice_from(text, 1);
    dv_short_number number;
    if (!dv_read_short_number(text, &number))
        return dv_bytes_cell(DV_NUMERAL, dv_arena_copy(arena, text), text.size);
    return (dv_cell){
        .tag = DV_DECIMAL, .scale = number.scale, .integer = dv_short_number_signed(&number)};
}

static dv_cell string_cell(const dv_type *type, dv_slice bytes, dv_arena *arena)
{
    if (type->kind == DV_KIND_DECIMAL)
        return decimal_cell(bytes, arena);
    char *copy = dv_arena_alloc(arena, bytes.size);
    if (type->kind == DV_KIND_UUID && bytes.size == DV_UUID_TEXT && dv_read_uuid(bytes.data, copy))
        return dv_bytes_cell(DV_UUID, copy, DV_UUID_BYTES);
    return dv_bytes_cell(type->kind == DV_KIND_BLOB ? DV_BLOB : DV_TEXT,
                         memcpy(copy, bytes.data, bytes.size), bytes.size);
}

static dv_cell cell_of(const MYSQL_BIND *bind, const holder *value, dv_arena *arena)
{
    uint64_t bits = 0;
    switch (bind->buffer_type) {
    case MYSQL_TYPE_LONGLONG:
        return integer_cell(value->type, (uint64_t)value->integer, bind->is_unsigned, arena);
    case MYSQL_TYPE_BIT:
        for (size_t i = 0; i < value->size; i++)
            bits = bits << 8 | ((const uint8_t *)bind->buffer)[i];
        return integer_cell(value->type, bits, true, arena);
    case MYSQL_TYPE_FLOAT:
        return dv_real_cell(DV_FLOAT, value->single);
    case MYSQL_TYPE_DOUBLE:
        return dv_real_cell(DV_DOUBLE, value->real);
    case MYSQL_TYPE_TIME:
        return time_cell(&value->time, arena);
    case MYSQL_TYPE_STRING:
        return string_cell(value->type, (dv_slice){bind->buffer, value->size}, arena);
    default:
        return date_cell(&value->time, bind->buffer_type != MYSQL_TYPE_DATE, arena);
    }
}

/* Gets the values that were too long for their buffers, which keep the new size. */
static bool fetch_whole(dv_mysql_results *results)
{
    for (unsigned i = 0; i < results->count; i++) {
        MYSQL_BIND *bind = &results->binds[i];
        const holder *value = &results->holders[i];
        if (bind->buffer == &value->integer || value->is_null || value->size <= bind->buffer_length)
            continue;
        g_free(bind->buffer);
        bind->buffer_length = value->size + value->size / 4;
        bind->buffer = g_malloc(bind->buffer_length + DV_PADDING);
        if (mysql_stmt_fetch_column(results->statement, bind, i, 0))
            return false;
    }
    return !mysql_stmt_bind_result(results->statement, results->binds);
}

bool dv_mysql_next_row(dv_mysql_results *results, dv_cell *cells, dv_arena *arena, bool *found,
                       dv_error *err)
{
    int status = mysql_stmt_fetch(results->statement);
    *found = status != MYSQL_NO_DATA;
    if (!*found)
        return true;
    if (status != 0 && (status != MYSQL_DATA_TRUNCATED || !fetch_whole(results)))
        return dv_mysql_statement_fail(results->statement, err);
    for (size_t i = 0; i < results->count; i++)
        cells[i] = results->holders[i].is_null
                       ? (dv_cell){.tag = DV_NULL}
                       : cell_of(&results->binds[i], &results->holders[i], arena);
    return true;
}
