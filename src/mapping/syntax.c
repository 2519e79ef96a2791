#include "mapping/syntax.h"

#include "core/bounds.h"

typedef struct parser {
    const char *text, *at;
    dv_arena *arena;
    dv_error *err;
    int depth;
} parser;

static const char *const native_types[] = {
    "ascii",    "bigint",  "blob", "boolean", "counter",  "date", "decimal", "double",
    "duration", "float",   "inet", "int",     "smallint", "text", "time",    "timestamp",
    "timeuuid", "tinyint", "uuid", "varchar", "varint",   NULL,
};

/* Every CQL literal but a string. What matches goes into statements as it is. */
#define BARE_LITERAL                                                                               \
    "^(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|0x[0-9a-f]*|true|false|-?(?:nan|infinity)"    \
    "|-?(?:\\d+(?:y|mo|w|d|h|ms|m|s|us|µs|ns))+|-?P\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d"     \
    "|-?P(?=T?\\d)(?:\\d+[YMWD])*(?:T(?:\\d+[HMS])+)?|-?\\d+(?:\\.\\d*)?(?:e[+-]?\\d+)?)(?![\\w.(" \
    "])"

static bool expected(parser *self, const char *what)
{
    size_t line = 1;
    const char *line_start = self->text;
    for (const char *c = self->text; c < self->at; c++)
        if (*c == '\n') {
            line++;
            line_start = c + 1;
        }
    return dv_fail(self->err, "line %zu, column %ld: expected %s", line,
                   g_utf8_strlen(line_start, self->at - line_start) + 1, what);
}

static char peek(parser *self)
{
    while (dv_is_blank(*self->at))
        self->at++;
    return *self->at;
}

static bool accept(parser *self, char symbol)
{
    if (peek(self) != symbol)
        return false;
    self->at++;
    return true;
}

static const char *taken_since(parser *self, const char *start)
{
    return dv_arena_copy(self->arena, (dv_slice){start, (size_t)(self->at - start)});
}

static const char *lower_case(parser *self, const char *text)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    return dv_arena_copy(self->arena, dv_slice_of(lower));
}

static void *keep_array(parser *self, const GArray *array, size_t item_size)
{
    void *copy = dv_arena_alloc(self->arena, array->len * item_size);
    return array->len > 0 ? memcpy(copy, array->data, array->len * item_size) : copy;
}

static const char *unquote(const char *quoted, dv_arena *arena)
{
    char *text = dv_arena_copy(arena, dv_slice_of(quoted)), *out = text;
    for (const char *c = quoted + 1; c[1]; c++) {
        *out++ = *c;
        c += *c == *quoted;
    }
    *out = '\0';
    return text;
}

void dv_append_mapped_name(GString *mapping, const char *name)
{
    g_autoptr(GString) doubled = g_string_new(name);
    g_string_replace(doubled, "\"", "\"\"", 0);
    g_string_append_printf(mapping, "\"%s\"", doubled->str);
}

const char *dv_literal_text(const dv_node *literal, dv_arena *arena)
{
    return *literal->text == '\'' ? unquote(literal->text, arena) : literal->text;
}

/* Text in quotes, in which two stand for one, as it is written. */
static const char *parse_quoted(parser *self)
{
    const char *start = self->at, *end = start;
    do {
        end = strchr(end + 1, *start);
    } while (end && *++end == *start);
    if (!end) {
        expected(self, "this quote to be closed");
        return NULL;
    }
    self->at = end;
    return taken_since(self, start);
}

static bool is_name_part(char c)
{
    return g_ascii_isalnum(c) || c == '_' || (c & 0x80);
}

/* A bare name may be a dotted path. */
static bool parse_name(parser *self, dv_node *node)
{
    *node = (dv_node){.kind = DV_NODE_NAME, .quoted = peek(self) == '"'};
    const char *start = self->at;
    if (node->quoted) {
        const char *quoted = parse_quoted(self);
        node->spelling = node->text = quoted ? unquote(quoted, self->arena) : NULL;
        return quoted != NULL;
    }
    if (!is_name_part(*start) || g_ascii_isdigit(*start))
        return expected(self,
                        "a name; one with other than letters, digits and _ needs double quotes");
    while (is_name_part(*self->at) || (*self->at == '.' && is_name_part(self->at[1])))
        self->at++;
    node->spelling = node->text = taken_since(self, start);
    return true;
}

static size_t bare_literal_size(const char *text)
{
    g_autoptr(GRegex) pattern = g_regex_new(BARE_LITERAL, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;
    if (g_regex_match(pattern, text, 0, &match))
        g_match_info_fetch_pos(match, 0, NULL, &end);
    return (size_t)end;
}

static bool at_literal(parser *self)
{
    return peek(self) == '\'' || bare_literal_size(self->at) > 0;
}

static bool parse_literal(parser *self, dv_node *node)
{
    if (!at_literal(self))
        return expected(self, "a number, boolean, UUID, duration, 0x blob or 'text'");
    const char *start = self->at, *text;
    if (*start == '\'') {
        text = parse_quoted(self);
    } else {
        self->at += bare_literal_size(start);
        text = taken_since(self, start);
    }
    *node = (dv_node){.kind = DV_NODE_LITERAL, .text = text, .spelling = text};
    return text != NULL;
}

/* After the opening parenthesis of `(type)literal`. */
static bool parse_constant(parser *self, dv_node *node)
{
    dv_node type;
    peek(self);
    const char *start = self->at;
    if (!parse_name(self, &type) || !g_strv_contains(native_types, lower_case(self, type.text))) {
        self->at = start;
        return expected(self, "a type such as int, text or timestamp");
    }
    if (!accept(self, ')'))
        return expected(self, "')'");
    if (!parse_literal(self, node))
        return false;
    node->qualifier = lower_case(self, type.text);
    node->spelling = dv_arena_printf(self->arena, "(%s)%s", node->qualifier, node->text);
    return true;
}

static bool parse_node(parser *self, dv_node *node);

static bool parse_argument(parser *self, dv_node *node)
{
    if (accept(self, '*')) {
        *node = (dv_node){.kind = DV_NODE_STAR, .text = "*", .spelling = "*"};
        return true;
    }
    return at_literal(self) ? parse_literal(self, node) : parse_node(self, node);
}

/* After the opening parenthesis. `node` has the function's name. */
static bool parse_arguments(parser *self, dv_node *node)
{
    if (++self->depth > DV_MAX_NESTING)
        return expected(self, "calls nested at most " G_STRINGIFY(DV_MAX_NESTING) " deep");
    g_autoptr(GArray) arguments = g_array_new(false, false, sizeof(dv_node));
    g_autoptr(GString) spelling = g_string_new("");
    while (!accept(self, ')')) {
        dv_node argument = {0};
        if (arguments->len > 0 && !accept(self, ','))
            return expected(self, "',' or ')'");
        if (!parse_argument(self, &argument))
            return false;
        g_string_append_printf(spelling, "%s%s", arguments->len > 0 ? ", " : "", argument.spelling);
        g_array_append_val(arguments, argument);
    }
    self->depth--;
    node->kind = DV_NODE_CALL;
    node->arguments = keep_array(self, arguments, sizeof(dv_node));
    node->argument_count = arguments->len;
    node->spelling = dv_arena_printf(self->arena, "%s(%s)", node->spelling, spelling->str);
    return true;
}

static bool parse_node(parser *self, dv_node *node)
{
    if (accept(self, '('))
        return parse_constant(self, node);
    if (!parse_name(self, node))
        return false;
    const char *keyspace = NULL;
    if (accept(self, '.')) {
        keyspace = node->quoted ? node->text : lower_case(self, node->text);
        if (!parse_name(self, node))
            return false;
        node->spelling = dv_arena_printf(self->arena, "%s.%s", keyspace, node->text);
        if (peek(self) != '(')
            return expected(self, "'('; a path with a quoted part goes in quotes as a whole");
    }
    if (!accept(self, '('))
        return true;
    if (!node->quoted)
        node->text = lower_case(self, node->text);
    const char *dot = node->quoted ? NULL : strchr(node->text, '.');
    if (dot) {
        keyspace = dv_arena_copy(self->arena, (dv_slice){node->text, (size_t)(dot - node->text)});
        node->text = dot + 1;
    }
    node->qualifier = keyspace;
    return parse_arguments(self, node);
}

static bool parse_index(parser *self, dv_node *node)
{
    char *end;
    guint64 index = g_ascii_strtoull(self->at, &end, 10);
    if (is_name_part(*end))
        return expected(self, "double quotes around a name that starts with a digit");
    if (index >= DV_MAX_COLUMNS)
        return expected(self, "an index below " G_STRINGIFY(DV_MAX_COLUMNS));
    self->at = end;
    const char *text = dv_arena_printf(self->arena, "%zu", (size_t)index);
    *node = (dv_node){.kind = DV_NODE_INDEX, .text = text, .spelling = text, .index = index};
    return true;
}

static bool accept_equals(parser *self)
{
    return accept(self, '=') || accept(self, ':');
}

static bool parse_entry(parser *self, dv_entry *entry)
{
    bool indexed = g_ascii_isdigit(peek(self));
    if (!(indexed ? parse_index(self, &entry->field) : parse_node(self, &entry->field)))
        return false;
    if (accept_equals(self))
        return parse_node(self, &entry->target);
    if (indexed)
        return expected(self, "'='");
    entry->simple = true;
    entry->target = entry->field;
    entry->field = (dv_node){.kind = DV_NODE_NAME,
                             .text = entry->target.spelling,
                             .spelling = entry->target.spelling,
                             .quoted = entry->target.quoted};
    return true;
}

/* After the first star of `*=*`, `*=-a` or `*=[-a,-b]`. */
static bool parse_inference(parser *self, dv_syntax_tree *tree)
{
    if (tree->infers)
        return expected(self, "only one * entry");
    tree->infers = true;
    if (!accept_equals(self))
        return expected(self, "'='");
    if (accept(self, '*'))
        return true;
    g_autoptr(GArray) excluded = g_array_new(false, false, sizeof(char *));
    bool listed = accept(self, '[');
    do {
        dv_node name;
        if (!accept(self, '-'))
            return expected(self, "*, -column or [-column, -column]");
        if (!parse_name(self, &name))
            return false;
        g_array_append_val(excluded, name.text);
    } while (listed && accept(self, ','));
    tree->excluded = keep_array(self, excluded, sizeof(char *));
    tree->excluded_count = excluded->len;
    return !listed || accept(self, ']') || expected(self, "',' or ']'");
}

static bool check_style(dv_syntax_tree *tree, dv_error *err)
{
    bool simple = false, named = tree->infers;
    for (size_t i = 0; i < tree->count; i++) {
        const dv_entry *entry = &tree->entries[i];
        simple |= entry->simple;
        tree->indexed |= entry->field.kind == DV_NODE_INDEX;
        named |= !entry->simple && entry->field.kind == DV_NODE_NAME &&
                 strcmp(entry->field.text, "_file") != 0 && strcmp(entry->field.text, "_line") != 0;
    }
    if (simple + named + tree->indexed > 1)
        return dv_fail(err, "expected one style throughout: columns (a, b), indexes (0=a, 1=b), or "
                            "names (x=a, *=*)");
    return true;
}

bool dv_mapping_parse(const char *text, dv_arena *arena, dv_syntax_tree *tree, dv_error *err)
{
    parser self = {.text = text, .at = text, .arena = arena, .err = err};
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(dv_entry));
    *tree = (dv_syntax_tree){0};
    do {
        dv_entry entry = {0};
        if (accept(&self, '*')) {
            if (!parse_inference(&self, tree))
                return false;
            continue;
        }
        if (!parse_entry(&self, &entry))
            return false;
        if (entry.simple)
            entry.field.index = entries->len;
        g_array_append_val(entries, entry);
    } while (accept(&self, ','));
    if (peek(&self))
        return expected(&self, "',' or the end; a name with other than letters, digits and _ needs "
                               "double quotes");
    tree->entries = keep_array(&self, entries, sizeof(dv_entry));
    tree->count = entries->len;
    return check_style(tree, err);
}
