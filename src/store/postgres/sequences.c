#include "store/postgres/sequences.h"

#include <inttypes.h>

static const char sequence_query[] =
    "SELECT seqmin, seqmax, seqincrement < 0, has_sequence_privilege(seqrelid, 'UPDATE') AND "
    "has_sequence_privilege(seqrelid, 'SELECT') FROM pg_sequence WHERE seqrelid = $1::regclass";

bool dv_pg_find_sequences(dv_pg_writer *writer, dv_error *err)
{
    const dv_write_plan *plan = writer->plan;
    for (size_t i = 0; plan->mode != DV_DELETE && i < plan->assignment_count; i++) {
        const dv_assignment *assignment = &plan->assignments[i];
        const char *name =
            writer->table->columns[assignment->column - plan->table->columns].sequence;
        if (!name || assignment->value.kind != DV_TERM_SLOT)
            continue;
        g_autoptr(PGresult) row =
            dv_pg_ask(writer->store->db, sequence_query, DV_CHOICES(name), err);
        if (!row)
            return false;
        dv_pg_sequence sequence = {name, assignment->value.slot, dv_pg_integer(row, 0, 0),
                                   dv_pg_integer(row, 0, 1), dv_pg_is_true(row, 0, 2)};
        if (dv_pg_is_true(row, 0, 3))
            g_array_append_val(writer->sequences, sequence);
        else
            dv_note(writer->store->notes, DV_WARNING,
                    "the sequence %s is not moved past the loaded values of %s, which needs the "
                    "SELECT and UPDATE privileges on it",
                    name, assignment->column->name);
    }
    return true;
}

static bool is_whole(const dv_cell *cell)
{
    return cell->tag == DV_INT || (cell->tag == DV_DECIMAL && cell->scale == 0);
}

void dv_pg_watch_sequences(const dv_pg_writer *writer, const dv_write *write, dv_cell *furthest)
{
    for (size_t i = 0; i < writer->sequences->len; i++) {
        const dv_pg_sequence *sequence = &g_array_index(writer->sequences, dv_pg_sequence, i);
        for (const dv_row *row = write->rows; row < write->rows + write->count; row++) {
            const dv_cell *cell = &row->cells[sequence->slot];
            if (row->outcome == DV_ROW_DONE && is_whole(cell) && cell->integer >= sequence->min &&
                cell->integer <= sequence->max &&
                (!is_whole(&furthest[i]) ||
                 (cell->integer < furthest[i].integer) == sequence->descends))
                furthest[i] = *cell;
        }
    }
}

bool dv_pg_move_sequences(dv_pg_writer *writer, PGconn *db, const dv_cell *furthest, dv_error *err)
{
    for (size_t i = 0; i < writer->sequences->len; i++) {
        const dv_pg_sequence *sequence = &g_array_index(writer->sequences, dv_pg_sequence, i);
        if (!is_whole(&furthest[i]))
            continue;
        g_autofree char *value = g_strdup_printf("%" PRId64, furthest[i].integer);
        g_autofree char *sql = g_strdup_printf(
            "SELECT setval($1::regclass, $2::bigint) FROM %s WHERE last_value %s $2",
            sequence->name, sequence->descends ? ">=" : "<=");
        /* Two lanes that both passed the test could move it back. */
        pthread_mutex_lock(&writer->lock);
        g_autoptr(PGresult) moved = dv_pg_ask(db, sql, DV_CHOICES(sequence->name, value), err);
        pthread_mutex_unlock(&writer->lock);
        if (!moved)
            return dv_fail_within(err, "cannot move the sequence %s", sequence->name);
    }
    return true;
}
