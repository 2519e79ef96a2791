/* What the start of a file shows of its delimiter, its escape and its header. */
#pragma once

#include "connector/connector.h"
#include "connector/csv/scan.h"

/* Fixed, so that the result does not depend on how a file is read. */
#define DV_CSV_SAMPLE_BYTES ((size_t)64 * 1024)

typedef struct dv_csv_sample {
    dv_slice bytes;
    bool whole; /* Nothing follows them. */
    const char *const *expected;
} dv_csv_sample;

typedef struct dv_csv_finding {
    size_t title_size;    /* Bytes above the row that the expected names show to be the header. */
    size_t likely_header; /* Where not 0, the first row is no header, and this offset looks it. */
    bool ambiguous;       /* Another delimiter would fit as well. */
} dv_csv_finding;

/* Settles what is automatic in the dialect. Of delimiters that fit as well, the one that it has
 * is kept. */
dv_csv_finding dv_csv_sniff(dv_csv_dialect *dialect, const dv_csv_sample *sample);
