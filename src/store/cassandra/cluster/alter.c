/* Changing the schema: tables that a load needs, and a user's own statements. */
#include "core/stop.h"
#include "store/cassandra/cluster/schema.h"
#include "store/cassandra/cql/text.h"
#include "store/cassandra/value/types.h"

enum {
    AGREEMENT_POLLS = 100,
    AGREEMENT_PAUSE_US = 100000
};

static bool schemas_agree(dv_cql_control *control, bool *agree, dv_error *err)
{
    dv_cql_result local, peers;
    if (!dv_cql_select(control, &local, err, "SELECT schema_version FROM system.local") ||
        !dv_cql_select(control, &peers, err, "SELECT schema_version FROM system.peers"))
        return false;
    *agree = true;
    for (size_t i = 0; i < peers.count; i++)
        *agree &= peers.cells[i].tag != DV_UUID || local.cells->tag != DV_UUID ||
                  dv_slice_equal(dv_cell_slice(&peers.cells[i]), dv_cell_slice(local.cells));
    return true;
}

/* A node that is down never agrees, so the wait has an end. */
static bool run(dv_cql_session *session, dv_cql_control *control, const char *text, dv_error *err)
{
    if (!dv_cql_run(control, text, session->parameters.consistency, err))
        return false;
    bool agree = !dv_cql_changed_schema(dv_buffer_slice(&control->request.reply));
    for (int poll = 0; !agree && poll < AGREEMENT_POLLS; poll++)
        if (!schemas_agree(control, &agree, err) || (!agree && !dv_pause(AGREEMENT_PAUSE_US, err)))
            return false;
    if (!agree)
        dv_note(session->notes, DV_WARNING, "Not every node has confirmed the new schema.");
    return true;
}

static bool run_each(dv_cql_session *session, dv_cql_control *control, const char *statements,
                     dv_error *err)
{
    size_t number = 0;
    const dv_cql_lexeme *first = dv_cql_lex(statements, &session->arena);
    while (first->kind != DV_CQL_END) {
        const dv_cql_lexeme *end = dv_cql_statement_end(first);
        if (end > first) {
            g_autofree char *text = g_strndup(first->start, (size_t)(end[-1].end - first->start));
            number++;
            if (!run(session, control, text, err))
                return dv_fail_within(err, "statement %zu", number);
        }
        first = end + 1;
    }
    return true;
}

bool dv_cql_execute(dv_store *store, const char *statements, dv_error *err)
{
    dv_cql_session *session = dv_cql_session_of(store);
    /* USE would change the ids of statements that the session's own connection prepares. */
    dv_cql_control control = {.contact = &session->contact, .arena = &session->arena};
    const char *keyspace =
        dv_cql_default_keyspace(session, dv_setting_text(session->settings, "schema.keyspace"));
    bool done = dv_cql_control_open(&control, err);
    if (done && keyspace) {
        /* The statements may be the ones that create it. */
        dv_error ignored;
        g_autofree char *use = g_strconcat("USE ", dv_cql_name(keyspace, &session->arena), NULL);
        dv_cql_run(&control, use, DV_CQL_ONE, &ignored);
    }
    done = done && run_each(session, &control, statements, err);
    dv_cql_control_close(&control);
    return done;
}

bool dv_cql_truncate(dv_store *store, const dv_table *table, dv_error *err)
{
    dv_cql_session *session = dv_cql_session_of(store);
    if (table->query)
        return dv_fail(err, "schema.truncate takes a table (-t), not a query");
    const dv_cql_table *own = table->native;
    g_autofree char *text = g_strconcat("TRUNCATE ", own->cql_name, NULL);
    return run(session, &session->control, text, err) ||
           dv_fail_within(err, "cannot truncate table %s", table->name);
}

/* A table while columns are added to it. */
typedef struct growth {
    dv_cql_table *table;
    dv_column *columns;
    dv_cql_column *details;
    GString *definitions;
} growth;

static bool add_column(growth *growth, const dv_column *wanted, dv_cql_role role, dv_arena *arena,
                       dv_error *err)
{
    if (dv_table_column(&growth->table->table, wanted->name))
        return true;
    const dv_type *type = dv_cql_type_holding(wanted->type, arena);
    if (!type)
        return dv_fail(err, "column %s needs a user-defined type; create it yourself",
                       wanted->name);
    /* Only a frozen collection is other than null when it is empty, and has one write time. */
    bool frozen = dv_cql_is_collection(type);
    size_t index = growth->table->table.column_count++;
    growth->columns[index] =
        (dv_column){.name = dv_arena_copy(arena, dv_slice_of(wanted->name)), .type = type};
    growth->details[index] = (dv_cql_column){.role = role};
    growth->columns[index].timing = dv_cql_timing(type, &growth->details[index]);
    g_string_append_printf(growth->definitions, frozen ? "%s%s frozen<%s>" : "%s%s %s",
                           growth->definitions->len ? ", " : "", dv_cql_name(wanted->name, arena),
                           type->name);
    return true;
}

/* The first column of a new table's key is its partition key. */
static bool grow(growth *growth, const dv_table *old, const dv_table *wanted, dv_arena *arena,
                 dv_error *err)
{
    size_t old_count = old ? old->column_count : 0;
    growth->columns = dv_arena_new(arena, dv_column, old_count + wanted->column_count);
    growth->details = dv_arena_new(arena, dv_cql_column, old_count + wanted->column_count);
    if (old) {
        *growth->table = *(const dv_cql_table *)old->native;
        memcpy(growth->columns, old->columns, old_count * sizeof(dv_column));
        memcpy(growth->details, growth->table->details, old_count * sizeof(dv_cql_column));
    } else if (wanted->key_count == 0) {
        return dv_fail(err, "a new Cassandra table needs a primary key; set schema.key");
    }
    growth->table->table.columns = growth->columns;
    growth->table->details = growth->details;
    for (size_t i = 0; !old && i < wanted->key_count; i++)
        if (!add_column(growth, &wanted->columns[wanted->key[i]],
                        i == 0 ? DV_CQL_PARTITION_KEY : DV_CQL_CLUSTERING, arena, err))
            return false;
    for (size_t i = 0; i < wanted->column_count; i++)
        if (!add_column(growth, &wanted->columns[i], DV_CQL_REGULAR, arena, err))
            return false;
    dv_cql_complete_table(growth->table, growth->columns, arena);
    return true;
}

static const char *statement_for(const growth *growth, bool exists, dv_arena *arena)
{
    const dv_cql_table *table = growth->table;
    if (exists)
        return dv_arena_printf(arena, "ALTER TABLE %s ADD (%s)", table->cql_name,
                               growth->definitions->str);
    g_autoptr(GString) key = g_string_new(table->partition_key);
    for (size_t i = 1; i < table->table.key_count; i++)
        g_string_append_printf(key, ", %s", dv_cql_name(growth->columns[i].name, arena));
    return dv_arena_printf(arena, "CREATE TABLE IF NOT EXISTS %s (%s, PRIMARY KEY (%s))",
                           table->cql_name, growth->definitions->str, key->str);
}

const dv_table *dv_cql_extend(dv_store *store, const dv_table *wanted, dv_error *err)
{
    dv_cql_session *session = dv_cql_session_of(store);
    dv_arena *arena = &session->arena;
    const dv_table *table;
    if (!dv_cql_describe(store, wanted->keyspace, wanted->name, &table, err))
        return NULL;
    err->fault = DV_NO_FAULT;
    g_autoptr(GString) definitions = g_string_new(NULL);
    growth growth = {.table = dv_arena_new(arena, dv_cql_table, 1), .definitions = definitions};
    growth.table->table.keyspace =
        dv_arena_copy(arena, dv_slice_of(dv_cql_default_keyspace(session, wanted->keyspace)));
    growth.table->table.name = dv_arena_copy(arena, dv_slice_of(wanted->name));
    if (!grow(&growth, table, wanted, arena, err))
        return NULL;
    if (definitions->len == 0)
        return table;
    growth.table->imagined = true;
    if (session->access != DV_ACCESS_WRITE)
        return &growth.table->table;
    if (!run(session, &session->control, statement_for(&growth, table != NULL, arena), err)) {
        dv_fail_within(err, "cannot %s table %s", table ? "add columns to" : "create",
                       wanted->name);
        return NULL;
    }
    dv_cql_describe(store, wanted->keyspace, wanted->name, &table, err);
    return table;
}
