/* The settings at connector.json. */
#pragma once

#include "config/settings.h"
#include "core/error.h"

typedef enum dv_json_mode {
    DV_JSON_MODE_AUTO,
    DV_JSON_MULTI_DOCUMENT,
    DV_JSON_SINGLE_DOCUMENT,
} dv_json_mode;

typedef enum dv_json_extended {
    DV_JSON_EXTENDED_AUTO,
    DV_JSON_EXTENDED_OFF,
    DV_JSON_EXTENDED_RELAXED,
    DV_JSON_EXTENDED_CANONICAL,
} dv_json_extended;

typedef struct dv_json_options {
    dv_json_mode mode;
    dv_json_extended extended;
    unsigned features; /* dv_json_feature */
    unsigned style;    /* dv_json_style */
    bool omit_null, omit_empty;
} dv_json_options;

extern const dv_section dv_json_section;

bool dv_json_options_read(const dv_settings *settings, dv_json_options *options, dv_error *err);
