#include "store/mysql/statements.h"

#include "store/mysql/types.h"
#include "store/mysql/values.h"
#include "store/sql/statement.h"

#define ADD(sql, ...) add_texts(sql, (const char *const[]){__VA_ARGS__, NULL})

static void add_texts(dv_buffer *sql, const char *const *texts)
{
    for (; *texts; texts++)
        dv_buffer_add_text(sql, *texts);
}

/* Adds `first` the first time, and `later` after that. */
static void separate(dv_buffer *sql, size_t *count, const char *first, const char *later)
{
    dv_buffer_add_text(sql, (*count)++ == 0 ? first : later);
}

/* Many functions are keywords, which quotes would hide. */
static void add_function_name(dv_buffer *sql, const char *name)
{
    bool is_word = true;
    for (const char *at = name; *at; at++)
        is_word &= g_ascii_isalnum(*at) || *at == '_';
    g_autofree char *quoted = is_word ? NULL : dv_mysql_name(name);
    dv_buffer_add_text(sql, quoted ? quoted : name);
}

static void add_call(dv_buffer *sql, const dv_term *call, const dv_cell *cells)
{
    if (dv_sql_is_now(call)) {
        ADD(sql, dv_mysql_dialect.now);
        return;
    }
    if (call->qualifier) {
        add_function_name(sql, call->qualifier);
        ADD(sql, ".");
    }
    add_function_name(sql, call->text);
    ADD(sql, "(");
    for (size_t i = 0; i < call->argument_count; i++) {
        ADD(sql, i > 0 ? ", " : "");
        dv_mysql_add_term(sql, &call->arguments[i], cells);
    }
    ADD(sql, ")");
}

void dv_mysql_add_term(dv_buffer *sql, const dv_term *term, const dv_cell *cells)
{
    if (term->kind == DV_TERM_SLOT) {
        dv_mysql_add_literal(sql, &cells[term->slot]);
    } else if (term->kind == DV_TERM_CALL) {
        add_call(sql, term, cells);
    } else {
        g_autoptr(GString) text = g_string_new(NULL);
        dv_sql_add_term(text, &dv_mysql_dialect, term, NULL);
        if (term->kind == DV_TERM_LITERAL)
            g_string_replace(text, "\\", "\\\\", 0);
        ADD(sql, text->str);
    }
}

static void add_value(dv_buffer *sql, const dv_mysql_target *target, const dv_cell *cells)
{
    if (target->constant)
        dv_buffer_add_text(sql, target->constant);
    else
        dv_mysql_add_term(sql, target->value, cells);
}

bool dv_mysql_same_shape(const dv_mysql_writer *writer, const dv_cell *a, const dv_cell *b)
{
    if (writer->plan->mode != DV_UPSERT && writer->plan->mode != DV_UPDATE)
        return true;
    for (const dv_mysql_target *target = writer->targets; target->name; target++)
        if (dv_mysql_is_unset(target, a) != dv_mysql_is_unset(target, b))
            return false;
    return true;
}

static void add_names(dv_buffer *sql, const dv_mysql_writer *writer, bool only_key)
{
    size_t count = 0;
    for (const dv_mysql_target *target = writer->targets; target->name; target++)
        if (target->is_key || !only_key)
            ADD(sql, count++ > 0 ? "," : "", target->name);
}

void dv_mysql_add_insert(dv_buffer *sql, const dv_mysql_writer *writer, const char *table)
{
    ADD(sql, "INSERT INTO ", table, " (");
    add_names(sql, writer, false);
    ADD(sql, ") VALUES ");
}

void dv_mysql_add_row(dv_buffer *sql, const dv_mysql_writer *writer, const dv_cell *cells)
{
    dv_buffer_add_byte(sql, '(');
    for (const dv_mysql_target *target = writer->targets; target->name; target++) {
        if (target > writer->targets)
            dv_buffer_add_byte(sql, ',');
        if (dv_mysql_takes_default(target, cells))
            ADD(sql, "DEFAULT");
        else
            add_value(sql, target, cells);
    }
    dv_buffer_add_byte(sql, ')');
}

static const char *first_key(const dv_mysql_writer *writer)
{
    const dv_mysql_target *target = writer->targets;
    while (!target->is_key)
        target++;
    return target->name;
}

static void add_new_value(dv_buffer *sql, const dv_mysql_writer *writer, const char *name)
{
    if (writer->store->names_new_rows)
        ADD(sql, DV_MYSQL_STAGE ".", name);
    else
        ADD(sql, "VALUES(", name, ")");
}

/* The server takes a collision on any unique index for the row to change. Where that row has
 * another key, the sum overflows and the statement fails. */
static void add_guard(dv_buffer *sql, const dv_mysql_writer *writer)
{
    ADD(sql, "IF(~0 + (NOT (TRUE");
    for (const dv_mysql_target *target = writer->targets; target->name; target++) {
        if (!target->is_key)
            continue;
        ADD(sql, " AND ", writer->name, ".", target->name, " <=> ");
        add_new_value(sql, writer, target->name);
    }
    ADD(sql, ")), ", writer->name, ".", first_key(writer), ", NULL)");
}

void dv_mysql_add_conflict(dv_buffer *sql, const dv_mysql_writer *writer, const dv_cell *shape)
{
    if (writer->plan->mode == DV_INSERT)
        return;
    ADD(sql, writer->store->names_new_rows ? " AS " DV_MYSQL_STAGE : "",
        " ON DUPLICATE KEY UPDATE ", first_key(writer), " = ");
    if (writer->guards_key)
        add_guard(sql, writer);
    else
        ADD(sql, writer->name, ".", first_key(writer));
    for (const dv_mysql_target *target = writer->targets; target->name; target++) {
        if (writer->plan->mode == DV_IGNORE || target->is_key || dv_mysql_is_unset(target, shape))
            continue;
        ADD(sql, ", ", target->name, " = ");
        add_new_value(sql, writer, target->name);
    }
}

void dv_mysql_add_staging(dv_buffer *sql, const dv_mysql_writer *writer)
{
    /* The outer join gives columns the types of the table's, and lets them be null. */
    ADD(sql, "CREATE TEMPORARY TABLE " DV_MYSQL_STAGE " (UNIQUE (");
    add_names(sql, writer, true);
    ADD(sql, ")) SELECT ");
    add_names(sql, writer, false);
    ADD(sql, " FROM (SELECT 1 AS " DV_MYSQL_STAGE ") AS one LEFT JOIN ", writer->name,
        " AS t ON FALSE LIMIT 0");
}

void dv_mysql_add_join(dv_buffer *sql, const dv_mysql_writer *writer, const dv_cell *shape)
{
    bool deletes = writer->plan->mode == DV_DELETE;
    size_t count = 0;
    ADD(sql, deletes ? "DELETE t FROM " : "UPDATE ", DV_MYSQL_STAGE " AS s STRAIGHT_JOIN ",
        writer->name, " AS t");
    for (const dv_mysql_target *target = writer->targets; target->name; target++)
        if (target->is_key)
            ADD(sql, count++ > 0 ? " AND t." : " ON t.", target->name, " = s.", target->name);
    if (deletes)
        return;
    count = 0;
    for (const dv_mysql_target *target = writer->targets; target->name; target++)
        if (!target->is_key && !dv_mysql_is_unset(target, shape))
            ADD(sql, count++ > 0 ? ", t." : " SET t.", target->name, " = s.", target->name);
    if (count == 0)
        ADD(sql, " SET t.", first_key(writer), " = t.", first_key(writer));
}

static void add_equation(dv_buffer *sql, const dv_mysql_target *target, const dv_cell *cells)
{
    ADD(sql, target->name, " = ");
    add_value(sql, target, cells);
}

static void add_change(dv_buffer *sql, const dv_mysql_writer *writer, const dv_cell *cells)
{
    bool deletes = writer->plan->mode == DV_DELETE;
    size_t count = 0;
    ADD(sql, deletes ? "DELETE FROM " : "UPDATE ", writer->name);
    for (const dv_mysql_target *target = writer->targets; target->name; target++) {
        if (target->is_key || dv_mysql_is_unset(target, cells))
            continue;
        separate(sql, &count, " SET ", ", ");
        add_equation(sql, target, cells);
    }
    /* A row with nothing but its key still counts as matched. */
    if (count == 0 && !deletes)
        ADD(sql, " SET ", first_key(writer), " = ", first_key(writer));
    count = 0;
    for (const dv_mysql_target *target = writer->targets; target->name; target++) {
        if (!target->is_key)
            continue;
        separate(sql, &count, " WHERE ", " AND ");
        add_equation(sql, target, cells);
    }
}

static void add_query(dv_buffer *sql, const dv_mysql_writer *writer, const dv_cell *cells)
{
    const dv_mysql_table *query = writer->table;
    for (size_t i = 0; i < query->parameter_count; i++) {
        ADD(sql, query->pieces[i], " ");
        dv_mysql_add_term(sql, &dv_sql_assignment(writer->plan, query->parameters[i])->value,
                          cells);
        ADD(sql, " ");
    }
    ADD(sql, query->pieces[query->parameter_count], "\n");
}

void dv_mysql_add_single(dv_buffer *sql, const dv_mysql_writer *writer, const dv_cell *cells)
{
    if (writer->plan->table->query) {
        add_query(sql, writer, cells);
    } else if (writer->plan->mode == DV_UPDATE || writer->plan->mode == DV_DELETE) {
        add_change(sql, writer, cells);
    } else {
        dv_mysql_add_insert(sql, writer, writer->name);
        dv_mysql_add_row(sql, writer, cells);
        dv_mysql_add_conflict(sql, writer, cells);
    }
}

static char *finish(dv_buffer *sql)
{
    char *text = g_strndup(sql->data, sql->size);
    dv_buffer_clear(sql);
    return text;
}

char *dv_mysql_term_text(const dv_term *term)
{
    dv_buffer sql = {0};
    dv_mysql_add_term(&sql, term, NULL);
    return finish(&sql);
}

char *dv_mysql_bulk_insert(const dv_mysql_writer *writer, const dv_cell *shape)
{
    dv_buffer sql = {0};
    dv_mysql_add_insert(&sql, writer, writer->name);
    for (const dv_mysql_target *target = writer->targets; target->name; target++) {
        const char *field = dv_mysql_takes_default(target, shape) ? "DEFAULT" : "?";
        ADD(&sql, target > writer->targets ? "," : "(",
            target->constant ? target->constant : field);
    }
    ADD(&sql, ")");
    dv_mysql_add_conflict(&sql, writer, shape);
    return finish(&sql);
}

/* The stream is bytes, which suits most columns. The others get theirs through a variable. */
static const char *conversion_for(const dv_type *type)
{
    switch (type->code) {
    case DV_MYSQL_FOREIGN_TEXT:
    case DV_MYSQL_MEMBERS:
        return " USING utf8mb4)";
    case DV_MYSQL_BITS:
    case DV_MYSQL_YEAR:
        return ", UNSIGNED)";
    default:
        return NULL;
    }
}

char *dv_mysql_loading(const dv_mysql_writer *writer)
{
    dv_buffer sql = {0}, sets = {0};
    size_t fields = 0, count = 0;
    ADD(&sql, "LOAD DATA LOCAL INFILE 'rows' INTO TABLE ", writer->name, " CHARACTER SET binary");
    for (const dv_mysql_target *target = writer->targets; target->name; target++) {
        const char *conversion = conversion_for(target->column->type);
        g_autofree char *variable = g_strdup_printf("@davit%zu", fields);
        if (target->value->kind != DV_TERM_SLOT) {
            separate(&sets, &count, " SET ", ", ");
            add_equation(&sets, target, NULL);
            continue;
        }
        ADD(&sql, fields++ > 0 ? ", " : " (", conversion ? variable : target->name);
        if (conversion)
            ADD(&sets, count++ > 0 ? ", " : " SET ", target->name, " = CONVERT(", variable,
                conversion);
    }
    ADD(&sql, ")");
    dv_buffer_add(&sql, sets.data, sets.size);
    dv_buffer_clear(&sets);
    return finish(&sql);
}
