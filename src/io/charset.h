/* Encodings, under Java's names or iconv's. */
#pragma once

#include "core/slice.h"

typedef struct dv_charset {
    char name[48]; /* For iconv, which then neither reads nor writes a BOM. */
    dv_slice bom;  /* What Java starts a file with. Mostly empty. */
    size_t unit;   /* The bytes of a code unit. */
    bool is_utf8;
} dv_charset;

/* False where iconv has no such encoding. */
bool dv_charset_find(const char *name, dv_charset *charset);
/* False where `start` does not begin with a BOM. */
bool dv_charset_of_bom(dv_slice start, dv_charset *charset);
