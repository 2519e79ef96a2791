#include "store/sqlite/values.h"

#include <math.h>

#include "codec/scalar_text.h"
#include "store/sql/statement.h"
#include "store/sqlite/types.h"

static bool needs_check(const dv_type *type)
{
    switch (type->kind) {
    case DV_KIND_BOOLEAN:
    case DV_KIND_INTEGER:
    case DV_KIND_NUMERIC:
    case DV_KIND_BLOB:
        return false;
    default:
        return type->code != DV_AFFINITY_TEXT;
    }
}

void dv_sqlite_checks_init(dv_sqlite_checks *checks, const dv_write_plan *plan)
{
    *checks = (dv_sqlite_checks){.plan = plan, .slots = g_new(size_t, plan->slot_count)};
    for (size_t i = 0; i < plan->slot_count; i++)
        if (needs_check(plan->slots[i].type))
            checks->slots[checks->count++] = i;
    if (plan->mode == DV_INSERT || plan->table->query)
        return;
    checks->key = g_new(size_t, plan->key_count);
    for (size_t i = 0; i < plan->key_count; i++) {
        const size_t *slot = dv_sql_slot_of(plan, plan->key[i]);
        if (slot)
            checks->key[checks->key_count++] = *slot;
    }
}

void dv_sqlite_checks_clear(dv_sqlite_checks *checks)
{
    g_free(checks->slots);
    g_free(checks->key);
}

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at;
}

static const char *skip_sign(const char *at, const char *end)
{
    return at < end && (*at == '-' || *at == '+') ? at + 1 : at;
}

static const char *skip_spaces(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || (*at >= '\t' && *at <= '\r')))
        at++;
    return at;
}

/* Whether numeric affinity converts this text. */
static bool looks_like_number(dv_slice text)
{
    const char *end = text.data + text.size;
    const char *start = skip_sign(skip_spaces(text.data, end), end);
    const char *at = skip_digits(start, end);
    bool has_point = at < end && *at == '.';
    if (has_point)
        at = skip_digits(at + 1, end);
    if (at - start == has_point)
        return false;
    if (at < end && (*at == 'e' || *at == 'E')) {
        const char *exponent = skip_sign(at + 1, end);
        at = skip_digits(exponent, end);
        if (at == exponent)
            return false;
    }
    return skip_spaces(at, end) == end;
}

bool dv_sqlite_is_numeral(dv_slice text)
{
    if (!looks_like_number(text))
        return false;
    const char *end = text.data + text.size;
    const char *whole = text.data + (text.data[0] == '-');
    const char *after = skip_digits(whole, end);
    bool bare_point = after + 1 < end && *after == '.' && !g_ascii_isdigit(after[1]);
    return after > whole && (*whole != '0' || after == whole + 1) && !bare_point &&
           g_ascii_isdigit(end[-1]);
}

/* Whether the number that this text becomes is written as the same text. */
static bool number_reads_back(dv_slice text)
{
    char given[G_ASCII_DTOSTR_BUF_SIZE], back[G_ASCII_DTOSTR_BUF_SIZE];
    if (text.size >= sizeof given)
        return false;
    memcpy(given, text.data, text.size);
    given[text.size] = '\0';
    if (strchr(given, '.') && !strchr(given, 'e'))
        g_ascii_formatd(back, sizeof back, "%.15g", g_ascii_strtod(given, NULL));
    else
        g_snprintf(back, sizeof back, "%" G_GINT64_FORMAT, g_ascii_strtoll(given, NULL, 10));
    return strcmp(given, back) == 0;
}

/* Cells for which SQLite has no type. They are kept as their standard text. */
static bool is_foreign(const dv_cell *cell)
{
    return (cell->tag >= DV_DECIMAL && cell->tag <= DV_TIMESTAMP) ||
           (cell->tag >= DV_UUID && cell->tag <= DV_DURATION);
}

/* Of size 0 where there is none. */
static dv_slice standard_text(const dv_cell *cell, char text[DV_SCALAR_TEXT_MAX])
{
    const char *end = dv_put_scalar(text, cell, DV_EXPONENTS_RARE);
    return (dv_slice){text, end ? (size_t)(end - text) : 0};
}

static const char *check_text(dv_slice text, bool converts)
{
    if (converts && looks_like_number(text) && !number_reads_back(text))
        return "SQLite would turn this text into a number that is written differently; "
               "declare the column as TEXT";
    return NULL;
}

static const char *check_cell(dv_sqlite_checks *checks, const dv_slot *slot, const dv_cell *cell)
{
    bool converts = slot->type->code == DV_AFFINITY_NUMBER;
    if (cell->tag == DV_DOUBLE || cell->tag == DV_FLOAT) {
        if (cell->real == 0 && signbit(cell->real) && converts)
            checks->negative_zero = slot->name;
        return isnan(cell->real) ? "SQLite would turn NaN into null" : NULL;
    }
    if (cell->tag == DV_TEXT || cell->tag == DV_NUMERAL)
        return check_text(dv_cell_slice(cell), converts);
    if (is_foreign(cell)) {
        char room[DV_SCALAR_TEXT_MAX];
        dv_slice text = standard_text(cell, room);
        return text.size > 0 ? check_text(text, converts) : DV_TIME_OUT_OF_RANGE;
    }
    return cell->tag >= DV_BSON ? "expected a single value; declare the column as JSON TEXT" : NULL;
}

const char *dv_sqlite_check_row(dv_sqlite_checks *checks, const dv_cell *cells, size_t *slot)
{
    for (size_t i = 0; i < checks->key_count; i++) {
        *slot = checks->key[i];
        if (dv_cell_is_absent(&cells[*slot]))
            return "expected a value to match rows on; load rows with no key in mode insert";
    }
    for (size_t i = 0; i < checks->count; i++) {
        *slot = checks->slots[i];
        const char *reason = check_cell(checks, &checks->plan->slots[*slot], &cells[*slot]);
        if (reason)
            return reason;
    }
    return NULL;
}

/* To SQLite, a null pointer is a null value. */
static const char *bytes_of(const dv_cell *cell)
{
    return cell->bytes ? cell->bytes : "";
}

void dv_sqlite_bind(sqlite3_stmt *statement, int parameter, const dv_cell *cell)
{
    char room[DV_SCALAR_TEXT_MAX];
    if (G_UNLIKELY(is_foreign(cell)))
        sqlite3_bind_text(statement, parameter, room, (int)standard_text(cell, room).size,
                          SQLITE_TRANSIENT);
    else if (cell->tag == DV_BLOB)
        sqlite3_bind_blob(statement, parameter, bytes_of(cell), (int)cell->size, SQLITE_STATIC);
    else if (dv_cell_has_bytes(cell))
        sqlite3_bind_text(statement, parameter, bytes_of(cell), (int)cell->size, SQLITE_STATIC);
    else if (cell->tag == DV_DOUBLE || cell->tag == DV_FLOAT)
        sqlite3_bind_double(statement, parameter, cell->real);
    else if (dv_cell_is_absent(cell))
        sqlite3_bind_null(statement, parameter);
    else
        sqlite3_bind_int64(statement, parameter, cell->integer);
}

void dv_sqlite_result(sqlite3_context *context, const dv_cell *cell)
{
    char room[DV_SCALAR_TEXT_MAX];
    if (G_UNLIKELY(is_foreign(cell)))
        sqlite3_result_text(context, room, (int)standard_text(cell, room).size, SQLITE_TRANSIENT);
    else if (cell->tag == DV_BLOB)
        sqlite3_result_blob(context, bytes_of(cell), (int)cell->size, SQLITE_STATIC);
    else if (dv_cell_has_bytes(cell))
        sqlite3_result_text(context, bytes_of(cell), (int)cell->size, SQLITE_STATIC);
    else if (cell->tag == DV_DOUBLE || cell->tag == DV_FLOAT)
        sqlite3_result_double(context, cell->real);
    else if (dv_cell_is_absent(cell))
        sqlite3_result_null(context);
    else
        sqlite3_result_int64(context, cell->integer);
}
