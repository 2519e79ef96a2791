/* A write plan matched with one source. */
#pragma once

#include "mapping/internal.h"

typedef enum dv_supply {
    DV_SUPPLY_DECODER, /* The cell is as the connector left it. */
    DV_SUPPLY_COPY,    /* Its field is in an earlier slot. */
    DV_SUPPLY_CONSTANT,
    DV_SUPPLY_LINE,
} dv_supply;

typedef struct dv_bound_slot {
    dv_supply supply;
    size_t original;  /* Of a copy. */
    dv_cell constant; /* Converted already, so its `converter` is NULL. */
    const dv_converter *converter;
    const char *column;
    /* Why a record with no value here is rejected, or NULL where it is not. */
    const char *if_null, *if_unset;
    bool unsets_null, counts_unset;
} dv_bound_slot;

struct dv_binding {
    dv_projection projection;
    const dv_bound_slot *slots;
    const dv_mapping *mapping;
};

/* Returns how many nulls it left out of whole documents. */
uint64_t dv_compose_documents(const dv_binding *binding, dv_batch *batch);
