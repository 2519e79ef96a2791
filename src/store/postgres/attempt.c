#include "store/postgres/attempt.h"

#include "core/bounds.h"
#include "store/postgres/encode.h"
#include "store/postgres/wire.h"
#include "store/sql/statement.h"

#define COPY_PIECE_BYTES (32 * DV_KIB)
#define STATEMENT_BYTES DV_MIB
#define PIPELINE_ROWS 1024
#define LOOK_AHEAD 8
#define UNDO "ROLLBACK TO attempt;"
#define KEEP "RELEASE attempt;" DV_PG_SAVEPOINT ";"

static const char copy_header[] = "PGCOPY\n\377\r\n\0"
                                  "\0\0\0\0"
                                  "\0\0\0";

static bool take_result(dv_pg_attempt *attempt, PGresult *result)
{
    bool ok = dv_pg_succeeded(result);
    if (ok)
        PQclear(result);
    else
        attempt->failure = result;
    return ok;
}

/* Runs `statement` once the last attempt is kept or undone. */
static bool start(dv_pg_sender *sender, dv_pg_attempt *attempt, const char *statement)
{
    g_autofree char *sql = g_strconcat(sender->must_undo ? UNDO : KEEP, statement, NULL);
    return PQsendQuery(sender->db, sql) && take_result(attempt, dv_pg_last(sender->db));
}

/* A row count does not say which rows were passed over, and only their number is reported. */
static void skip_all_but(dv_pg_attempt *attempt, PGresult *result)
{
    for (size_t i = g_ascii_strtoull(PQcmdTuples(result), NULL, 10); i < attempt->count; i++)
        attempt->rows[i]->outcome = DV_ROW_SKIPPED;
}

/* Sorted rows lie anywhere in memory, and so do their bytes. */
static inline const dv_cell *cells_at(const dv_pg_attempt *attempt, size_t row, size_t width)
{
    size_t lines = MIN(width / 4 + 1, 4);
    for (size_t i = 0; row + 2 * LOOK_AHEAD < attempt->count && i < lines; i++)
        __builtin_prefetch(attempt->rows[row + 2 * LOOK_AHEAD]->cells + 4 * i);
    for (size_t i = 0; row + LOOK_AHEAD < attempt->count && i < MIN(width, 16); i++) {
        const dv_cell *cell = &attempt->rows[row + LOOK_AHEAD]->cells[i];
        if (dv_cell_has_bytes(cell))
            __builtin_prefetch(cell->bytes);
    }
    return attempt->rows[row]->cells;
}

static char *copy_statement(const dv_pg_writer *writer, const bool *unset, GArray *slots)
{
    GString *sql = g_string_new(NULL);
    g_string_printf(sql, "COPY %s (", writer->table->sql);
    for (size_t i = 0; i < writer->plan->assignment_count; i++) {
        const dv_assignment *assignment = &writer->plan->assignments[i];
        if (unset[assignment->value.slot])
            continue;
        g_string_append(sql, slots->len > 0 ? ", " : "");
        dv_sql_add_name(sql, &dv_pg_dialect, assignment->column->name);
        g_array_append_val(slots, assignment->value.slot);
    }
    g_string_append(sql, ") FROM STDIN (FORMAT binary)");
    return g_string_free(sql, FALSE);
}

/* Only a guide, which a server that speaks another language does not give. */
static size_t line_in_context(const dv_pg_writer *writer, const PGresult *failure)
{
    const char *context = PQresultErrorField(failure, PG_DIAG_CONTEXT);
    g_autofree char *lead = g_strdup_printf("COPY %s, line ", writer->plan->table->name);
    const char *found = context ? g_strrstr(context, lead) : NULL;
    return found ? g_ascii_strtoull(found + strlen(lead), NULL, 10) : 0;
}

static bool send_by_copy(dv_pg_sender *sender, dv_pg_attempt *attempt)
{
    const dv_write_plan *plan = sender->writer->plan;
    g_autoptr(GArray) slots = g_array_new(FALSE, FALSE, sizeof(size_t));
    g_autofree char *sql = copy_statement(sender->writer, attempt->unset, slots);
    if (!start(sender, attempt, sql))
        return false;
    dv_buffer *out = sender->buffers;
    out->size = 0;
    dv_buffer_add(out, copy_header, sizeof copy_header);
    bool sending = true;
    for (size_t i = 0; sending && i < attempt->count; i++) {
        dv_pg_add_tuple(out, plan->slots, (const size_t *)slots->data, slots->len,
                        cells_at(attempt, i, plan->slot_count));
        if (i + 1 == attempt->count)
            dv_buffer_add(out, "\377\377", 2);
        else if (out->size < COPY_PIECE_BYTES)
            continue;
        sending = PQputCopyData(sender->db, out->data, (int)out->size) == 1;
        out->size = 0;
    }
    if (PQputCopyEnd(sender->db, sending ? NULL : "the rows could not be sent") != 1)
        return false;
    PGresult *result = dv_pg_last(sender->db);
    if (dv_pg_succeeded(result))
        skip_all_but(attempt, result);
    else
        attempt->culprit = line_in_context(sender->writer, result) - 1;
    return take_result(attempt, result);
}

/* Arrays cannot hold arrays, so those travel as text too. */
static bool is_binary_item(const dv_type *type)
{
    return dv_pg_type_of(type)->binary && type->code != DV_PG_ARRAY;
}

static char *array_statement(const dv_pg_writer *writer, const dv_pg_attempt *attempt)
{
    const dv_write_plan *plan = writer->plan;
    GString *sql = g_string_new(NULL);
    g_string_printf(sql, "WITH s AS (SELECT generate_series(0, %zu) AS n", attempt->count - 1);
    for (size_t i = 0; i < plan->slot_count; i++)
        g_string_append_printf(sql, ", unnest($%zu)::%s AS c%zu", i + 1,
                               dv_pg_type_of(plan->slots[i].type)->cast, i);
    g_autofree char *statement = dv_pg_statement(writer, attempt->unset, "s");
    bool joins = !dv_sql_inserts(plan);
    g_string_append_printf(sql, ") %s%s", statement, joins ? " RETURNING s.n" : "");
    return g_string_free(sql, FALSE);
}

static void fill_arrays(dv_pg_sender *sender, dv_pg_attempt *attempt)
{
    const dv_write_plan *plan = sender->writer->plan;
    for (size_t i = 0; i < plan->slot_count; i++) {
        sender->buffers[i].size = 0;
        dv_buffer_reserve(&sender->buffers[i], DV_PG_ARRAY_HEADER_BYTES);
        sender->buffers[i].size = DV_PG_ARRAY_HEADER_BYTES;
    }
    size_t row = 0;
    for (size_t bytes = 0; row < attempt->count && bytes < STATEMENT_BYTES; row++) {
        const dv_cell *cells = cells_at(attempt, row, plan->slot_count);
        bytes = 0;
        for (size_t i = 0; i < plan->slot_count; i++) {
            if (is_binary_item(plan->slots[i].type))
                dv_pg_add_binary(&sender->buffers[i], plan->slots[i].type, &cells[i]);
            else
                dv_pg_add_text(&sender->buffers[i], &cells[i]);
            bytes += sender->buffers[i].size;
        }
    }
    attempt->count = row;
}

static void skip_unreturned(dv_pg_attempt *attempt, const PGresult *numbers)
{
    for (size_t i = 0; i < attempt->count; i++)
        attempt->rows[i]->outcome = DV_ROW_SKIPPED;
    for (int i = 0; attempt->count > 0 && i < PQntuples(numbers); i++)
        attempt->rows[(size_t)dv_pg_integer(numbers, i, 0) % attempt->count]->outcome = DV_ROW_DONE;
}

typedef struct parameters {
    int count;
    Oid *types;
    const char **values;
    int *lengths, *formats;
} parameters;

static parameters new_parameters(size_t count, dv_arena *arena)
{
    return (parameters){(int)count, dv_arena_new(arena, Oid, count),
                        dv_arena_new(arena, const char *, count), dv_arena_new(arena, int, count),
                        dv_arena_new(arena, int, count)};
}

static bool send_by_arrays(dv_pg_sender *sender, dv_pg_attempt *attempt, dv_arena *arena)
{
    const dv_write_plan *plan = sender->writer->plan;
    fill_arrays(sender, attempt);
    parameters p = new_parameters(plan->slot_count, arena);
    for (size_t i = 0; i < plan->slot_count; i++) {
        const dv_pg_type *type = dv_pg_type_of(plan->slots[i].type);
        bool binary = is_binary_item(&type->base);
        dv_buffer *array = &sender->buffers[i];
        dv_pg_put_array_header(array->data, binary ? type->oid : DV_PG_TEXT_OID, attempt->count);
        p.types[i] = binary ? type->array_oid : DV_PG_TEXT_ARRAY_OID;
        p.values[i] = array->data;
        p.lengths[i] = (int)array->size;
        p.formats[i] = 1;
    }
    g_autofree char *sql = array_statement(sender->writer, attempt);
    if (!start(sender, attempt, "") ||
        !PQsendQueryParams(sender->db, sql, p.count, p.types, p.values, p.lengths, p.formats, 0))
        return false;
    PGresult *result = dv_pg_last(sender->db);
    if (PQresultStatus(result) == PGRES_TUPLES_OK)
        skip_unreturned(attempt, result);
    else if (dv_pg_succeeded(result))
        skip_all_but(attempt, result);
    return take_result(attempt, result);
}

static bool queue_row(dv_pg_sender *sender, const parameters *p, const size_t *slots,
                      const dv_cell *cells)
{
    for (int i = 0; i < p->count; i++) {
        dv_buffer *field = &sender->buffers[slots[i]];
        field->size = 0;
        if (p->formats[i])
            dv_pg_add_binary(field, sender->writer->plan->slots[slots[i]].type, &cells[slots[i]]);
        else
            dv_pg_add_text(field, &cells[slots[i]]);
        dv_buffer_add_byte(field, '\0');
        p->lengths[i] = (int)dv_pg_get(field->data, 4);
        p->values[i] = p->lengths[i] < 0 ? NULL : field->data + 4;
    }
    return PQsendQueryPrepared(sender->db, "", p->count, p->values, p->lengths, p->formats, 0);
}

/* The statement's preparation comes first, and then its rows. */
static bool read_pipeline(PGconn *db, dv_pg_attempt *attempt)
{
    bool ok = true;
    for (size_t i = 0; i <= attempt->count && PQstatus(db) == CONNECTION_OK; i++) {
        g_autoptr(PGresult) result = dv_pg_last(db);
        if (ok && !dv_pg_succeeded(result)) {
            attempt->failure = g_steal_pointer(&result);
            attempt->culprit = i - 1;
            ok = false;
        } else if (ok && i > 0 && strcmp(PQcmdTuples(result), "0") == 0) {
            attempt->rows[i - 1]->outcome = DV_ROW_SKIPPED;
        }
    }
    g_autoptr(PGresult) end = dv_pg_next(db);
    return PQresultStatus(end) == PGRES_PIPELINE_SYNC && PQexitPipelineMode(db) && ok;
}

static bool send_by_row(dv_pg_sender *sender, dv_pg_attempt *attempt, dv_arena *arena)
{
    const dv_pg_writer *writer = sender->writer;
    const dv_write_plan *plan = writer->plan;
    parameters p =
        new_parameters(plan->table->query ? plan->table->column_count : plan->slot_count, arena);
    size_t *slots = dv_arena_new(arena, size_t, (size_t)p.count);
    for (int i = 0; i < p.count; i++) {
        slots[i] = dv_pg_parameter_slot(writer, (size_t)i);
        const dv_pg_type *type = dv_pg_type_of(plan->slots[slots[i]].type);
        p.types[i] = type->oid;
        p.formats[i] = type->binary;
    }
    attempt->count = MIN(attempt->count, PIPELINE_ROWS);
    g_autofree char *sql = dv_pg_statement(writer, attempt->unset, NULL);
    bool sent = start(sender, attempt, "") && PQenterPipelineMode(sender->db) &&
                PQsendPrepare(sender->db, "", sql, p.count, p.types);
    for (size_t i = 0; sent && i < attempt->count; i++)
        sent = queue_row(sender, &p, slots, attempt->rows[i]->cells);
    return sent && PQpipelineSync(sender->db) && read_pipeline(sender->db, attempt);
}

/* A row that is all defaults has a statement of its own. */
static bool gives_values(const dv_write_plan *plan, const bool *unset)
{
    return dv_sql_has_values(&(dv_sql_statement){.plan = plan, .unset = unset});
}

bool dv_pg_try(dv_pg_sender *sender, dv_pg_attempt *attempt)
{
    const dv_pg_writer *writer = sender->writer;
    dv_pg_method method =
        gives_values(writer->plan, attempt->unset) ? writer->method : DV_PG_BY_ROW;
    dv_arena arena = {0};
    attempt->culprit = SIZE_MAX;
    bool ok = method == DV_PG_BY_COPY     ? send_by_copy(sender, attempt)
              : method == DV_PG_BY_ARRAYS ? send_by_arrays(sender, attempt, &arena)
                                          : send_by_row(sender, attempt, &arena);
    dv_arena_clear(&arena);
    for (size_t i = 0; !ok && i < attempt->count; i++)
        attempt->rows[i]->outcome = DV_ROW_DONE;
    sender->must_undo = !ok;
    return ok;
}

bool dv_pg_recover(dv_pg_sender *sender, dv_error *err)
{
    bool needed = sender->must_undo;
    sender->must_undo = false;
    return !needed || dv_pg_do(sender->db, UNDO, err);
}
