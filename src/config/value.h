/* The tree that every configuration syntax is read into. Each value knows where it was written. */
#pragma once

#include <stdint.h>

#include "core/arena.h"
#include "core/error.h"

/* A file or a command-line argument. */
typedef struct dv_document {
    const char *name;
    const char *text; /* NULL where there are no lines to point at. */
    const char *home; /* The directory of the job file through which it was read, or NULL. */
    int layer;        /* A higher one is stronger. */
} dv_document;

typedef struct dv_origin {
    const dv_document *document;
    size_t offset;
} dv_origin;

typedef enum dv_value_kind {
    DV_VALUE_NULL,
    DV_VALUE_BOOL,
    DV_VALUE_NUMBER,
    DV_VALUE_TEXT,
    DV_VALUE_LIST,
    DV_VALUE_OBJECT,
    /* The rest are gone once a tree is resolved. */
    DV_VALUE_REFERENCE,
    DV_VALUE_CONCATENATION, /* Of `items`. */
    DV_VALUE_MERGE,         /* `over` was assigned after `under`. */
    DV_VALUE_ALIAS,         /* `over`, which belongs to another field. */
} dv_value_kind;

typedef struct dv_value dv_value;
struct dv_value {
    dv_value_kind kind;
    bool blank : 1;    /* Unquoted space inside a concatenation. */
    bool optional : 1; /* ${?...} */
    bool appends : 1;  /* A concatenation that was written as +=. */
    bool sealed : 1;   /* An object that hides earlier ones instead of merging with them. */
    bool stand_in : 1; /* Made up, for a variable or a secret that is not at hand. */
    dv_origin origin;
    union {
        struct {
            dv_slice text;        /* Of a scalar, as written. NUL-terminated. */
            const char *variable; /* The environment variable that it came from. */
        };
        struct {
            const char **path;  /* Of a reference; ends with NULL. */
            const char **scope; /* Where its file was included, or NULL for the root. */
        };
        struct {
            dv_value *over, *under;
        };
        GHashTable *members;
    };
    /* A list's values; an object's keys in order; the pieces that a text was joined from. */
    GPtrArray *items;
};

/* Owns values and their texts. */
typedef struct dv_pool {
    dv_arena arena;
    GPtrArray *containers;
    /* At the root, the key `alias` names the same object as `root`. Both may be NULL. */
    const char *root, *alias;
    bool alias_used;
    GPtrArray *references; /* The first key of each that was read. */
} dv_pool;

void dv_pool_clear(dv_pool *pool);
const char *dv_pool_root_key(dv_pool *pool, const char *key);
/* A copy of the array alone, ended with NULL. */
const char **dv_pool_keys(dv_pool *pool, const GPtrArray *keys);

dv_value *dv_value_new(dv_pool *pool, dv_value_kind kind, dv_origin origin);
dv_value *dv_value_scalar(dv_pool *pool, dv_value_kind kind, dv_slice text, dv_origin origin);
/* `over` as if assigned after `under`, which may be NULL. Changes neither. */
dv_value *dv_value_stack(dv_pool *pool, dv_value *over, dv_value *under);
/* `value` inside one object for each key. */
dv_value *dv_value_nest(dv_pool *pool, const char *const *keys, dv_value *value);
/* `tree`, which may be NULL, with `value` at these keys. Only the objects on the way are copied. */
dv_value *dv_value_with(dv_pool *pool, const dv_value *tree, const char *const *keys,
                        dv_value *value);

static inline bool dv_value_is_scalar(const dv_value *value)
{
    return value->kind <= DV_VALUE_TEXT;
}

static inline dv_value *dv_value_item(const dv_value *value, size_t index)
{
    return value->items->pdata[index];
}

static inline const char *dv_object_key(const dv_value *object, size_t index)
{
    return object->items->pdata[index];
}

/* NULL also where `object` is NULL or something else. */
dv_value *dv_object_get(const dv_value *object, const char *key);
dv_value *dv_object_find(const dv_value *object, const char *const *keys);
/* The key must live as long as the pool. */
void dv_object_set(dv_value *object, const char *key, dv_value *value);
/* Assigns as HOCON does with a repeated key. May change what the object already holds. */
void dv_object_assign(dv_pool *pool, dv_value *object, const char *key, dv_value *value);
void dv_object_assign_all(dv_pool *pool, dv_value *object, const dv_value *later);
/* A list, or an object whose keys are numbers as a list; else NULL. */
dv_value *dv_value_as_list(dv_pool *pool, dv_value *value);
