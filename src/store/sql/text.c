#include "store/sql/text.h"

static void add_quoted(GString *sql, dv_slice text, char quote)
{
    g_string_append_c(sql, quote);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == quote)
            g_string_append_c(sql, quote);
        g_string_append_c(sql, text.data[i]);
    }
    g_string_append_c(sql, quote);
}

void dv_sql_add_name(GString *sql, const dv_sql_dialect *dialect, const char *name)
{
    add_quoted(sql, dv_slice_of(name), dialect->name_quote);
}

void dv_sql_add_table(GString *sql, const dv_sql_dialect *dialect, const dv_table *table)
{
    if (table->keyspace) {
        dv_sql_add_name(sql, dialect, table->keyspace);
        g_string_append_c(sql, '.');
    }
    dv_sql_add_name(sql, dialect, table->name);
}

void dv_sql_add_columns(GString *sql, const dv_sql_dialect *dialect, const dv_table *table,
                        const size_t *columns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_string_append(sql, i > 0 ? ", " : "");
        dv_sql_add_name(sql, dialect, table->columns[columns[i]].name);
    }
}

void dv_sql_add_string(GString *sql, dv_slice text)
{
    add_quoted(sql, text, '\'');
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_DOLLAR_ENDONLY, 0);
}

/* One that neither 64 bits nor a double is sure to keep. */
static bool is_long_decimal(const dv_term *literal)
{
    return literal->qualifier && matches("^(decimal|varint)$", literal->qualifier) &&
           !matches("^('|-?(\\d{1,18}|[\\d.]{1,16})$)", literal->text);
}

/* A CQL literal that SQL lacks, such as a UUID or a list, becomes a string. */
static void add_literal(GString *sql, const dv_sql_dialect *dialect, const char *literal)
{
    if (literal[0] == '\'' || matches("^(-?\\d+(\\.\\d*)?(e[-+]?\\d+)?|true|false|null)$", literal))
        g_string_append(sql, literal);
    else if (matches("^0x[0-9a-f]*$", literal))
        g_string_append_printf(sql, "%s%s'", dialect->blob_open, literal + 2);
    else
        dv_sql_add_string(sql, dv_slice_of(literal));
}

static void add_terms(GString *sql, const dv_sql_dialect *dialect, const dv_term *terms,
                      size_t count, const char *source)
{
    for (size_t i = 0; i < count; i++) {
        g_string_append(sql, i > 0 ? ", " : "");
        dv_sql_add_term(sql, dialect, &terms[i], source);
    }
}

bool dv_sql_is_now(const dv_term *call)
{
    return !call->qualifier && call->argument_count == 0 &&
           (g_ascii_strcasecmp(call->text, "now") == 0 ||
            g_ascii_strcasecmp(call->text, "currentTimestamp") == 0);
}

static void add_call(GString *sql, const dv_sql_dialect *dialect, const dv_term *call,
                     const char *source)
{
    if (dv_sql_is_now(call)) {
        g_string_append(sql, dialect->now);
        return;
    }
    if (call->qualifier) {
        dv_sql_add_name(sql, dialect, call->qualifier);
        g_string_append_c(sql, '.');
    }
    dv_sql_add_name(sql, dialect, call->text);
    g_string_append_c(sql, '(');
    add_terms(sql, dialect, call->arguments, call->argument_count, source);
    g_string_append_c(sql, ')');
}

void dv_sql_add_term(GString *sql, const dv_sql_dialect *dialect, const dv_term *term,
                     const char *source)
{
    switch (term->kind) {
    case DV_TERM_SLOT:
        if (source)
            g_string_append_printf(sql, "%s.c%zu", source, term->slot);
        else
            g_string_append_printf(sql, "%c%zu", dialect->parameter, term->slot + 1);
        break;
    case DV_TERM_COLUMN:
        dv_sql_add_name(sql, dialect, term->text);
        break;
    case DV_TERM_LITERAL:
        if (dialect->rounds_numerals && is_long_decimal(term))
            dv_sql_add_string(sql, dv_slice_of(term->text));
        else
            add_literal(sql, dialect, term->text);
        break;
    case DV_TERM_CALL:
        add_call(sql, dialect, term, source);
        break;
    }
}

void dv_sql_add_selection(GString *sql, const dv_sql_dialect *dialect, const dv_read_plan *plan)
{
    add_terms(sql, dialect, plan->selection, plan->selection_count, NULL);
}

size_t dv_sql_find_selected(const dv_read_plan *plan, const dv_column *column)
{
    size_t i = 0;
    while (i < plan->selection_count && (plan->selection[i].kind != DV_TERM_COLUMN ||
                                         strcmp(plan->selection[i].text, column->name) != 0))
        i++;
    return i;
}
