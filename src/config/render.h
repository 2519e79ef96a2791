/* Settings as text, with secrets masked. What is written can be read again as a job file. */
#pragma once

#include "config/layers.h"

typedef enum dv_extent {
    DV_EXTENT_GIVEN,   /* By files and the command line, and the profile's name. */
    DV_EXTENT_CHANGED, /* Also by the profile. */
    DV_EXTENT_ALL,
} dv_extent;

/* An object with both roots. With `base`, only what differs from it. */
dv_value *dv_settings_tree(const dv_settings *settings, const dv_settings *base, dv_extent extent);
/* One "path = value" line for each setting, with its origin as a comment. */
void dv_render_hocon(GString *out, const dv_value *tree);
/* Adds the top-level key "origins", and writes the whole on one line. */
void dv_render_json(GString *out, dv_pool *pool, dv_value *tree);
/* "# path: origin" lines. */
void dv_render_origins(GString *out, const dv_value *tree);
/* One value on one line. As `json`, it has no substitutions. */
void dv_render_value(GString *out, const dv_value *value, bool json);
void dv_render_string(GString *out, dv_slice text);
