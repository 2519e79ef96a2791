/* BSON to cells and to Extended JSON, and back.
 *
 * A value that no tag describes, such as an array or an ObjectId, travels boxed: as a DV_BSON cell
 * whose document has just that value, under a key that is not UTF-8 and so is in no real one. */
#pragma once

#include <bson/bson.h>

#include "codec/codec.h"
#include "codec/json/lexer.h"

/* NULL for a well-formed document within the limits, else what is wrong. All that follows takes
 * only documents that have passed. */
const char *dv_bson_problem(dv_slice document);

typedef void dv_bson_visitor(const bson_iter_t *member, dv_slice key, void *data);
/* The same, and on the way shows each member that is sound. */
const char *dv_bson_visit(dv_slice document, dv_bson_visitor *visit, void *data);

static inline bson_iter_t dv_bson_members(dv_slice document)
{
    bson_iter_t members;
    bson_iter_init_from_data(&members, (const uint8_t *)document.data, document.size);
    return members;
}

static inline dv_slice dv_bson_key(const bson_iter_t *member)
{
    return (dv_slice){bson_iter_key_unsafe(member), bson_iter_key_len(member)};
}

/* The encoded value of a member. */
dv_slice dv_bson_raw(const bson_iter_t *member);
dv_cell dv_bson_cell(const bson_iter_t *member, dv_arena *arena);
dv_cell dv_bson_box(const bson_iter_t *member, dv_arena *arena);
/* Whether a DV_BSON cell is a box; if so, `value` is at its content. */
bool dv_bson_unbox(const dv_cell *cell, bson_iter_t *value);

/* Opens one level of a DV_JSON or DV_BSON cell, in place: an object becomes DV_PAIRS and an array
 * DV_ITEMS. Any other value is left as it is. */
void dv_cell_unpack(dv_cell *cell, dv_arena *arena);

typedef enum dv_extended_form {
    DV_EXTENDED_RELAXED,
    DV_EXTENDED_CANONICAL,
    DV_EXTENDED_EXACT, /* Relaxed, but for the 64-bit integers that would come back narrower. */
} dv_extended_form;

typedef struct dv_extended_writer {
    dv_extended_form form;
    const dv_formatter *scalars; /* As for dv_json_add_nested. */
} dv_extended_writer;

/* Appends a DV_BSON cell as compact Extended JSON. */
void dv_extended_add(const dv_extended_writer *writer, const dv_cell *cell, dv_buffer *out);

/* Reads the lexer's next value as Extended JSON and appends its encoding. Returns its type, or
 * BSON_TYPE_EOD with the lexer's problem set. */
bson_type_t dv_bson_add_json(dv_json_lexer *lexer, dv_buffer *out);
/* Turns a DV_JSON cell such as {"$date": ...} into the cell that its BSON would give. Returns
 * false, and leaves it, if it is anything else. */
bool dv_extended_unwrap(dv_cell *cell, dv_arena *arena);

/* Writing BSON. A document or a member is begun, its content is appended, and it is ended with
 * what the beginning returned. */
size_t dv_bson_begin(dv_buffer *out);
void dv_bson_end(dv_buffer *out, size_t start);
/* The key has no NUL. */
size_t dv_bson_begin_member(dv_buffer *out, dv_slice key);
size_t dv_bson_begin_item(dv_buffer *out, uint32_t index);
size_t dv_bson_begin_box(dv_buffer *out);

/* Returns whether the content was written. */
static inline bool dv_bson_end_member(dv_buffer *out, size_t start, bson_type_t type)
{
    out->data[start] = (char)type;
    return type != BSON_TYPE_EOD;
}

/* These append a value's encoding, and return its type. */
bson_type_t dv_bson_add_int32(dv_buffer *out, int32_t value);
bson_type_t dv_bson_add_int64(dv_buffer *out, int64_t value);
bson_type_t dv_bson_add_double(dv_buffer *out, double value);
bson_type_t dv_bson_add_string(dv_buffer *out, dv_slice text);
bson_type_t dv_bson_add_binary(dv_buffer *out, bson_subtype_t subtype, dv_slice bytes);
/* These two give BSON_TYPE_EOD, and append nothing, if the type cannot hold the value exactly. */
bson_type_t dv_bson_add_date(dv_buffer *out, const dv_cell *cell);
bson_type_t dv_bson_add_decimal(dv_buffer *out, dv_slice numeral);
/* A DV_TEXT, DV_NUMERAL, DV_BOOL or DV_NULL cell. A number takes the first of int32, int64, double
 * and Decimal128 that keeps it, or gives BSON_TYPE_EOD. */
bson_type_t dv_bson_add_scalar(dv_buffer *out, const dv_cell *cell);

/* Appends any cell, and returns its type or BSON_TYPE_EOD. `type` may be NULL; it names a struct's
 * members and sets an integer's width. What BSON has no type for is written as `scalars` would. */
bson_type_t dv_bson_add_cell(const dv_formatter *scalars, const dv_type *type, const dv_cell *cell,
                             dv_buffer *out, dv_error *err);
