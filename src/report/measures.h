/* A run's figures at one moment, under DSBulk's names and Dropwizard's kinds. */
#pragma once

#include "config/settings.h"
#include "core/ledger.h"

typedef enum dv_measure_kind {
    DV_COUNTER,
    DV_GAUGE,
    DV_METER,
    DV_TIMER, /* Rows are not timed one by one, so it has only its count and rates. */
} dv_measure_kind;

typedef struct dv_measure {
    const char *name; /* With dots between its parts. */
    const char *help;
    dv_measure_kind kind;
    uint64_t value;
    uint64_t carried; /* The part that earlier runs did, which is no part of any rate. */
} dv_measure;

enum {
    DV_MOST_MEASURES = 8
};

typedef struct dv_measures {
    dv_measure items[DV_MOST_MEASURES];
    size_t count;
} dv_measures;

typedef struct dv_measured {
    dv_ledger *ledger;
    bool reads; /* The database is read rather than written. */
    bool with_bytes;
    uint64_t most_memory;
} dv_measured;

dv_measured dv_measured_of(const dv_settings *settings, const char *command, dv_ledger *ledger);
/* Always the same measures in the same order. From any thread. */
dv_measures dv_measure_now(const dv_measured *run);
