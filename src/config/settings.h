/* Resolved settings, already checked against the option tables, so no getter fails. Asking for a
 * path that no table declares is a bug, and aborts. Results live as long as the settings. Any
 * thread may read them, but never per row. */
#pragma once

#include <stddef.h>

#include "config/option.h"
#include "core/error.h"

typedef struct dv_settings dv_settings;

/* The same settings, with paths starting below `prefix`. */
const dv_settings *dv_settings_at(const dv_settings *settings, const char *prefix);
/* The same below `prefix` and then `name`, which is one key of any spelling. */
const dv_settings *dv_settings_child(const dv_settings *settings, const char *prefix,
                                     const char *name);
/* The same settings, but that `path` has this value, or for NULL its default. */
const dv_settings *dv_settings_with(const dv_settings *settings, const char *path,
                                    const char *text);
/* For a list of objects at `path`: the same settings with each in turn laid over `prefix`, and
 * without the list. Ends with NULL. Fails as a job with those settings would. */
const dv_settings *const *dv_settings_for_each(const dv_settings *settings, const char *path,
                                               const char *prefix, dv_error *err);
/* The keys that are set directly below `prefix`. Ends with NULL. */
const char *const *dv_settings_names(const dv_settings *settings, const char *prefix);

/* Whether a user's file or command line gave the value, rather than a default or profile. To
 * give null is to ask for the default. */
bool dv_setting_given(const dv_settings *settings, const char *path);
/* Whether any path below `prefix` was given. */
bool dv_settings_given_below(const dv_settings *settings, const char *prefix);
bool dv_setting_is_null(const dv_settings *settings, const char *path);

/* Any scalar as text, a choice as the table spells it. NULL for null; "" for "\u0000". */
const char *dv_setting_text(const dv_settings *settings, const char *path);
bool dv_setting_bool(const dv_settings *settings, const char *path);
/* An integer; a size in bytes; a duration in microseconds; cores multiplied out, 0 for AUTO. */
int64_t dv_setting_integer(const dv_settings *settings, const char *path);
/* The index in `choices`, or -1 for null. */
int dv_setting_choice(const dv_settings *settings, const char *path);
/* A list's items, or a map's keys and values in turn. Ends with NULL; never NULL itself. */
const char *const *dv_setting_list(const dv_settings *settings, const char *path);

/* "path=value" lines, sorted, of the DV_OPTION_SHAPES_ROWS options that differ from their
 * built-in defaults. The caller frees it. */
char *dv_settings_row_shape(const dv_settings *settings);
/* A copy of `text` with every secret of these settings masked. The caller frees it. */
char *dv_settings_mask(const dv_settings *settings, const char *text);
