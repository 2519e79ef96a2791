/* What an unload leaves behind: a stream, one file, or a directory that a later run can complete.
 * It settles the rows of files, once nothing can take them back. Any thread may use it. */
#pragma once

#include "executor/context.h"
#include "io/output/manifest.h"
#include "io/output/options.h"
#include "io/output/sink.h"
#include "store/store.h"

typedef struct dv_finished_file {
    dv_manifest_file entry; /* Its path is only the folder: empty, or with a last slash. */
    uint64_t number;
} dv_finished_file;

/* Finished files that together hold exactly the rows by which some ranges have advanced. */
typedef struct dv_delivery {
    GArray *files;     /* Of dv_finished_file. */
    GHashTable *rests; /* From a range's index to what is left of it; NULL for nothing. */
    uint64_t rejected, skipped;
} dv_delivery;

typedef enum dv_ending {
    DV_ENDED_EARLY,
    DV_ENDED_WITH_GAPS, /* Some ranges could not be read, and that was allowed. */
    DV_ENDED_WHOLE,
} dv_ending;

typedef struct dv_export dv_export;

/* Each kind's own structure starts with this. */
struct dv_export {
    const char *const *ranges; /* What this run has to read. */
    bool resumable;            /* What is delivered before an early end is kept. */
    bool has_files;            /* From an earlier run. */

    dv_sink *(*create)(dv_export *export, uint64_t *number, dv_error *err);
    /* Borrows the delivery. With NULL, only saves what is overdue. */
    bool (*accept)(dv_export *export, const dv_delivery *delivery, dv_error *err);
    bool (*end)(dv_export *export, dv_ending ending, dv_error *err);
    void (*free)(dv_export *export);
};

/* For a stream or a named file. It writes a file again that a run with the same `identity`, which
 * may be NULL, named without living to say so. */
dv_export *dv_single_export(const dv_context *context, const dv_output *output,
                            const dv_scan_traits *traits, const char *identity, dv_error *err);
/* Goes on from an unfinished export with the same `identity`. */
dv_export *dv_directory_export(const dv_context *context, const dv_output *output,
                               const char *format, const dv_scan_traits *traits,
                               const char *identity, dv_error *err);

/* Saved as "step" by an export that is about to show as finished. */
static inline const char *dv_export_step(const dv_context *context)
{
    return context->step_id ? context->step_id : "";
}

/* executor.submission, or NULL. Its tries keep what shows that one of them finished the export. */
static inline const char *dv_export_submission(const dv_context *context)
{
    const char *submission = dv_setting_text(context->settings, "executor.submission");
    return submission && *submission ? submission : NULL;
}

/* Moves rows from the ledger's pending ones to its written ones. */
static inline void dv_settle_written(dv_ledger *ledger, uint64_t rows, uint64_t bytes)
{
    ledger->pending -= (int64_t)rows;
    dv_ledger_settle(ledger, &(dv_tally){.read = rows, .written = rows, .bytes = bytes});
}
