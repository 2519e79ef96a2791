#include "store/postgres/writer.h"

#include "core/bounds.h"
#include "store/postgres/ordering.h"
#include "store/postgres/receipts.h"
#include "store/postgres/sequences.h"
#include "store/sql/statement.h"

#define MAX_RETRIES 8
#define LANE_MEMORY (2 * DV_MIB)

char *dv_pg_statement(const dv_pg_writer *writer, const bool *unset, const char *source)
{
    if (writer->table->numbered)
        return g_strdup(writer->table->numbered);
    return dv_sql_statement_text(&(dv_sql_statement){.dialect = &dv_pg_dialect,
                                                     .plan = writer->plan,
                                                     .mode = writer->plan->mode,
                                                     .unset = unset,
                                                     .overrides_identity = true,
                                                     .source = source});
}

size_t dv_pg_parameter_slot(const dv_pg_writer *writer, size_t parameter)
{
    return writer->table->numbered ? dv_sql_assignment(writer->plan, parameter)->value.slot
                                   : parameter;
}

static bool check_query(const dv_write_plan *plan, dv_error *err)
{
    for (size_t i = 0; i < plan->table->column_count; i++)
        if (!dv_sql_slot_of(plan, i))
            return dv_fail(err,
                           "no field fills the parameter :%s; constants and functions go in "
                           "schema.query, and not in schema.mapping",
                           plan->table->columns[i].name);
    return true;
}

/* The server finds the types of functions' arguments. */
static bool type_slots(dv_pg_writer *writer, dv_write_plan *plan, const char *sql, Oid *oids,
                       dv_error *err)
{
    for (size_t i = 0; i < plan->slot_count; i++)
        oids[i] = plan->slots[i].type ? dv_pg_type_of(plan->slots[i].type)->oid : 0;
    bool exists = !writer->table->imagined;
    g_autoptr(PGresult) shape =
        exists ? dv_pg_inspect(writer->store->db, sql, plan->slot_count, oids, err) : NULL;
    if (exists && !shape)
        return false;
    for (size_t i = 0; i < plan->slot_count; i++) {
        oids[i] = exists ? PQparamtype(shape, (int)i) : DV_PG_TEXT_OID;
        if (!plan->slots[i].type &&
            !(plan->slots[i].type = dv_pg_find_type(writer->store, oids[i], -1, 0, err)))
            return false;
    }
    return true;
}

/* Planning the statement checks privileges, and the index that ON CONFLICT needs. */
static bool check_statement(dv_pg_writer *writer, dv_write_plan *plan, dv_error *err)
{
    g_autofree char *sql = dv_pg_statement(writer, NULL, NULL);
    g_autofree Oid *oids = g_new(Oid, plan->slot_count + 1);
    if (!type_slots(writer, plan, sql, oids, err))
        return false;
    if (writer->table->imagined)
        return true;
    PGconn *db = writer->store->db;
    g_autofree char *explain = g_strconcat("EXPLAIN ", sql, NULL);
    g_autoptr(PGresult) result =
        PQexecParams(db, explain, (int)plan->slot_count, oids, NULL, NULL, NULL, 0);
    if (dv_pg_has_state(result, "42P10"))
        return dv_sql_fail_for_index(err);
    /* The nulls that stand for a row may break a domain. */
    return dv_pg_succeeded(result) || dv_pg_blames_row(result) || dv_pg_fail(db, result, err);
}

static dv_pg_method choose_method(dv_pg_writer *writer, bool independent)
{
    const dv_write_plan *plan = writer->plan;
    bool copies = plan->mode == DV_INSERT && writer->table->takes_copy;
    for (size_t i = 0; i < plan->assignment_count; i++)
        copies &= plan->assignments[i].value.kind == DV_TERM_SLOT &&
                  dv_pg_type_of(plan->assignments[i].column->type)->binary;
    if (plan->mode == DV_INSERT || plan->mode == DV_IGNORE)
        return copies ? DV_PG_BY_COPY : DV_PG_BY_ARRAYS;
    /* An upsert takes rows in order, and fails if it meets one twice. UPDATE and DELETE join
     * them in any order, and pass over repeats. */
    bool exact = dv_pg_find_matched(plan, writer->matched);
    if (plan->mode == DV_UPSERT || (exact && independent))
        return DV_PG_BY_ARRAYS;
    g_array_set_size(writer->matched, 0);
    return DV_PG_BY_ROW;
}

static bool plan_table(dv_pg_writer *writer, dv_write_traits *traits, dv_error *err)
{
    const dv_write_plan *plan = writer->plan;
    if (plan->replaces && writer->table->cascades_to)
        return dv_fail(err,
                       "schema.replace would also change %s, by its foreign key's ON DELETE; "
                       "schema.mode = upsert keeps the rows that it refers to",
                       writer->table->cascades_to);
    if (plan->replace_where && writer->table->cascades)
        return dv_sql_fail_for_own_key(err);
    bool independent = dv_pg_find_lane_key(plan, writer->key);
    writer->method = choose_method(writer, independent);
    writer->reorders = independent && writer->store->max_connections > 1;
    bool refuses_copies = dv_sql_slots_fill(plan, plan->table->key, plan->table->key_count);
    traits->adds_copies = plan->mode == DV_INSERT && !refuses_copies;
    traits->repeatable =
        dv_sql_is_idempotent(plan) && independent && refuses_copies && !writer->table->unique[1];
    if (writer->reorders) {
        traits->lanes = writer->store->max_connections;
        traits->key = (const size_t *)writer->key->data;
        traits->key_count = writer->key->len;
        traits->order = writer->key->len > 0 ? DV_KEY_ORDER : DV_SOURCE_ORDER;
    }
    return dv_pg_find_sequences(writer, err);
}

static bool prepare(dv_pg_writer *writer, dv_write_plan *plan, dv_write_traits *traits,
                    dv_error *err)
{
    dv_pg *store = writer->store;
    *traits = (dv_write_traits){.lanes = 1,
                                .transactional = true,
                                .keeps_progress = writer->job && store->keeps_progress,
                                .adds_copies = true,
                                .max_retries = MAX_RETRIES};
    if (!dv_pg_connect(store, &store->db, err) || !dv_sql_check_plan(plan, err) ||
        !(plan->table->query ? check_query(plan, err) : check_statement(writer, plan, err)) ||
        (writer->table->columns && !plan_table(writer, traits, err)))
        return false;
    traits->memory = traits->lanes * LANE_MEMORY;
    return plan->replaces || traits->keeps_progress ||
           dv_pg_can_give_receipts(store, &traits->gives_receipts, err);
}

dv_writer *dv_pg_open_writer(dv_store *base, dv_write_plan *plan, const char *job,
                             G_GNUC_UNUSED size_t memory, dv_write_traits *traits, dv_error *err)
{
    dv_pg_writer *writer = g_new(dv_pg_writer, 1);
    *writer = (dv_pg_writer){.store = (dv_pg *)base,
                             .plan = plan,
                             .table = plan->table->native,
                             .method = DV_PG_BY_ROW,
                             .key = g_array_new(FALSE, FALSE, sizeof(size_t)),
                             .matched = g_array_new(FALSE, FALSE, sizeof(size_t)),
                             .sequences = g_array_new(FALSE, FALSE, sizeof(dv_pg_sequence)),
                             .job = g_strdup(job),
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .marks = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    if (prepare(writer, plan, traits, err))
        return (dv_writer *)writer;
    dv_fail_within(err, "cannot write to %s", plan->table->name);
    dv_pg_close_writer((dv_writer *)writer);
    return NULL;
}

void dv_pg_close_writer(dv_writer *base)
{
    dv_pg_writer *writer = (dv_pg_writer *)base;
    g_array_unref(writer->key);
    g_array_unref(writer->matched);
    g_array_unref(writer->sequences);
    g_hash_table_unref(writer->marks);
    g_free(writer->job);
    g_free(writer);
}
