/* How far one lane has got. Records are numbered through the whole input, and each belongs to one
 * lane. schemas/checkpoint.schema.json has the saved form. */
#pragma once

#include "core/json.h"
#include "executor/read/chunk.h"

#define DV_LONGEST_STRIDE 1024

typedef struct dv_mark {
    size_t lane, lanes;
    /* With no key, lanes take turns at this many records. 0 until the load's first window. */
    uint64_t stride;
    uint64_t shape; /* A hash of the settings and columns that shape rows. */
    /* The lane's records before this are settled, but for those in `unsent`, which is sorted. */
    uint64_t records;
    GArray *unsent;
    /* Where no transaction says so: the lane's other records before this may have been written. */
    uint64_t attempted;
    bool keyless; /* The store found no key in some row. */
    /* What the input must still be. The early place tells new input from old without reading far.
     */
    dv_place early, place;
    dv_tally tally;
    uint64_t passed_over; /* The part of tally.skipped that the reader passed over. */
    /* The reject files that hold the settled rejects of the last run that had any. */
    char *log_directory;
    cJSON *reject_sizes;
} dv_mark;

dv_mark dv_mark_new(size_t lane, size_t lanes, uint64_t shape);
dv_mark dv_mark_copy(const dv_mark *mark);
void dv_mark_clear(dv_mark *mark);

/* Orders two uint64_t. */
int dv_compare_records(const void *a, const void *b);
bool dv_mark_is_unsent(const dv_mark *mark, uint64_t record);

/* Whether one of the lane's records is still to be settled. */
static inline bool dv_mark_wants(const dv_mark *mark, uint64_t record)
{
    return record >= mark->records || (mark->unsent->len > 0 && dv_mark_is_unsent(mark, record));
}

uint64_t dv_mark_first_wanted(const dv_mark *mark);

cJSON *dv_mark_to_json(const dv_mark *mark);
/* The caller frees it. */
char *dv_mark_to_text(const dv_mark *mark);
bool dv_mark_from_json(const cJSON *json, dv_mark *mark, dv_error *err);
