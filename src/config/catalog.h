/* Every option table, arranged as the tree of paths that settings can have. */
#pragma once

#include "config/option.h"
#include "config/value.h"

#define DV_ROOT "davit"
#define DV_DRIVER_ROOT "datastax-java-driver"
#define DV_DRIVER_PREFIX "driver"
#define DV_ANY_KEY "*"

typedef struct dv_declared dv_declared;
struct dv_declared {
    const char *path;
    const char *key;
    const char **keys;
    GPtrArray *children;          /* In the order of the tables. */
    const dv_option *option;      /* NULL where it only holds others. */
    const dv_declared *inherited; /* Where the value is looked up when it is not set here. */
    bool borrowed;                /* The option is declared at another path alone. */
    bool is_mirror;               /* It is the prefix of a section that has `mirrors`. */
};

typedef struct dv_catalog {
    GPtrArray *sections;
    dv_declared *root;
    GPtrArray *entries; /* All of them, in the order of the tables. */
} dv_catalog;

/* Takes the array of dv_section. */
dv_catalog *dv_catalog_new(GPtrArray *sections);
void dv_catalog_free(dv_catalog *catalog);

/* NULL where `entry` is NULL or has no such child. */
const dv_declared *dv_declared_child(const dv_declared *entry, const char *key);
const dv_declared *dv_declared_find(const dv_declared *entry, const char *const *keys);
/* The path of the option that this one is most likely a slip for, or NULL. */
const char *dv_catalog_suggest(const dv_catalog *catalog, const char *path);
/* The built-in default, which may be a null. */
dv_value *dv_option_default(dv_pool *pool, const dv_option *option);
