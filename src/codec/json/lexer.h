/* The one reader of JSON text, with Jackson's extensions and CQL's literals as features. */
#pragma once

#include "core/arena.h"
#include "core/cell.h"
#include "core/simd.h"

typedef enum dv_json_feature {
    DV_JSON_COMMENTS = 1 << 0,
    DV_JSON_YAML_COMMENTS = 1 << 1,
    DV_JSON_SINGLE_QUOTES = 1 << 2,
    DV_JSON_BARE_KEYS = 1 << 3,
    DV_JSON_RAW_CONTROLS = 1 << 4,
    DV_JSON_ANY_ESCAPE = 1 << 5,
    DV_JSON_LEADING_ZEROS = 1 << 6,
    DV_JSON_LEADING_POINT = 1 << 7,
    DV_JSON_TRAILING_POINT = 1 << 8,
    DV_JSON_LEADING_PLUS = 1 << 9,
    DV_JSON_NON_FINITE = 1 << 10, /* NaN and Infinity, which are read as text. */
    DV_JSON_MISSING_VALUES = 1 << 11,
    DV_JSON_TRAILING_COMMA = 1 << 12,
    DV_JSON_UNIQUE_KEYS = 1 << 13,
    /* A quote is escaped by doubling it, a backslash is itself, and a bare word is text. */
    DV_JSON_CQL = 1 << 14,
} dv_json_feature;

typedef struct dv_json_lexer {
    const char *at, *end; /* DV_PADDING bytes can be read past the end. */
    unsigned features;
    unsigned depth;
    dv_arena *arena;     /* For text that differs from how it is written. */
    const char *problem; /* Set by a call that fails. Static, so free of the input. */
} dv_json_lexer;

/* Stands for a character at the end of the text. */
#define DV_JSON_END (-1)

static inline dv_json_lexer dv_json_lex(dv_slice text, unsigned features, dv_arena *arena)
{
    return (dv_json_lexer){
        .at = text.data, .end = text.data + text.size, .features = features, .arena = arena};
}

static inline bool dv_json_fail(dv_json_lexer *lexer, const char *problem)
{
    lexer->problem = problem;
    return false;
}

/* The first double quote, backslash or control character; if there is none, `end` or beyond. */
static inline const char *dv_json_plain_end(const char *at, const char *end)
{
#ifdef DV_SIMD_X86
    for (; at < end; at += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)at);
        /* Flipping one bit puts the quote next to the control characters. */
        __m128i flipped = _mm_xor_si128(bytes, _mm_set1_epi8(2));
        __m128i low = _mm_cmpeq_epi8(_mm_min_epu8(flipped, _mm_set1_epi8(' ')), flipped);
        unsigned stops = (unsigned)_mm_movemask_epi8(
            _mm_or_si128(low, _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'))));
        if (stops)
            return at + __builtin_ctz(stops);
    }
#else
    while (at < end && *at != '"' && *at != '\\' && (unsigned char)*at >= ' ')
        at++;
#endif
    return at;
}

/* A bit for each of the 32 bytes at `at` that is not a digit, and all the bits above those. */
static inline uint64_t dv_json_non_digits(const char *at)
{
#ifdef DV_SIMD_X86
    /* Moved down to the lowest signed bytes, digits take one comparison. */
    __m128i shift = _mm_set1_epi8(0x80 - '0'), nine = _mm_set1_epi8(INT8_MIN + 9);
    __m128i low = _mm_add_epi8(_mm_loadu_si128((const __m128i *)at), shift);
    __m128i high = _mm_add_epi8(_mm_loadu_si128((const __m128i *)at + 1), shift);
    uint64_t others = (uint32_t)_mm_movemask_epi8(_mm_cmpgt_epi8(low, nine)) |
                      (uint32_t)_mm_movemask_epi8(_mm_cmpgt_epi8(high, nine)) << 16;
#else
    uint64_t others = ~dv_compare(DV_ISA_BASE, at, DV_BYTE_AT_MOST, '9') |
                      dv_compare(DV_ISA_BASE, at, DV_BYTE_AT_MOST, '0' - 1);
#endif
    return others | ~(uint64_t)UINT32_MAX;
}

/* The end of the comment at `at`: `at` itself if none starts there, NULL if it is not closed. A
 * line comment stops before its line ending. */
const char *dv_json_comment_end(const char *at, const char *end, unsigned features);

int dv_json_skip_blanks(dv_json_lexer *lexer);

/* Passes over blanks and comments, and returns the next byte, or DV_JSON_END. */
static inline int dv_json_peek(dv_json_lexer *lexer)
{
    if (lexer->at < lexer->end && *lexer->at == ' ')
        lexer->at++;
    unsigned char next = (unsigned char)*lexer->at;
    if (G_LIKELY(lexer->at < lexer->end && next > ' ' && next != '/' && next != '#'))
        return next;
    return dv_json_skip_blanks(lexer);
}

/* Fails unless only blanks are left. */
bool dv_json_finish(dv_json_lexer *lexer);

bool dv_json_any_value(dv_json_lexer *lexer, dv_cell *cell);

/* Whether a comma or a closing bracket is at `at`. */
static inline bool dv_json_ends_item(const char *at, const char *end)
{
    return at < end && (*at == ',' || (*at | 0x20) == '}');
}

static inline const char *dv_json_quick_word(const char *at, const char *end, dv_cell *cell)
{
    /* With no branch on which truth it is, since that cannot be predicted. */
    bool is_true = memcmp(at, "true", 4) == 0;
    bool is_bool = is_true | ((memcmp(at, "fals", 4) == 0) & (at[4] == 'e'));
    const char *stop = at + 4 + (is_bool ^ is_true);
    *cell = dv_integer_cell(is_bool ? DV_BOOL : DV_NULL, is_true);
    return (is_bool || memcmp(at, "null", 4) == 0) && dv_json_ends_item(stop, end) ? stop : NULL;
}

/* Reads the commonest spellings of a scalar, where no blank comes first. Returns its end, or NULL
 * for anything else. */
__attribute__((always_inline)) static inline const char *
dv_json_quick_value(const char *at, const char *end, dv_cell *cell)
{
    if (*at == '"') {
        const char *quote = dv_json_plain_end(at + 1, end);
        if (G_UNLIKELY(quote >= end || *quote != '"'))
            return NULL;
        *cell = dv_bytes_cell(DV_TEXT, at + 1, (size_t)(quote - at - 1));
        return quote + 1;
    }
    if (*at > '9')
        return dv_json_quick_word(at, end, cell);
    unsigned sign = *at == '-';
    uint64_t others = dv_json_non_digits(at) ^ sign;
    unsigned size = dv_first_bit(others), digits = size - sign;
    bool odd = (digits == 0) | ((at[sign] == '0') & (digits > 1));
    if (at[size] == '.') {
        odd |= (others >> size & 2) != 0;
        size = dv_first_bit(others & (others - 1));
    }
    if (G_UNLIKELY(odd))
        return NULL;
    const char *stop = at + size;
    *cell = dv_bytes_cell(DV_NUMERAL, at, (size_t)(stop - at));
    return G_LIKELY(dv_json_ends_item(stop, end)) ? stop : NULL;
}

/* Reads a value as DV_TEXT, DV_NUMERAL, DV_BOOL or DV_NULL; or checks an object or array and gives
 * it as DV_JSON, spelled as in the input. */
static inline bool dv_json_value(dv_json_lexer *lexer, dv_cell *cell)
{
    dv_json_peek(lexer);
    const char *after = dv_json_quick_value(lexer->at, lexer->end, cell);
    if (G_UNLIKELY(!after))
        return dv_json_any_value(lexer, cell);
    lexer->at = after;
    return true;
}

bool dv_json_colon(dv_json_lexer *lexer);
/* Reads a key and its colon. */
bool dv_json_key(dv_json_lexer *lexer, dv_slice *key);

/* An object or array that is being read. */
typedef struct dv_json_group {
    int close; /* DV_JSON_END where the brackets are left out. */
    bool started;
} dv_json_group;

/* Takes the opening bracket, which dv_json_peek has just returned. */
bool dv_json_open(dv_json_lexer *lexer, dv_json_group *group);

bool dv_json_any_next(dv_json_lexer *lexer, dv_json_group *group);

/* Whether an item follows. If not, the group is closed or `problem` is set. */
static inline bool dv_json_next(dv_json_lexer *lexer, dv_json_group *group)
{
    if (G_LIKELY(group->started && lexer->at < lexer->end && *lexer->at == ',' &&
                 !(lexer->features & DV_JSON_TRAILING_COMMA))) {
        lexer->at++;
        return true;
    }
    return dv_json_any_next(lexer, group);
}

/* Reads one level of an object as DV_PAIRS, or of an array as DV_ITEMS. */
bool dv_json_unpack(dv_json_lexer *lexer, dv_cell *cell);

/* Adds a cell to a DV_ITEMS or DV_PAIRS cell that began empty, and returns it unfilled. */
static inline dv_cell *dv_items_add(dv_cell *group, dv_arena *arena)
{
    uint32_t size = group->size++;
    if (size == 0 || (size >= 8 && (size & (size - 1)) == 0)) {
        dv_cell *items = dv_arena_alloc(arena, MAX(2 * (size_t)size, 8) * sizeof *items);
        if (size > 0)
            memcpy(items, group->items, size * sizeof *items);
        group->items = items;
    }
    return &group->items[size];
}

/* The last value that DV_PAIRS with text keys has for `key`, or NULL. */
const dv_cell *dv_pairs_find(const dv_cell *pairs, dv_slice key);
