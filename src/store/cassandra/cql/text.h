/* CQL as text: quoting what goes into it, and finding one's way in what a user wrote. Nothing here
 * judges a statement; the server does. */
#pragma once

#include "core/arena.h"

const char *dv_cql_name(const char *name, dv_arena *arena);
const char *dv_cql_string(dv_slice text, dv_arena *arena);
/* A built-in function's name matches in any case. `keyspace` may be NULL. */
const char *dv_cql_function(const char *keyspace, const char *name, dv_arena *arena);

typedef enum dv_cql_lexeme_kind {
    DV_CQL_END,
    DV_CQL_WORD, /* A keyword, a bare name or a number, in lower case. */
    DV_CQL_QUOTED_NAME,
    DV_CQL_STRING,
    DV_CQL_SYMBOL, /* One character. */
} dv_cql_lexeme_kind;

typedef struct dv_cql_lexeme {
    dv_cql_lexeme_kind kind;
    const char *text; /* Without quotes. */
    const char *start, *end;
    int depth; /* The brackets around it. */
} dv_cql_lexeme;

/* Leaves out comments. Several DV_CQL_END follow the last lexeme, so looking ahead is safe. */
const dv_cql_lexeme *dv_cql_lex(const char *text, dv_arena *arena);
/* The `;` or the end that closes the statement which starts here; a batch is one statement. */
const dv_cql_lexeme *dv_cql_statement_end(const dv_cql_lexeme *first);
/* The first such word or symbol at the depth of `from`, or else `to`. */
const dv_cql_lexeme *dv_cql_find(const dv_cql_lexeme *from, const dv_cql_lexeme *to,
                                 const char *text);

/* Whether it is this word, given in lower case, or this symbol. */
static inline bool dv_cql_is(const dv_cql_lexeme *lexeme, const char *text)
{
    return (lexeme->kind == DV_CQL_WORD || lexeme->kind == DV_CQL_SYMBOL) &&
           g_strcmp0(lexeme->text, text) == 0;
}

static inline bool dv_cql_is_name(const dv_cql_lexeme *lexeme)
{
    return lexeme->kind == DV_CQL_WORD || lexeme->kind == DV_CQL_QUOTED_NAME;
}

/* Whether a function of this name gives another value each time. */
bool dv_cql_is_volatile(const char *function);
