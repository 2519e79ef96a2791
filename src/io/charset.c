#include "io/charset.h"

#include <glib.h>
#include <iconv.h>
#include <stdint.h>

/* UTF-32LE comes before UTF-16LE, whose BOM starts its own. */
static const dv_charset unicode[] = {
    {"UTF-8", {"\xef\xbb\xbf", 3}, 1, true},     {"UTF-32LE", {"\xff\xfe\0\0", 4}, 4, false},
    {"UTF-32BE", {"\0\0\xfe\xff", 4}, 4, false}, {"UTF-16LE", {"\xff\xfe", 2}, 2, false},
    {"UTF-16BE", {"\xfe\xff", 2}, 2, false},
};

/* Java's names that iconv lacks or gives another meaning, in the form that `plain` makes. */
static const struct {
    const char *java, *iconv;
    bool with_bom;
} aliases[] = {
    {"UTF8", "UTF-8", false},
    {"UTF-16", "UTF-16BE", true},
    {"UTF16", "UTF-16BE", true},
    {"UNICODE", "UTF-16BE", true},
    {"UNICODEBIG", "UTF-16BE", true},
    {"UNICODELITTLE", "UTF-16LE", true},
    {"UTF-16LE-BOM", "UTF-16LE", true},
    {"UNICODEBIGUNMARKED", "UTF-16BE", false},
    {"UNICODELITTLEUNMARKED", "UTF-16LE", false},
    {"UTF16LE", "UTF-16LE", false},
    {"UTF16BE", "UTF-16BE", false},
    {"UTF-32", "UTF-32BE", false},
    {"UTF32", "UTF-32BE", false},
    {"UTF-32BE-BOM", "UTF-32BE", true},
    {"UTF-32LE-BOM", "UTF-32LE", true},
    /* iconv's Shift JIS turns every backslash into a yen sign. */
    {"SHIFT-JIS", "CP932", false},
    {"SJIS", "CP932", false},
    {"MS949", "CP949", false},
    {"WINDOWS-949", "CP949", false},
    {"MS950", "CP950", false},
    {"WINDOWS-950", "CP950", false},
    {"MS874", "CP874", false},
    {"MSWIN-936", "CP936", false},
    {"MACROMAN", "MACINTOSH", false},
    {"MACCENTRALEUROPE", "MAC-CENTRALEUROPE", false},
    {"IBM00858", "IBM858", false},
    {"LATIN-1", "ISO-8859-1", false},
};

static char *plain(const char *name)
{
    if (g_ascii_strncasecmp(name, "x-", 2) == 0)
        name += 2;
    return g_strdelimit(g_ascii_strup(name, -1), "_", '-');
}

static bool from_iconv(const char *name, dv_charset *charset)
{
    *charset = (dv_charset){.unit = 1, .bom = dv_slice_of("")};
    /* An empty name is the locale's encoding, and //IGNORE would drop characters. */
    if (!*name || strpbrk(name, "/,") ||
        g_strlcpy(charset->name, name, sizeof charset->name) >= sizeof charset->name)
        return false;
    iconv_t probe = iconv_open("UTF-8", name);
    return (intptr_t)probe != -1 && iconv_close(probe) == 0;
}

bool dv_charset_find(const char *name, dv_charset *charset)
{
    g_autofree char *key = plain(name);
    const char *known = key;
    bool with_bom = false;
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++) {
        if (strcmp(key, aliases[i].java) == 0) {
            known = aliases[i].iconv;
            with_bom = aliases[i].with_bom;
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(unicode); i++) {
        if (strcmp(known, unicode[i].name) == 0) {
            *charset = unicode[i];
            charset->bom.size = with_bom ? charset->bom.size : 0;
            return true;
        }
    }
    return from_iconv(known, charset) || from_iconv(name, charset);
}

bool dv_charset_of_bom(dv_slice start, dv_charset *charset)
{
    for (size_t i = 0; i < G_N_ELEMENTS(unicode); i++) {
        if (dv_slice_starts_with(start, unicode[i].bom)) {
            *charset = unicode[i];
            return true;
        }
    }
    return false;
}
