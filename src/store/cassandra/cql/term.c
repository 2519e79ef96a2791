#include "store/cassandra/cql/term.h"

#include "store/cassandra/cql/text.h"

static void append(GString *text, const dv_term *term, GArray *slots, bool typed, dv_arena *arena)
{
    switch (term->kind) {
    case DV_TERM_SLOT:
        g_string_append_c(text, '?');
        g_array_append_vals(slots, &term->slot, 1);
        break;
    case DV_TERM_COLUMN:
        g_string_append(text, dv_cql_name(term->text, arena));
        break;
    case DV_TERM_LITERAL:
        if (typed && term->qualifier)
            g_string_append_printf(text, "(%s)", term->qualifier);
        g_string_append(text, term->text);
        break;
    case DV_TERM_CALL:
        g_string_append_printf(text, "%s(", dv_cql_function(term->qualifier, term->text, arena));
        for (size_t i = 0; i < term->argument_count; i++) {
            g_string_append(text, i ? ", " : "");
            append(text, &term->arguments[i], slots, true, arena);
        }
        g_string_append_c(text, ')');
        break;
    }
}

void dv_cql_write_term(GString *text, const dv_term *term, GArray *slots, dv_arena *arena)
{
    append(text, term, slots, false, arena);
}

void dv_cql_select_term(GString *text, const dv_term *term, dv_arena *arena)
{
    append(text, term, NULL, true, arena);
}

bool dv_cql_terms_equal(const dv_term *a, const dv_term *b)
{
    if (a == b || !a || !b || a->kind != b->kind)
        return a == b;
    if (a->kind == DV_TERM_SLOT)
        return a->slot == b->slot;
    return a->kind != DV_TERM_CALL && strcmp(a->text, b->text) == 0;
}

bool dv_cql_term_is_volatile(const dv_term *term)
{
    if (!term || term->kind != DV_TERM_CALL)
        return false;
    bool varies = dv_cql_is_volatile(term->text);
    for (size_t i = 0; i < term->argument_count; i++)
        varies |= dv_cql_term_is_volatile(&term->arguments[i]);
    return varies;
}
