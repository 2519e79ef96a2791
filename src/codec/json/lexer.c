/* The structure of JSON text: blanks, keys, objects and arrays. */
#include "codec/json/lexer.h"

#include "codec/json/tokens.h"
#include "core/bounds.h"

const char *dv_json_comment_end(const char *at, const char *end, unsigned features)
{
    bool slash = (features & DV_JSON_COMMENTS) && end - at >= 2 && at[0] == '/';
    if (slash && at[1] == '*') {
        const char *close = memmem(at + 2, (size_t)(end - at - 2), "*/", 2);
        return close ? close + 2 : NULL;
    }
    if ((slash && at[1] == '/') || ((features & DV_JSON_YAML_COMMENTS) && at < end && *at == '#')) {
        while (at < end && *at != '\n' && *at != '\r')
            at++;
    }
    return at;
}

int dv_json_skip_blanks(dv_json_lexer *lexer)
{
    while (lexer->at < lexer->end) {
        if (dv_is_blank(*lexer->at)) {
            lexer->at++;
            continue;
        }
        const char *after = dv_json_comment_end(lexer->at, lexer->end, lexer->features);
        if (!after || after == lexer->at)
            return (unsigned char)*lexer->at;
        lexer->at = after;
    }
    return DV_JSON_END;
}

bool dv_json_finish(dv_json_lexer *lexer)
{
    return dv_json_peek(lexer) == DV_JSON_END ||
           dv_json_expected(lexer, "expected nothing more after the value");
}

bool dv_json_colon(dv_json_lexer *lexer)
{
    if (dv_json_peek(lexer) != ':')
        return dv_json_expected(lexer, "expected a colon after the key");
    lexer->at++;
    return true;
}

static bool is_key_byte(char byte)
{
    return g_ascii_isalnum(byte) || (unsigned char)byte >= 0x80 ||
           (byte != '\0' && strchr("_$@*+-", byte));
}

static bool read_bare_key(dv_json_lexer *lexer, dv_slice *key)
{
    if (lexer->at == lexer->end || !is_key_byte(*lexer->at))
        return dv_json_expected(lexer, "expected a key in double quotes");
    if (!(lexer->features & DV_JSON_BARE_KEYS))
        return dv_json_expected(lexer, "a key has no quotes" ALLOWED_BY("UNQUOTED_FIELD_NAMES"));
    const char *start = lexer->at;
    while (lexer->at < lexer->end && is_key_byte(*lexer->at))
        lexer->at++;
    *key = (dv_slice){start, (size_t)(lexer->at - start)};
    return true;
}

bool dv_json_key(dv_json_lexer *lexer, dv_slice *key)
{
    int next = dv_json_peek(lexer);
    bool quoted = next == '"' || next == '\'';
    return (quoted ? dv_json_string(lexer, key) : read_bare_key(lexer, key)) &&
           dv_json_colon(lexer);
}

bool dv_json_open(dv_json_lexer *lexer, dv_json_group *group)
{
    *group = (dv_json_group){.close = *lexer->at == '(' ? ')' : *lexer->at + 2};
    if (++lexer->depth > DV_MAX_NESTING)
        return dv_json_fail(lexer, "it nests past the limit of " G_STRINGIFY(DV_MAX_NESTING));
    lexer->at++;
    return true;
}

bool dv_json_any_next(dv_json_lexer *lexer, dv_json_group *group)
{
    int next = dv_json_peek(lexer);
    if (next != group->close) {
        if (!group->started) {
            group->started = true;
            return true;
        }
        if (next != ',')
            return dv_json_expected(lexer, "expected a comma or the closing bracket");
        lexer->at++;
        if (!(lexer->features & DV_JSON_TRAILING_COMMA) || dv_json_peek(lexer) != group->close)
            return true;
    }
    if (group->close != DV_JSON_END) {
        lexer->at++;
        lexer->depth--;
    }
    return false;
}

bool dv_json_unpack(dv_json_lexer *lexer, dv_cell *cell)
{
    *cell = (dv_cell){.tag = dv_json_peek(lexer) == '{' ? DV_PAIRS : DV_ITEMS};
    dv_json_group group;
    if (!dv_json_open(lexer, &group))
        return false;
    while (dv_json_next(lexer, &group)) {
        if (cell->tag == DV_PAIRS) {
            dv_slice key;
            if (!dv_json_key(lexer, &key))
                return false;
            *dv_items_add(cell, lexer->arena) = dv_bytes_cell(DV_TEXT, key.data, key.size);
        }
        if (!dv_json_value(lexer, dv_items_add(cell, lexer->arena)))
            return false;
    }
    return !lexer->problem;
}

const dv_cell *dv_pairs_find(const dv_cell *pairs, dv_slice key)
{
    for (uint32_t i = pairs->size; i > 0; i -= 2) {
        if (dv_slice_equal(dv_cell_slice(&pairs->items[i - 2]), key))
            return &pairs->items[i - 1];
    }
    return NULL;
}

static int compare_keys(const void *left, const void *right)
{
    const dv_cell *a = left, *b = right;
    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return memcmp(a->bytes, b->bytes, a->size);
}

static bool check_unique_keys(dv_json_lexer *lexer)
{
    dv_cell pairs;
    if (!dv_json_unpack(lexer, &pairs))
        return false;
    if (pairs.size > 2)
        qsort(pairs.items, pairs.size / 2, 2 * sizeof(dv_cell), compare_keys);
    for (uint32_t i = 2; i < pairs.size; i += 2) {
        if (compare_keys(&pairs.items[i - 2], &pairs.items[i]) == 0)
            return dv_json_fail(lexer, "an object has a key twice, which "
                                       "STRICT_DUPLICATE_DETECTION and "
                                       "FAIL_ON_READING_DUP_TREE_KEY forbid");
    }
    return true;
}

static bool check_group(dv_json_lexer *lexer, bool keyed)
{
    if (keyed && (lexer->features & DV_JSON_UNIQUE_KEYS))
        return check_unique_keys(lexer);
    dv_json_group group;
    if (!dv_json_open(lexer, &group))
        return false;
    while (dv_json_next(lexer, &group)) {
        dv_slice key;
        dv_cell value;
        if ((keyed && !dv_json_key(lexer, &key)) || !dv_json_value(lexer, &value))
            return false;
    }
    return !lexer->problem;
}

/* An item that is left out follows a bracket or a comma, never a key. */
static bool is_missing_item(const dv_json_lexer *lexer, int next)
{
    if (!(lexer->features & DV_JSON_MISSING_VALUES) || lexer->depth == 0 ||
        (next != ',' && next != ']'))
        return false;
    const char *before = lexer->at - 1;
    while (dv_is_blank(*before))
        before--;
    return *before != ':';
}

bool dv_json_any_value(dv_json_lexer *lexer, dv_cell *cell)
{
    int next = dv_json_peek(lexer);
    const char *start = lexer->at;
    if (next == '{' || next == '[') {
        bool valid = check_group(lexer, next == '{');
        *cell = dv_bytes_cell(DV_JSON, start, (size_t)(lexer->at - start));
        return valid;
    }
    if (next == '"' || next == '\'') {
        dv_slice text = {0};
        bool valid = dv_json_string(lexer, &text);
        *cell = dv_bytes_cell(DV_TEXT, text.data, text.size);
        return valid;
    }
    if (is_missing_item(lexer, next)) {
        *cell = (dv_cell){.tag = DV_NULL};
        return true;
    }
    return dv_json_word(lexer, cell);
}
