/* The text of schema.mapping, parsed. */
#pragma once

#include "core/arena.h"
#include "core/error.h"

typedef enum dv_node_kind {
    DV_NODE_NAME,
    DV_NODE_INDEX,
    DV_NODE_STAR, /* Only as an argument. */
    DV_NODE_LITERAL,
    DV_NODE_CALL,
} dv_node_kind;

typedef struct dv_node {
    dv_node_kind kind;
    /* A name without its quotes, an index's digits, a literal as written, or a function's name,
     * in lower case unless it was quoted. */
    const char *text;
    const char *qualifier; /* A constant's type or a function's keyspace. May be NULL. */
    const char *spelling;  /* The whole node as a field's name. */
    bool quoted;
    size_t index;
    const struct dv_node *arguments;
    size_t argument_count;
} dv_node;

typedef struct dv_entry {
    dv_node field, target;
    /* It was only a target: its field has that name, or without a header the entry's place. */
    bool simple;
} dv_entry;

typedef struct dv_syntax_tree {
    const dv_entry *entries;
    size_t count;
    bool infers; /* It has a `*` entry. */
    bool indexed;
    const char *const *excluded;
    size_t excluded_count;
} dv_syntax_tree;

bool dv_mapping_parse(const char *text, dv_arena *arena, dv_syntax_tree *tree, dv_error *err);

/* The text of a literal, without the quotes of a string. */
const char *dv_literal_text(const dv_node *literal, dv_arena *arena);
/* Appends any name, in the quotes that a mapping reads. */
void dv_append_mapped_name(GString *mapping, const char *name);
