/* Records set aside in one unlinked file, to be read back a partition at a time. */
#pragma once

#include "core/buffer.h"
#include "core/error.h"

typedef struct dv_spill dv_spill;

/* Holds about `memory` bytes before it writes. */
dv_spill *dv_spill_new(const char *directory, size_t partitions, size_t memory);
void dv_spill_free(dv_spill *spill);

/* The record's size is a multiple of 8. */
bool dv_spill_add(dv_spill *spill, size_t index, dv_slice record, dv_error *err);
/* Gives `use` the records of partition `index` in order, several at a time, aligned to 8 bytes. */
bool dv_spill_read(dv_spill *spill, size_t index,
                   bool (*use)(dv_slice records, void *data, dv_error *err), void *data,
                   dv_error *err);
