/* The inside of dv_settings, for the code that makes and prints them. */
#pragma once

#include "config/layers.h"
#include "config/reading.h"

struct dv_settings {
    dv_layers *layers;
    const dv_value *tree; /* Only accepted values, arranged as the catalog is. */
    const char **prefix;
    GHashTable *settings; /* Those that were asked for, by path. */
    GHashTable *views;
};

typedef struct dv_setting {
    const dv_declared *entry;
    dv_value *value;
    dv_reading reading;
    bool is_default; /* It equals the built-in default. */
    bool is_own;     /* It was set at this very path. */
} dv_setting;

const dv_settings *dv_view_new(dv_layers *layers, const dv_value *tree);
void dv_view_free(void *view);

/* The strongest layer wins, and within a layer the more specific path. Needs the layers' lock. */
dv_setting dv_settle_setting(const dv_settings *settings, const dv_declared *entry,
                             const char *const *keys);

typedef void (*dv_setting_visitor)(const char *const *keys, const dv_setting *setting, void *data);
/* Visits every setting in the order of the tables, but an inherited one only where it is set.
 * Without `with_unset`, it may pass over those that nothing sets. The visitor must not call the
 * getters. */
void dv_visit_settings(const dv_settings *settings, bool with_unset, dv_setting_visitor visit,
                       void *data);
