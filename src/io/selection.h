/* Which files of a directory or an archive are loaded. */
#pragma once

#include "config/settings.h"
#include "core/error.h"

typedef struct dv_selection {
    GRegex *pattern, *name_filter; /* NULL where not set. */
    const char *pattern_text;
    GStrv suffixes;
    bool recursive;
} dv_selection;

bool dv_selection_init(dv_selection *selection, const dv_settings *settings,
                       const char *const *suffixes, dv_error *err);
void dv_selection_clear(dv_selection *selection);

/* Whether a name starts with . or _, as bookkeeping files do. */
bool dv_is_hidden(const char *name);
/* Whether the globs that are set, if any, allow a file. `relative` is the end of `path`, below
 * the directory or archive that was named. */
bool dv_selection_allows(const dv_selection *selection, const char *path, const char *relative);
/* Whether a file ends with one of the format's suffixes, compressed or not. */
bool dv_selection_has_suffix(const dv_selection *selection, const char *name);
bool dv_selection_takes(const dv_selection *selection, const char *path, const char *relative);
bool dv_selection_enters(const dv_selection *selection, const char *directory_name);
/* Fails, saying what was looked for and which settings change that. */
bool dv_selection_fail(const dv_selection *selection, dv_error *err);
