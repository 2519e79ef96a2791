#include "core/text.h"

#include <glib.h>
#include <stdint.h>
#include <unicode/utf8.h>

#include "core/utf8.h"

/* Up to here, a look for ASCII costs less than the library's call. */
enum {
    SHORT_TEXT = 64
};

static bool is_ascii(dv_slice text)
{
    uint64_t all = 0, word;
    size_t i = 0;
    for (; i + sizeof word <= text.size; i += sizeof word) {
        memcpy(&word, text.data + i, sizeof word);
        all |= word;
    }
    for (; i < text.size; i++)
        all |= (uint8_t)text.data[i];
    return (all & 0x8080808080808080U) == 0;
}

bool dv_is_utf8(dv_slice bytes)
{
    return (bytes.size <= SHORT_TEXT && is_ascii(bytes)) || dv_utf8_check(bytes.data, bytes.size);
}

void dv_add_printable(GString *out, dv_slice text, bool keep_lines)
{
    const uint8_t *data = (const uint8_t *)text.data;
    for (size_t i = 0; i < text.size;) {
        size_t start = i;
        while (i < text.size && data[i] >= ' ' && data[i] <= '~')
            i++;
        if (i > start) {
            g_string_append_len(out, text.data + start, (gssize)(i - start));
            continue;
        }
        UChar32 character;
        U8_NEXT(data, i, text.size, character);
        if (character < 0)
            for (; start < i; start++)
                g_string_append_printf(out, "\\x%02x", data[start]);
        else if (g_unichar_iscntrl((gunichar)character) && !(keep_lines && character == '\n'))
            g_string_append_printf(out, "\\u%04x", (unsigned)character);
        else
            g_string_append_len(out, text.data + start, (gssize)(i - start));
    }
}

char *dv_printable(dv_slice text, bool keep_lines)
{
    GString *out = g_string_sized_new(text.size);
    dv_add_printable(out, text, keep_lines);
    return g_string_free(out, FALSE);
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t length = strlen(b);
    size_t *row = g_new(size_t, length + 1);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    size_t distance = row[length];
    g_free(row);
    return distance;
}

const char *dv_nearest(const char *name, const char *const *candidates, size_t count)
{
    enum {
        LONGEST_NAME = 256
    };
    size_t length = strlen(name);
    size_t best = MAX(length / 3, 2) + 1;
    const char *nearest = NULL;
    for (size_t i = 0; i < count && length <= LONGEST_NAME; i++) {
        size_t distance = edit_distance(name, candidates[i]);
        if (distance < best) {
            best = distance;
            nearest = candidates[i];
        }
    }
    return nearest;
}

bool dv_has_word(const char *text, const char *word)
{
    g_autofree char *escaped = g_regex_escape_string(word, -1);
    g_autofree char *pattern = g_strdup_printf("(?<!\\w)%s(?!\\w)", escaped);
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS, 0);
}
