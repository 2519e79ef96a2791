/* Where the members of a record go in its row, for formats whose records are documents. */
#pragma once

#include "connector/connector.h"

typedef struct dv_slot_name dv_slot_name;
typedef struct dv_slot_path dv_slot_path;

/* Slots from `width` on are hidden cells, which are no part of the row. Immutable. */
typedef struct dv_slots {
    const dv_projection *projection;
    size_t width, hidden_count;
    uint32_t extra; /* The hidden slot of every member that the projection does not know. */
    size_t whole;   /* The slot of DV_FIELD_WHOLE, or `width`. */
    bool any_json;  /* Some field is `as_json`. */
    dv_slot_name *names;
    size_t name_mask;
    dv_slot_path *paths;
    size_t path_count;
} dv_slots;

dv_slots dv_slots_of(const dv_projection *projection, dv_arena *arena);
uint32_t dv_slots_find(const dv_slots *slots, dv_slice key);

typedef struct dv_slot_row {
    dv_cell *cells, *hidden;
} dv_slot_row;

static inline void dv_slots_unset(const dv_slots *slots, dv_slot_row row)
{
    for (size_t i = 0; i < slots->width; i++)
        row.cells[i].tag = DV_UNSET;
    for (size_t i = 0; i < slots->hidden_count; i++)
        row.hidden[i].tag = DV_UNSET;
}

static inline dv_cell *dv_slot_cell(const dv_slots *slots, dv_slot_row row, size_t slot)
{
    return slot < slots->width ? row.cells + slot : row.hidden + (slot - slots->width);
}

static inline bool dv_slots_refuse_extra(const dv_slots *slots, dv_slot_row row)
{
    return slots->projection->extra_field_fix && row.hidden[0].tag != DV_UNSET &&
           slots->whole == slots->width;
}

void dv_slots_reject_extra(const dv_slots *slots, dv_batch *batch, size_t row, dv_slice key);

/* Fills the fields that are dotted paths, once the members are in place. */
void dv_slots_follow_paths(const dv_slots *slots, dv_slot_row row, dv_arena *arena);
/* Spells as JSON the strings that fill JSON columns. */
void dv_slots_quote_json(const dv_slots *slots, dv_slot_row row, dv_arena *arena);

/* Keys in order of first use. Zeroed is empty. */
typedef struct dv_key_list {
    GHashTable *seen;
    GArray *keys;
} dv_key_list;

void dv_key_list_add(dv_key_list *list, dv_slice key, dv_arena *arena);
/* Clears the list. */
dv_fields dv_key_list_finish(dv_key_list *list, dv_arena *arena);
