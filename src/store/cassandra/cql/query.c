#include "store/cassandra/cql/query.h"

const char *dv_cql_draft_text(const dv_cql_draft *draft, const dv_cql_lexeme *from)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const dv_cql_lexeme *at = from; at <= draft->end; at++) {
        const char *added = draft->before[at - draft->first];
        if (at > from && (at->start > at[-1].end || added))
            g_string_append_c(text, ' ');
        if (added)
            g_string_append_printf(text, "%s ", added);
        if (at < draft->end)
            g_string_append_len(text, at->start, at->end - at->start);
    }
    return dv_arena_copy(&draft->session->arena, dv_slice_trim(dv_slice_of(text->str)));
}

const dv_cql_statement *dv_cql_prepare_draft(const dv_cql_draft *draft, dv_error *err)
{
    return dv_cql_prepare(&draft->session->control, dv_cql_draft_text(draft, draft->first), err);
}

const dv_cql_table *dv_cql_draft_table(dv_cql_draft *draft, const dv_cql_lexeme **at, dv_error *err)
{
    dv_cql_session *session = draft->session;
    const dv_cql_lexeme *name = *at;
    const char *keyspace = draft->keyspace;
    if (dv_cql_is_name(name) && dv_cql_is(name + 1, ".")) {
        if (keyspace && strcmp(keyspace, name->text) != 0 && !draft->query->target) {
            dv_fail(err, "it names keyspace %s, but schema.keyspace (-k) is %s", name->text,
                    keyspace);
            return NULL;
        }
        keyspace = name->text;
        name += 2;
    }
    if (name >= draft->end || !dv_cql_is_name(name)) {
        if (dv_cql_prepare_draft(draft, err))
            dv_fail(err, "it names no table");
        return NULL;
    }
    const dv_table *table;
    if (!dv_cql_describe(&session->store, keyspace, name->text, &table, err) || !table)
        return NULL;
    if (name == *at)
        dv_cql_insert(
            draft, name,
            dv_arena_printf(&session->arena, "%s.", dv_cql_name(keyspace, &session->arena)));
    if (!draft->query->target)
        draft->query->target = table->native;
    *at = name + 1;
    return table->native;
}

static bool study(dv_cql_draft *draft, bool writing, dv_error *err)
{
    for (const dv_cql_lexeme *at = draft->end; at->kind != DV_CQL_END; at++)
        if (!dv_cql_is(at, ";"))
            return dv_fail(err, "expected one statement; put several in a BATCH");
    return writing ? dv_cql_study_write(draft, err) : dv_cql_study_select(draft, err);
}

const dv_table *dv_cql_describe_query(dv_store *store, const char *keyspace, const char *query,
                                      bool writing, dv_error *err)
{
    dv_cql_session *session = dv_cql_session_of(store);
    dv_arena *arena = &session->arena;
    query = dv_arena_copy(arena, dv_slice_of(query));
    dv_cql_draft draft = {.session = session,
                          .query = dv_arena_new(arena, dv_cql_query, 1),
                          .keyspace = dv_cql_default_keyspace(session, keyspace),
                          .first = dv_cql_lex(query, arena)};
    draft.end = dv_cql_statement_end(draft.first);
    draft.before = dv_arena_new(arena, const char *, (size_t)(draft.end - draft.first) + 1);
    if (!study(&draft, writing, err)) {
        dv_fail_within(err, "schema.query (-query)");
        return NULL;
    }
    dv_table *table = &draft.query->table;
    table->keyspace = draft.query->target->table.keyspace;
    table->name = draft.query->target->table.name;
    table->query = query;
    table->native = draft.query;
    return table;
}
