/* Parses HOCON, and so JSON, leaving substitutions unresolved. */
#pragma once

#include "config/value.h"

typedef enum dv_include_kind {
    DV_INCLUDE_NEARBY,
    DV_INCLUDE_FILE,
    DV_INCLUDE_CLASSPATH,
    DV_INCLUDE_URL,
} dv_include_kind;

/* Where in the whole tree a document's root goes. */
typedef struct dv_mount {
    const char **keys; /* NULL for the root. */
    int depth;
    bool in_list;
} dv_mount;

typedef struct dv_include {
    dv_include_kind kind;
    const char *name;
    bool required;
    dv_origin origin;
    dv_mount mount;
} dv_include;

typedef struct dv_includer {
    /* Returns an object. */
    dv_value *(*read)(struct dv_includer *includer, const dv_include *include, dv_error *err);
} dv_includer;

/* The document's text must be valid UTF-8. Returns an object. */
dv_value *dv_parse_hocon(dv_pool *pool, const dv_document *document, dv_mount mount,
                         dv_includer *includer, dv_error *err);
/* One value of any kind, with no includes. Its parts have the document as their origin. */
dv_value *dv_parse_hocon_value(dv_pool *pool, const dv_document *document, const char *text,
                               dv_error *err);
/* The keys of a path expression, ended with NULL. */
const char **dv_parse_hocon_path(dv_pool *pool, const dv_document *document, const char *text,
                                 dv_error *err);
