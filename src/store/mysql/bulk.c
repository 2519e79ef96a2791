/* MariaDB's bulk execution: one prepared INSERT takes many rows in binary, which the server need
 * not parse. It does not say which row is bad, so at any complaint the other methods take over. */
#include "codec/calendar.h"
#include "codec/scalar_text.h"
#include "store/mysql/attempt.h"
#include "store/mysql/statements.h"
#include "store/mysql/types.h"

/* An indicator and the longest length or fixed value. */
#define PARAMETER_BYTES 13
/* Where a row that does not fit comes sooner, another method takes the whole piece. */
#define FEWEST_ROWS 32

/* The library takes an array of one of these for each parameter. */
typedef union parameter {
    int64_t integer;
    double real;
    const void *pointer;
} parameter;

G_STATIC_ASSERT(sizeof(parameter) == sizeof(void *));

/* Those of the statement for rows that leave the same cells unset as `shape` does. */
typedef struct parameters {
    const dv_cell *shape;
    MYSQL_BIND *binds;
    size_t *slots, count;
    size_t *telling, telling_count; /* The slots in which unset differs from null. */
} parameters;

static enum enum_field_types wire_type(const dv_type *type)
{
    switch (type->kind) {
    case DV_KIND_BOOLEAN:
    case DV_KIND_INTEGER:
        return MYSQL_TYPE_LONGLONG;
    case DV_KIND_FLOAT:
    case DV_KIND_DOUBLE:
        return MYSQL_TYPE_DOUBLE;
    case DV_KIND_VARINT:
        return MYSQL_TYPE_NEWDECIMAL; /* A BIT column would take a string's bytes. */
    case DV_KIND_DATE:
        return MYSQL_TYPE_DATE;
    case DV_KIND_TIMESTAMP:
        return MYSQL_TYPE_DATETIME;
    case DV_KIND_BLOB:
    case DV_KIND_DECIMAL:
        return MYSQL_TYPE_BLOB;
    case DV_KIND_TEXT:
        /* The server looks at each character of a string, and converts it even to ASCII. */
        return type->code == DV_MYSQL_PLAIN ? MYSQL_TYPE_BLOB : MYSQL_TYPE_STRING;
    default:
        return MYSQL_TYPE_STRING;
    }
}

/* A value beyond its column's kind, such as a zero date, does not. */
static bool fits(enum enum_field_types wire, dv_tag tag)
{
    switch (wire) {
    case MYSQL_TYPE_LONGLONG:
        return tag == DV_INT || tag == DV_BOOL;
    case MYSQL_TYPE_DOUBLE:
        return tag == DV_DOUBLE || tag == DV_FLOAT;
    case MYSQL_TYPE_NEWDECIMAL:
        return tag == DV_INT || tag == DV_NUMERAL;
    case MYSQL_TYPE_DATE:
        return tag == DV_DATE;
    case MYSQL_TYPE_DATETIME:
        return tag == DV_TIMESTAMP;
    case MYSQL_TYPE_BLOB:
        return tag == DV_BLOB || tag == DV_TEXT || tag == DV_DECIMAL || tag == DV_NUMERAL;
    default:
        return tag == DV_TEXT || tag == DV_TIME || tag == DV_UUID;
    }
}

static parameters list_parameters(const dv_mysql_writer *writer, const dv_cell *shape,
                                  dv_arena *arena)
{
    size_t most = writer->plan->assignment_count;
    parameters p = {.shape = shape,
                    .binds = dv_arena_new(arena, MYSQL_BIND, most),
                    .slots = dv_arena_new(arena, size_t, most),
                    .telling = dv_arena_new(arena, size_t, most)};
    for (const dv_mysql_target *target = writer->targets; target->name; target++) {
        if (target->constant)
            continue;
        if (target->column->has_default || writer->plan->mode == DV_UPSERT)
            p.telling[p.telling_count++] = target->value->slot;
        if (dv_mysql_takes_default(target, shape))
            continue;
        p.binds[p.count].buffer_type = wire_type(target->column->type);
        p.slots[p.count++] = target->value->slot;
    }
    return p;
}

/* About the bytes that the row takes; 0 if it cannot go with these parameters. */
static size_t measure(const parameters *p, const dv_cell *cells)
{
    for (const size_t *slot = p->telling; slot < p->telling + p->telling_count; slot++)
        if ((cells[*slot].tag == DV_UNSET) != (p->shape[*slot].tag == DV_UNSET))
            return 0;
    size_t bytes = 0;
    for (size_t i = 0; i < p->count; i++) {
        const dv_cell *cell = &cells[p->slots[i]];
        if (!dv_cell_is_absent(cell) && !fits(p->binds[i].buffer_type, cell->tag))
            return 0;
        bytes += PARAMETER_BYTES + (dv_cell_has_bytes(cell) ? cell->size : 0);
    }
    return bytes;
}

/* Lists the rows to send, and returns whether they are worth it. */
static bool choose_rows(dv_mysql_sender *sender, const parameters *p, dv_mysql_piece *piece)
{
    size_t room = sender->writer->store->max_packet / 2, bytes = 0, i = piece->first;
    bool cut_short = false;
    for (; i < piece->end && bytes < DV_MYSQL_PIECE_BYTES; i++) {
        if (piece->write->rows[i].outcome != DV_ROW_DONE)
            continue;
        size_t size = measure(p, piece->write->rows[i].cells);
        cut_short = size == 0;
        if (cut_short || bytes + size > room)
            break;
        bytes += size;
        g_array_append_val(sender->sent, i);
    }
    if (sender->sent->len < (cut_short ? FEWEST_ROWS : 1)) {
        g_array_set_size(sender->sent, 0);
        return false;
    }
    piece->end = i;
    return true;
}

static const MYSQL_TIME *time_of(const dv_cell *cell, dv_arena *arena)
{
    bool has_clock = cell->tag == DV_TIMESTAMP;
    int64_t days = has_clock ? dv_floor_div(cell->integer, DV_DAY_SECONDS) : cell->integer;
    unsigned seconds = has_clock ? (unsigned)(cell->integer - days * DV_DAY_SECONDS) : 0;
    dv_civil date = dv_civil_of(days);
    MYSQL_TIME *time = dv_arena_alloc(arena, sizeof *time);
    *time = (MYSQL_TIME){.year = (unsigned)date.year,
                         .month = (unsigned)date.month,
                         .day = (unsigned)date.day,
                         .hour = seconds / 3600,
                         .minute = seconds / 60 % 60,
                         .second = seconds % 60,
                         .second_part = has_clock ? cell->nanos / 1000 : 0};
    return time;
}

static dv_slice text_of(const dv_cell *cell, dv_buffer *scratch, dv_arena *arena)
{
    if (dv_cell_has_bytes(cell) && cell->tag != DV_UUID)
        return (dv_slice){cell->size > 0 ? cell->bytes : "", cell->size};
    char *text = dv_buffer_reserve(scratch, dv_scalar_text_size(cell));
    const char *end = dv_put_scalar(text, cell, DV_EXPONENTS_RARE);
    size_t size = end ? (size_t)(end - text) : 0;
    return (dv_slice){memcpy(dv_arena_alloc(arena, size), text, size), size};
}

static void set_parameter(dv_mysql_sender *sender, const MYSQL_BIND *bind, size_t position,
                          const dv_cell *cell)
{
    parameter *value = (parameter *)bind->buffer + position;
    enum enum_field_types wire = bind->buffer_type;
    bind->u.indicator[position] = dv_cell_is_absent(cell) ? STMT_INDICATOR_NULL : 0;
    bind->length[position] = 0;
    if (dv_cell_is_absent(cell)) {
        value->pointer = "";
    } else if (wire == MYSQL_TYPE_LONGLONG || wire == MYSQL_TYPE_DOUBLE) {
        value->integer = cell->integer;
    } else if (wire == MYSQL_TYPE_DATE || wire == MYSQL_TYPE_DATETIME) {
        value->pointer = time_of(cell, &sender->arena);
    } else {
        dv_slice text = text_of(cell, &sender->text, &sender->arena);
        value->pointer = text.data;
        bind->length[position] = text.size;
    }
}

static void fill(dv_mysql_sender *sender, const parameters *p, const dv_write *write)
{
    size_t rows = sender->sent->len;
    for (MYSQL_BIND *bind = p->binds; bind < p->binds + p->count; bind++) {
        bind->buffer = dv_arena_alloc(&sender->arena, rows * sizeof(parameter));
        bind->length = dv_arena_alloc(&sender->arena, rows * sizeof(unsigned long));
        bind->u.indicator = dv_arena_alloc(&sender->arena, rows);
    }
    for (size_t position = 0; position < rows; position++) {
        const dv_cell *cells = write->rows[dv_mysql_sent_row(sender, position)].cells;
        for (size_t i = 0; i < p->count; i++)
            set_parameter(sender, &p->binds[i], position, &cells[p->slots[i]]);
    }
}

static bool prepare(dv_mysql_sender *sender, const dv_cell *shape, dv_error *err)
{
    g_autofree char *sql = dv_mysql_bulk_insert(sender->writer, shape);
    if (sender->link.bulk && strcmp(sql, sender->bulk_text) == 0)
        return true;
    g_clear_pointer(&sender->link.bulk, mysql_stmt_close);
    sender->link.bulk = dv_mysql_prepare(sender->link.db, sql, err);
    g_free(sender->bulk_text);
    sender->bulk_text = g_steal_pointer(&sql);
    return sender->link.bulk != NULL;
}

static bool execute(dv_mysql_sender *sender, const parameters *p, dv_error *err)
{
    MYSQL_STMT *statement = sender->link.bulk;
    unsigned rows = sender->sent->len;
    if (mysql_stmt_attr_set(statement, STMT_ATTR_ARRAY_SIZE, &rows) ||
        mysql_stmt_bind_param(statement, p->binds) || mysql_stmt_execute(statement))
        return dv_mysql_statement_fail(statement, err);
    bool all_there =
        sender->writer->plan->mode == DV_UPSERT || mysql_stmt_affected_rows(statement) == rows;
    return (all_there && mysql_warning_count(sender->link.db) == 0) ||
           dv_reject(err, "a row was changed");
}

static dv_mysql_verdict send_rows(dv_mysql_sender *sender, const parameters *p, dv_error *err)
{
    if (!dv_mysql_run(sender->link.db, DV_MYSQL_SAVEPOINT, err))
        return DV_MYSQL_FAILED;
    if (prepare(sender, p->shape, err) && execute(sender, p, err))
        return DV_MYSQL_APPLIED;
    if (err->fault == DV_TRANSIENT)
        return DV_MYSQL_FAILED;
    /* The other methods meet the same fault, unless it is only that of prepared statements. */
    if (err->fault == DV_BAD_ROW)
        sender->wary_rows = DV_MYSQL_WARY_ROWS;
    else
        sender->tries_bulk = false;
    return DV_MYSQL_AGAIN;
}

bool dv_mysql_try_bulk(dv_mysql_sender *sender, dv_mysql_piece *piece, dv_mysql_verdict *verdict,
                       dv_error *err)
{
    dv_arena_reset(&sender->arena);
    parameters p =
        list_parameters(sender->writer, piece->write->rows[piece->first].cells, &sender->arena);
    if (!choose_rows(sender, &p, piece))
        return false;
    fill(sender, &p, piece->write);
    *verdict = send_rows(sender, &p, err);
    return true;
}
