#include "store/cassandra/cql/text.h"

#include "core/buffer.h"

#define WORD_BYTES G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
enum {
    LOOKAHEAD = 4
};

static const char *quote(dv_slice text, char mark, dv_arena *arena)
{
    char *quoted = dv_arena_alloc(arena, 2 * text.size + 3), *at = quoted;
    *at++ = mark;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == mark)
            *at++ = mark;
        *at++ = text.data[i];
    }
    *at++ = mark;
    *at = '\0';
    return quoted;
}

const char *dv_cql_name(const char *name, dv_arena *arena)
{
    return quote(dv_slice_of(name), '"', arena);
}

const char *dv_cql_string(dv_slice text, dv_arena *arena)
{
    return quote(text, '\'', arena);
}

const char *dv_cql_function(const char *keyspace, const char *name, dv_arena *arena)
{
    bool bare = g_ascii_isalpha(*name) && !name[strspn(name, WORD_BYTES)];
    return dv_arena_printf(arena, "%s%s%s", keyspace ? dv_cql_name(keyspace, arena) : "",
                           keyspace ? "." : "", bare ? name : dv_cql_name(name, arena));
}

bool dv_cql_is_volatile(const char *function)
{
    return g_ascii_strcasecmp(function, "now") == 0 || g_ascii_strcasecmp(function, "uuid") == 0 ||
           g_ascii_strncasecmp(function, "current", strlen("current")) == 0;
}

static const char *past(const char *text, const char *closing)
{
    const char *found = strstr(text, closing);
    return found ? found + strlen(closing) : text + strlen(text);
}

static const char *skip_blanks(const char *at)
{
    for (;;) {
        if (g_ascii_isspace(*at))
            at++;
        else if (strncmp(at, "--", 2) == 0 || strncmp(at, "//", 2) == 0)
            at += strcspn(at, "\r\n");
        else if (strncmp(at, "/*", 2) == 0)
            at = past(at + 2, "*/");
        else
            return at;
    }
}

static void read_quoted(dv_cql_lexeme *lexeme, dv_arena *arena)
{
    const char mark[] = {*lexeme->start, '\0'};
    lexeme->kind = *mark == '"' ? DV_CQL_QUOTED_NAME : DV_CQL_STRING;
    lexeme->end = lexeme->start;
    while (*lexeme->end == *mark)
        lexeme->end = past(lexeme->end + 1, mark);
    char *text = dv_arena_new(arena, char, (size_t)(lexeme->end - lexeme->start));
    lexeme->text = text;
    for (const char *at = lexeme->start + 1; at < lexeme->end - 1; at += *at == *mark ? 2 : 1)
        *text++ = *at;
}

static dv_cql_lexeme read_lexeme(const char *at, dv_arena *arena)
{
    dv_cql_lexeme lexeme = {.kind = DV_CQL_STRING, .text = "", .start = at};
    if (*at == '"' || *at == '\'') {
        read_quoted(&lexeme, arena);
    } else if (strncmp(at, "$$", 2) == 0) {
        lexeme.end = past(at + 2, "$$");
    } else {
        size_t size = strspn(at, WORD_BYTES);
        lexeme.kind = size ? DV_CQL_WORD : DV_CQL_SYMBOL;
        lexeme.end = at + MAX(size, 1);
        char *text = dv_arena_copy(arena, (dv_slice){at, MAX(size, 1)});
        for (char *letter = text; *letter; letter++)
            *letter = g_ascii_tolower(*letter);
        lexeme.text = text;
    }
    return lexeme;
}

const dv_cql_lexeme *dv_cql_lex(const char *text, dv_arena *arena)
{
    dv_buffer all = {0};
    int depth = 0;
    const char *at = skip_blanks(text);
    while (*at) {
        dv_cql_lexeme lexeme = read_lexeme(at, arena);
        depth -= lexeme.kind == DV_CQL_SYMBOL && strchr(")]}", *at);
        lexeme.depth = depth;
        depth += lexeme.kind == DV_CQL_SYMBOL && strchr("([{", *at);
        dv_buffer_add(&all, &lexeme, sizeof lexeme);
        at = skip_blanks(lexeme.end);
    }
    dv_cql_lexeme end = {.text = "", .start = at, .end = at};
    for (size_t i = 0; i < LOOKAHEAD; i++)
        dv_buffer_add(&all, &end, sizeof end);
    const void *lexemes = dv_arena_copy(arena, dv_buffer_slice(&all));
    dv_buffer_clear(&all);
    return lexemes;
}

const dv_cql_lexeme *dv_cql_statement_end(const dv_cql_lexeme *first)
{
    bool in_batch = dv_cql_is(first, "begin");
    const dv_cql_lexeme *at = first;
    for (; at->kind != DV_CQL_END && (in_batch || !dv_cql_is(at, ";")); at++)
        in_batch &= !dv_cql_is(at, "apply");
    return at;
}

const dv_cql_lexeme *dv_cql_find(const dv_cql_lexeme *from, const dv_cql_lexeme *to,
                                 const char *text)
{
    for (const dv_cql_lexeme *at = from; at < to; at++)
        if (at->depth == from->depth && dv_cql_is(at, text))
            return at;
    return to;
}
