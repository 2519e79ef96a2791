/* The only place that counts. Any thread may use it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include <pthread.h>

typedef struct dv_tally {
    uint64_t read, written, rejected, skipped, in_doubt;
    uint64_t bytes;
    uint64_t unset; /* Nulls that left the old value standing. */
    uint64_t files_passed_over;
    /* Of the documents written to a bucket: those that repeated a key, and those given one. */
    uint64_t overwritten, minted;
    uint64_t nulled; /* Records that connector.csv.mode = PERMISSIVE let on with a fault. */
} dv_tally;

/* What a thread can be held up by. */
typedef enum dv_wait {
    DV_WAIT_THROTTLE,
    DV_WAIT_DATABASE,
    DV_WAIT_SOURCE,
    DV_WAIT_OUTPUT,
    DV_WAIT_COUNT,
} dv_wait;

typedef struct dv_ledger {
    pthread_mutex_t lock;
    dv_tally settled;
    dv_tally carried;        /* The part of `settled` that earlier runs did. */
    _Atomic double done;     /* The share of the work that is done; negative where unknown. */
    _Atomic int64_t pending; /* Rows handled but not yet settled, for the progress line only. */
    atomic_int waiting[DV_WAIT_COUNT]; /* Threads; each counts itself in and out. */
} dv_ledger;

#define DV_LEDGER_INIT                                \
    {                                                 \
        .lock = PTHREAD_MUTEX_INITIALIZER, .done = -1 \
    }

void dv_tally_add(dv_tally *sum, const dv_tally *part);
/* Whether every record that was read is accounted for. */
bool dv_tally_balances(const dv_tally *tally);

void dv_ledger_settle(dv_ledger *ledger, const dv_tally *part);
/* Settles what the run that this one continues had done. */
void dv_ledger_carry(dv_ledger *ledger, const dv_tally *earlier);
dv_tally dv_ledger_totals(dv_ledger *ledger);
dv_tally dv_ledger_carried(dv_ledger *ledger);
/* What has been settled since the totals were `start`. */
dv_tally dv_ledger_since(dv_ledger *ledger, const dv_tally *start);
