/* What counting finds, and how it is printed. */
#pragma once

#include "store/cassandra/read/scan.h"

typedef struct dv_cql_partition {
    uint64_t rows;
    GBytes *key; /* The [bytes] of each of its columns. */
} dv_cql_partition;

typedef struct dv_cql_census {
    const dv_cql_scan *scan;
    uint64_t total;
    uint64_t *of_range; /* Rows in each range of the ring. */
    GArray *largest;    /* Of dv_cql_partition, largest first. */
} dv_cql_census;

/* Appends the sections that stats.modes asks for. */
bool dv_cql_print_census(const dv_cql_census *census, GString *lines, dv_error *err);
bool dv_cql_counts_by(const dv_settings *settings, const char *mode);
