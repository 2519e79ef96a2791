/* The file in a load's log directory that says where each rejected record is kept. It is cut back
 * with the reject files, so the indexes of a job's runs list each reject once. */
#pragma once

#include <stdint.h>

#include "core/error.h"

#define DV_REJECT_INDEX "rejects.index"

/* As it is on disk. Texts end with NUL. */
typedef struct dv_indexed {
    uint64_t number;       /* In the whole input, from 0. */
    char file[32];         /* Empty where records are not kept. */
    uint64_t opening_size; /* The file's byte order mark and header. */
    uint64_t offset, size; /* Of the record, with its line ending. */
    char separator[16], tail[16];
    uint8_t separator_size, tail_size, spare[6];
} dv_indexed;

typedef bool (*dv_indexed_fn)(const dv_indexed *entry, const char *directory, void *data,
                              dv_error *err);

/* In order. `directories` ends with NULL; one with no index is passed over. */
bool dv_each_indexed(const char *const *directories, dv_indexed_fn use, void *data, dv_error *err);
