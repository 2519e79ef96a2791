#include "mapping/expr/parser.h"

#include "config/option.h"
#include "core/bounds.h"
#include "mapping/expr/tokens.h"

typedef struct parser {
    dv_select_list *list;
    dv_arena *arena;
    const char *text, *taken; /* `taken` is the end of the last token. */
    dv_token token;
    size_t depth;
    dv_error *err;
} parser;

typedef const dv_phrase *phrase;

#define CALL(p, name, ...)                       \
    call(p, name, (const phrase[]){__VA_ARGS__}, \
         sizeof((const phrase[]){__VA_ARGS__}) / sizeof(phrase))

static phrase expression(parser *p);

static void advance(parser *p)
{
    p->taken = p->token.end;
    p->token = dv_next_token(p->token.end, p->arena);
}

static phrase fail_here(parser *p)
{
    if (p->token.kind == DV_TOKEN_END)
        dv_fail_within(p->err, "at the end");
    else
        dv_fail_within(p->err, "at character %ld",
                       g_utf8_pointer_to_offset(p->text, p->token.start) + 1);
    return NULL;
}

static phrase expected(parser *p, const char *what)
{
    dv_fail(p->err, "expected %s", p->token.kind == DV_TOKEN_BROKEN ? p->token.text.data : what);
    return fail_here(p);
}

static bool is(dv_token token, const char *word)
{
    return (token.kind == DV_TOKEN_WORD || token.kind == DV_TOKEN_MARK) &&
           g_ascii_strcasecmp(token.text.data, word) == 0;
}

static bool take(parser *p, const char *word)
{
    bool found = is(p->token, word);
    if (found)
        advance(p);
    return found;
}

static const char *take_any(parser *p, const char *const *words)
{
    while (*words && !take(p, *words))
        words++;
    return *words;
}

static bool expect(parser *p, const char *word)
{
    return take(p, word) || expected(p, word);
}

static phrase keep(parser *p, dv_phrase made)
{
    dv_phrase *kept = dv_arena_new(p->arena, dv_phrase, 1);
    *kept = made;
    return kept;
}

static phrase too_deep(parser *p)
{
    dv_fail(p->err, "the expression is nested deeper than the limit of %d", DV_MAX_NESTING);
    return fail_here(p);
}

/* Fails if any part is NULL. */
static dv_phrase *call(parser *p, const char *name, const phrase *parts, size_t count)
{
    dv_phrase made = {DV_PHRASE_CALL, name, .parts = dv_arena_new(p->arena, phrase, count),
                      .count = count};
    for (size_t i = 0; i < count; i++) {
        if (!(made.parts[i] = parts[i]))
            return NULL;
        made.depth = MAX(made.depth, parts[i]->depth + 1);
    }
    return (dv_phrase *)(made.depth > DV_MAX_NESTING ? too_deep(p) : keep(p, made));
}

static phrase call_list(parser *p, const char *name, const GPtrArray *parts)
{
    return call(p, name, (const phrase *)parts->pdata, parts->len);
}

static bool add(GPtrArray *parts, phrase part)
{
    g_ptr_array_add(parts, (dv_phrase *)part);
    return part != NULL;
}

static phrase literal(parser *p, dv_spark_type type, dv_cell value)
{
    return keep(p, (dv_phrase){DV_PHRASE_LITERAL, .type = type, .value = value});
}

static phrase text_literal(parser *p, dv_slice text)
{
    return literal(p, DV_SPARK(STRING),
                   dv_bytes_cell(DV_TEXT, dv_arena_copy(p->arena, text), text.size));
}

static phrase cast(parser *p, dv_phrase_kind kind, phrase operand, dv_spark_type type)
{
    dv_phrase *made = CALL(p, "cast", operand);
    if (made) {
        made->kind = kind;
        made->type = type;
    }
    return made;
}

static phrase number(parser *p, bool negative)
{
    dv_spark_type type;
    dv_cell value;
    if (!dv_number_literal(p->token.text, negative, p->arena, &type, &value))
        return expected(p, "a number that its type can hold");
    advance(p);
    return literal(p, type, value);
}

static phrase strings(parser *p)
{
    g_autoptr(GString) text = g_string_new("");
    for (; p->token.kind == DV_TOKEN_STRING; advance(p))
        g_string_append_len(text, p->token.text.data, (gssize)p->token.text.size);
    return text_literal(p, (dv_slice){text->str, text->len});
}

static const char *take_name(parser *p)
{
    const char *name = p->token.text.data;
    if (p->token.kind != DV_TOKEN_WORD && p->token.kind != DV_TOKEN_QUOTED_NAME) {
        expected(p, "a name");
        return NULL;
    }
    advance(p);
    return name;
}

/* A word that stands for itself, such as a unit of time. */
static phrase unit(parser *p)
{
    const char *name = take_name(p);
    return name ? text_literal(p, dv_slice_of(name)) : NULL;
}

static phrase cast_to_named(parser *p, dv_phrase_kind kind, phrase operand)
{
    dv_token first = p->token;
    advance(p);
    if (is(p->token, "("))
        while (p->token.kind != DV_TOKEN_END && p->token.kind != DV_TOKEN_BROKEN && !take(p, ")"))
            advance(p);
    dv_spark_type type;
    if (dv_spark_type_parse((dv_slice){first.start, (size_t)(p->taken - first.start)}, &type,
                            p->err))
        return cast(p, kind, operand, type);
    p->token = first;
    return fail_here(p);
}

static phrase case_of(parser *p)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    phrase subject = NULL;
    if (!is(p->token, "when") && !(subject = expression(p)))
        return NULL;
    do {
        phrase test = expect(p, "WHEN") ? expression(p) : NULL;
        if (!add(parts, subject ? CALL(p, "=", subject, test) : test) || !expect(p, "THEN") ||
            !add(parts, expression(p)))
            return NULL;
    } while (is(p->token, "when"));
    phrase otherwise =
        take(p, "else") ? expression(p) : literal(p, DV_SPARK(VOID), (dv_cell){.tag = DV_NULL});
    return add(parts, otherwise) && expect(p, "END") ? call_list(p, "case", parts) : NULL;
}

/* Up to the closing parenthesis. With `worded`, FROM and FOR do as commas. */
static bool add_arguments(parser *p, GPtrArray *parts, bool worded)
{
    do {
        if (!add(parts, expression(p)))
            return false;
    } while (take(p, ",") || (worded && take_any(p, DV_CHOICES("from", "for"))));
    return take(p, ")") || expected(p, ", or )");
}

static phrase function(parser *p, const char *name)
{
    if (strcmp(name, "cast") == 0 || strcmp(name, "try_cast") == 0) {
        phrase made = expression(p);
        if (!made || !expect(p, "AS"))
            return NULL;
        made = cast_to_named(p, *name == 'c' ? DV_PHRASE_CAST : DV_PHRASE_TRY_CAST, made);
        return made && expect(p, ")") ? made : NULL;
    }
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    bool extracts = strcmp(name, "extract") == 0;
    if ((extracts || strcmp(name, "timestampadd") == 0) &&
        !(add(parts, unit(p)) && expect(p, extracts ? "FROM" : ",")))
        return NULL;
    bool worded = strcmp(name, "substring") == 0 || strcmp(name, "substr") == 0;
    return take(p, ")") || add_arguments(p, parts, worded) ? call_list(p, name, parts) : NULL;
}

static phrase field(parser *p, const char *first)
{
    g_autoptr(GString) path = g_string_new(first);
    while (take(p, ".")) {
        const char *next = take_name(p);
        if (!next)
            return NULL;
        g_string_append_printf(path, ".%s", next);
    }
    size_t input = dv_names_add(p->list->inputs, dv_slice_of(path->str));
    return keep(p, (dv_phrase){DV_PHRASE_FIELD, dv_arena_copy(p->arena, dv_slice_of(path->str)),
                               .input = input});
}

static phrase bytes_literal(parser *p)
{
    dv_token first = p->token;
    phrase digits = strings(p);
    if (strspn(digits->value.bytes, "0123456789abcdefABCDEF") == digits->value.size)
        return CALL(p, "unhex", digits);
    p->token = first;
    return expected(p, "hex digits after X");
}

/* Such as DATE '2024-01-31' or X'CAFE'. */
static phrase typed_literal(parser *p, const char *word)
{
    dv_spark_type type;
    if (strcmp(word, "x") == 0)
        return bytes_literal(p);
    if (dv_spark_type_parse(dv_slice_of(word), &type, p->err) && dv_spark_is_time(type))
        return cast(p, DV_PHRASE_CAST, strings(p), type);
    return expected(p, "an operator");
}

static phrase after_word(parser *p, const char *word)
{
    g_autofree char *folded = g_ascii_strdown(word, -1);
    const char *lower = dv_arena_copy(p->arena, dv_slice_of(folded));
    if (strcmp(lower, "case") == 0)
        return case_of(p);
    if (take(p, "("))
        return function(p, lower);
    if (p->token.kind == DV_TOKEN_STRING)
        return typed_literal(p, lower);
    if (strcmp(lower, "null") == 0)
        return literal(p, DV_SPARK(VOID), (dv_cell){.tag = DV_NULL});
    if (strcmp(lower, "true") == 0 || strcmp(lower, "false") == 0)
        return literal(p, DV_SPARK(BOOLEAN), dv_integer_cell(DV_BOOL, *lower == 't'));
    if (strcmp(lower, "current_date") == 0 || strcmp(lower, "current_timestamp") == 0)
        return call(p, lower, NULL, 0);
    return field(p, word);
}

static phrase primary(parser *p)
{
    dv_token first = p->token;
    if (first.kind == DV_TOKEN_NUMBER)
        return number(p, false);
    if (first.kind == DV_TOKEN_STRING)
        return strings(p);
    if (take(p, "(")) {
        phrase inner = expression(p);
        return inner && expect(p, ")") ? inner : NULL;
    }
    if (first.kind != DV_TOKEN_WORD && first.kind != DV_TOKEN_QUOTED_NAME)
        return expected(p, "a value");
    advance(p);
    return (first.kind == DV_TOKEN_WORD ? after_word : field)(p, first.text.data);
}

static phrase with_suffixes(parser *p, phrase made)
{
    while (made) {
        if (take(p, "::")) {
            made = cast_to_named(p, DV_PHRASE_CAST, made);
        } else if (take(p, "[")) {
            made = CALL(p, "[]", made, expression(p));
            made = made && expect(p, "]") ? made : NULL;
        } else {
            break;
        }
    }
    return made;
}

/* Parses something that may lie within itself. */
static phrase nested(parser *p, phrase (*parse)(parser *p))
{
    phrase made = ++p->depth > DV_MAX_NESTING ? too_deep(p) : parse(p);
    p->depth--;
    return made;
}

static phrase unary(parser *p)
{
    if (take(p, "+"))
        return CALL(p, "positive", nested(p, unary));
    if (!take(p, "-"))
        return with_suffixes(p, primary(p));
    if (p->token.kind == DV_TOKEN_NUMBER)
        return with_suffixes(p, number(p, true));
    return CALL(p, "negative", nested(p, unary));
}

static bool names_unit(const char *word)
{
    return g_regex_match_simple("^((micro|milli)?second|minute|hour|day|week|month|year)s?$", word,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool take_interval(parser *p)
{
    if (!is(p->token, "interval"))
        return false;
    dv_token next = dv_next_token(p->token.end, p->arena);
    if (is(next, "-") || is(next, "+")) {
        /* With no unit after the number, this is arithmetic on a field of that name. */
        next = dv_next_token(next.end, p->arena);
        dv_token after = dv_next_token(next.end, p->arena);
        if (after.kind != DV_TOKEN_WORD || !names_unit(after.text.data))
            return false;
    }
    return (next.kind == DV_TOKEN_NUMBER || next.kind == DV_TOKEN_STRING) && take(p, "interval");
}

static phrase shifted(parser *p, phrase time, bool back)
{
    back ^= !take(p, "+") && take(p, "-");
    dv_token first = p->token;
    phrase amount = primary(p);
    if (amount && amount->type.kind == DV_SPARK_STRING) {
        amount = cast(p, DV_PHRASE_CAST, amount, DV_SPARK(BIGINT));
    } else if (amount && !dv_spark_is_integer(amount->type)) {
        p->token = first;
        return expected(p, "a whole number; use a smaller unit for a fraction");
    }
    phrase name = amount ? unit(p) : NULL;
    return CALL(p, "+ interval", name, back ? CALL(p, "negative", amount) : amount, time);
}

static phrase operation(parser *p, size_t level)
{
    const char *const *const levels[] = {
        DV_CHOICES("=", "==", "!=", "<>", "<", "<=", ">", ">=", "<=>"),
        DV_CHOICES("|"),
        DV_CHOICES("^"),
        DV_CHOICES("&"),
        DV_CHOICES("+", "-", "||"),
        DV_CHOICES("*", "/", "%", "div"),
    };
    if (level == G_N_ELEMENTS(levels))
        return unary(p);
    phrase left = operation(p, level + 1);
    for (const char *sign; left && (sign = take_any(p, levels[level]));)
        left = (*sign == '+' || *sign == '-') && take_interval(p)
                   ? shifted(p, left, *sign == '-')
                   : CALL(p, sign, left, operation(p, level + 1));
    return left;
}

static phrase after_is(parser *p, phrase subject)
{
    if (take_any(p, DV_CHOICES("null", "unknown")))
        return CALL(p, "isnull", subject);
    if (is(p->token, "true") || is(p->token, "false"))
        return CALL(p, "<=>", subject, primary(p));
    if (!take(p, "distinct"))
        return expected(p, "NULL, TRUE, FALSE or DISTINCT FROM");
    return expect(p, "FROM") ? CALL(p, "not", CALL(p, "<=>", subject, operation(p, 0))) : NULL;
}

static phrase after_test(parser *p, const char *test, phrase subject)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    add(parts, subject);
    if (strcmp(test, "in") == 0)
        return expect(p, "(") && add_arguments(p, parts, false) ? call_list(p, test, parts) : NULL;
    phrase first = operation(p, 0);
    if (!add(parts, first))
        return NULL;
    if (strcmp(test, "between") != 0)
        return !take(p, "escape") || add(parts, primary(p)) ? call_list(p, test, parts) : NULL;
    phrase last = expect(p, "AND") ? operation(p, 0) : NULL;
    return CALL(p, "and", CALL(p, ">=", subject, first), CALL(p, "<=", subject, last));
}

static phrase predicate(parser *p)
{
    if (take_any(p, DV_CHOICES("not", "!")))
        return CALL(p, "not", nested(p, predicate));
    phrase made = operation(p, 0);
    if (!made)
        return NULL;
    bool has_is = take(p, "is"), negated = take(p, "not");
    const char *test =
        has_is ? NULL
               : take_any(p, DV_CHOICES("in", "between", "like", "ilike", "rlike", "regexp"));
    if (has_is || test)
        made = has_is ? after_is(p, made) : after_test(p, test, made);
    else if (negated)
        return expected(p, "IN, BETWEEN, LIKE or RLIKE");
    return negated ? CALL(p, "not", made) : made;
}

static phrase chain(parser *p, const char *word, phrase (*link)(parser *p))
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    do {
        if (!add(parts, link(p)))
            return NULL;
    } while (take(p, word));
    return parts->len == 1 ? parts->pdata[0] : call_list(p, word, parts);
}

static phrase conjunction(parser *p)
{
    return chain(p, "and", predicate);
}

static phrase disjunction(parser *p)
{
    return chain(p, "or", conjunction);
}

static phrase expression(parser *p)
{
    return nested(p, disjunction);
}

static bool take_exceptions(parser *p)
{
    if (!take(p, "except"))
        return true;
    if (!expect(p, "("))
        return false;
    do {
        const char *name = take_name(p);
        if (!name)
            return false;
        dv_names_add(p->list->excepted, dv_slice_of(name));
    } while (take(p, ","));
    return expect(p, ")");
}

static const char *own_name(parser *p, phrase made, const char *start)
{
    while (made->kind == DV_PHRASE_CAST || made->kind == DV_PHRASE_TRY_CAST)
        made = made->parts[0];
    if (made->kind != DV_PHRASE_FIELD)
        return dv_arena_copy(p->arena, (dv_slice){start, (size_t)(p->taken - start)});
    /* Only a path ends in a name that no backquotes keep whole. */
    const char *dot =
        memchr(start, '`', (size_t)(p->taken - start)) ? NULL : strrchr(made->name, '.');
    return dot ? dot + 1 : made->name;
}

static bool take_item(parser *p, dv_selected *item)
{
    const char *start = p->token.start;
    if (take(p, "*"))
        return take_exceptions(p);
    if (!(item->phrase = expression(p)))
        return false;
    bool is_named =
        take(p, "as") || p->token.kind == DV_TOKEN_WORD || p->token.kind == DV_TOKEN_QUOTED_NAME;
    item->name = is_named ? take_name(p) : own_name(p, item->phrase, start);
    return item->name != NULL;
}

static parser begin(dv_select_list *list, const char *text, dv_error *err)
{
    return (parser){list, list->arena, text, text, dv_next_token(text, list->arena), .err = err};
}

bool dv_parse_items(dv_select_list *list, const char *text, dv_error *err)
{
    parser p = begin(list, text, err);
    do {
        dv_selected item = {0};
        if (!take_item(&p, &item))
            return false;
        g_array_append_val(list->items, item);
    } while (take(&p, ","));
    return p.token.kind == DV_TOKEN_END || expected(&p, "an operator, AS or a comma");
}

const dv_phrase *dv_parse_expression(dv_select_list *list, const char *text, dv_error *err)
{
    parser p = begin(list, text, err);
    phrase made = expression(&p);
    return !made || p.token.kind == DV_TOKEN_END ? made : expected(&p, "an operator");
}
