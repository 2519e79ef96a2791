#include "store/postgres/batches.h"
#include "store/postgres/types.h"

#define COPY_ROWS 32768
#define STATEMENT_ROWS 4096
/* An attempt has this share of the rows that are likely to come before the next bad one. */
#define GAP_SHARE 3
#define FIRST_GAP 3000
#define FILTER_BITS 18

void dv_pg_batcher_init(dv_pg_batcher *batcher, const dv_pg_writer *writer)
{
    *batcher = (dv_pg_batcher){
        .sender = {.writer = writer, .buffers = g_new0(dv_buffer, writer->plan->slot_count + 1)},
        .usual_gap = FIRST_GAP};
    dv_sql_shapes_init(&batcher->shapes, writer->plan, NULL);
}

void dv_pg_batcher_clear(dv_pg_batcher *batcher)
{
    for (size_t i = 0; i <= batcher->sender.writer->plan->slot_count; i++)
        dv_buffer_clear(&batcher->sender.buffers[i]);
    g_free(batcher->sender.buffers);
    dv_sql_shapes_clear(&batcher->shapes);
    PQfinish(batcher->sender.db);
}

/* The server's message may quote a value, but for those of its own constraints. */
static void refuse(dv_write *write, const dv_row *row, const PGresult *failure)
{
    const char *message = PQresultErrorField(failure, PG_DIAG_MESSAGE_PRIMARY);
    const char *more = PQresultErrorField(failure, PG_DIAG_MESSAGE_DETAIL);
    bool is_plain =
        dv_pg_has_state(failure, "23") &&
        g_strcmp0(PQresultErrorField(failure, PG_DIAG_SOURCE_FUNCTION), "exec_stmt_raise") != 0;
    g_autofree char *cause = is_plain
                                 ? g_strdup(message)
                                 : g_strdup_printf("PostgreSQL refused the row with SQLSTATE %s",
                                                   PQresultErrorField(failure, PG_DIAG_SQLSTATE));
    g_autofree char *both = g_strjoin(": ", message, more, NULL);
    dv_write_mark(write, (size_t)(row - write->rows), DV_ROW_REFUSED, cause,
                  is_plain ? more : both);
}

/* After a failure, the first `suspects` rows hold a bad one: the last of them if `pointed`. It is
 * refused only when it fails alone, after all the rows before it. */
static bool send_rows(dv_pg_batcher *batcher, dv_write *write, dv_row **rows, size_t count,
                      const bool *unset, dv_error *err)
{
    size_t suspects = 0;
    bool pointed = false;
    while (count > 0) {
        size_t size = pointed ? suspects - 1 : suspects / 2;
        if (suspects == 0)
            size = MAX(batcher->usual_gap, batcher->gap) / GAP_SHARE;
        dv_pg_attempt attempt = {.rows = rows, .count = CLAMP(size, 1, count), .unset = unset};
        bool applied = dv_pg_try(&batcher->sender, &attempt);
        g_autoptr(PGresult) failure = attempt.failure;
        if (applied) {
            batcher->gap += attempt.count;
            suspects -= MIN(suspects, attempt.count);
        } else if (!dv_pg_blames_row(failure)) {
            return dv_pg_fail(batcher->sender.db, failure, err);
        } else if (attempt.count > 1) {
            pointed = attempt.culprit < attempt.count;
            suspects = pointed ? attempt.culprit + 1 : attempt.count;
            continue;
        } else {
            refuse(write, rows[0], failure);
            batcher->usual_gap = (3 * batcher->usual_gap + MIN(batcher->gap, COPY_ROWS)) / 4;
            batcher->gap = suspects = 0;
        }
        rows += attempt.count;
        count -= attempt.count;
    }
    return true;
}

typedef struct selection {
    dv_row **waiting, **chosen;
    size_t waiting_count, chosen_count;
    const dv_sql_shape *shape;
} selection;

/* Keys that may have been seen. A false match only puts a row off. */
typedef struct filter {
    uint64_t words[(1 << FILTER_BITS) / 64];
} filter;

static uint64_t hash_of(const GArray *slots, const dv_cell *cells)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < slots->len; i++)
        hash = dv_cell_hash(&cells[g_array_index(slots, size_t, i)], hash);
    return hash;
}

/* Returns whether it may have been there already. */
static bool probe(filter *seen, uint64_t hash, bool add)
{
    bool found = true;
    for (int i = 0; i < 3; i++, hash >>= FILTER_BITS) {
        uint64_t *word = &seen->words[hash % (1 << FILTER_BITS) / 64];
        uint64_t bit = (uint64_t)1 << hash % 64;
        found &= (*word & bit) != 0;
        *word |= add ? bit : 0;
    }
    return found;
}

/* Takes the waiting rows that can share a statement with the first: those of its shape, with no
 * key twice. No row passes one that it could affect. */
static void choose_rows(dv_pg_batcher *batcher, selection *r)
{
    const dv_pg_writer *writer = batcher->sender.writer;
    g_autofree filter *matched = writer->matched->len > 0 ? g_new0(filter, 1) : NULL;
    g_autofree filter *passed = NULL;
    r->shape = dv_sql_shape_of(&batcher->shapes, r->waiting[0]->cells);
    r->chosen_count = 0;
    size_t left = 0;
    for (size_t i = 0; i < r->waiting_count; i++) {
        const dv_cell *cells = r->waiting[i]->cells;
        if (dv_sql_has_shape(&batcher->shapes, r->shape, cells) &&
            !(passed && probe(passed, hash_of(writer->key, cells), false)) &&
            !(matched && probe(matched, hash_of(writer->matched, cells), true))) {
            r->chosen[r->chosen_count++] = r->waiting[i];
            continue;
        }
        if (!writer->reorders) {
            left = r->waiting_count - i;
            r->waiting += i;
            break;
        }
        r->waiting[left++] = r->waiting[i];
        if (writer->key->len > 0) {
            passed = passed ? passed : g_new0(filter, 1);
            probe(passed, hash_of(writer->key, cells), true);
        }
    }
    r->waiting_count = left;
}

static bool has_long_name(const dv_cell *cell)
{
    bool found = cell->tag == DV_TEXT && cell->size > DV_PG_NAME_BYTES;
    for (uint32_t i = 0; !found && cell->tag == DV_ITEMS && i < cell->size; i++)
        found = has_long_name(&cell->items[i]);
    return found;
}

/* A type's length is in characters, and a name's limit in bytes. */
static void refuse_long_names(const dv_write_plan *plan, dv_write *write)
{
    for (size_t slot = 0; slot < plan->slot_count; slot++) {
        for (size_t i = 0; dv_pg_type_of(plan->slots[slot].type)->has_names && i < write->count;
             i++) {
            if (!has_long_name(&write->rows[i].cells[slot]))
                continue;
            g_autofree char *cause =
                g_strdup_printf("column %s: expected names of at most %d bytes",
                                plan->slots[slot].name, DV_PG_NAME_BYTES);
            dv_write_mark(write, i, DV_ROW_REFUSED, cause, NULL);
        }
    }
}

bool dv_pg_write_rows(dv_pg_batcher *batcher, dv_write *write, dv_error *err)
{
    refuse_long_names(batcher->sender.writer->plan, write);
    size_t most = batcher->sender.writer->method == DV_PG_BY_COPY ? COPY_ROWS : STATEMENT_ROWS;
    g_autofree dv_row **lists = g_new(dv_row *, 2 * most);
    for (size_t first = 0; first < write->count; first += most) {
        selection r = {.waiting = lists, .chosen = lists + most};
        for (size_t i = first; i < MIN(first + most, write->count); i++)
            if (write->rows[i].outcome == DV_ROW_DONE)
                r.waiting[r.waiting_count++] = &write->rows[i];
        while (r.waiting_count > 0) {
            choose_rows(batcher, &r);
            if (!send_rows(batcher, write, r.chosen, r.chosen_count, r.shape->unset, err))
                return false;
        }
    }
    return dv_pg_recover(&batcher->sender, err);
}
