/* What a database provides. Every call blocks; the executor gives each lane and cursor a thread.
 * A store never retries a write, counts rows or logs: it says what happened. */
#pragma once

#include "config/settings.h"
#include "core/batch.h"
#include "core/names.h"
#include "core/notes.h"
#include "core/plan.h"

typedef struct dv_store_driver dv_store_driver;

/* Each store's own structure starts with this. */
typedef struct dv_store {
    const dv_store_driver *driver;
    const char *name; /* The database: absolute, with no secret, the same in every run. */
} dv_store;

/* Each store defines these for itself, and casts. */
typedef struct dv_writer dv_writer;
typedef struct dv_lane dv_lane;
typedef struct dv_scan dv_scan;
typedef struct dv_cursor dv_cursor;

typedef enum dv_access {
    DV_ACCESS_READ,  /* Changes and creates nothing. */
    DV_ACCESS_CHECK, /* As READ, for a dry run: a database that a load would make is empty. */
    DV_ACCESS_WRITE,
} dv_access;

typedef enum dv_row_order {
    DV_SOURCE_ORDER,
    DV_KEY_ORDER,  /* Stably sorted by key: numbers by value, bytes as by memcmp. */
    DV_KEY_GROUPS, /* Rows with one key are together in source order, but for hash collisions. */
} dv_row_order;

/* How a plan can be written. */
typedef struct dv_write_traits {
    size_t lanes;
    /* Slots. Rows that are equal in these share a lane; with none, any lane will do. */
    const size_t *key;
    size_t key_count;
    /* Where set, in place of `key`: hashes a row's key, or returns false for a row that has none.
     * Only such rows add copies. Saved progress depends on the hash. */
    bool (*hash_key)(const dv_writer *writer, const dv_cell *cells, uint64_t *hash);
    const dv_writer *writer; /* For that call. */
    dv_row_order order;
    bool transactional;  /* Nothing that `write` does lasts until `commit`. */
    bool keeps_progress; /* `commit` saves the mark with the rows. */
    bool gives_receipts; /* Failing that: the store can tell whether a commit happened. */
    bool repeatable;     /* Writing rows again, in order, leaves the same table. */
    bool knows_own_rows; /* Failing that: it can tell the rows that the same load wrote before. */
    bool adds_copies;    /* Loading the same input again would add to what is there. */
    size_t memory;       /* What it takes of the budget that it was offered. */
    size_t window_rows;  /* The most that are worth one transaction; 0: no limit. */
    size_t rows_per_second; /* The limit where executor.maxPerSecond is not given; 0: none. */
    unsigned max_retries;
    const struct dv_bulk *bulk; /* Where set, rows go into files (store/bulk.h), not to lanes. */
} dv_write_traits;

/* Whether rows that may have been written can be sent again. */
static inline bool dv_can_resend(const dv_write_traits *traits)
{
    return traits->repeatable || traits->knows_own_rows;
}

typedef enum dv_outcome {
    DV_ROW_DONE,
    DV_ROW_SKIPPED, /* The mode passed over it, as `ignore` does a key that exists. */
    DV_ROW_REFUSED,
    DV_ROW_NOT_APPLIED, /* Its condition did not hold. */
    DV_ROW_RETRY,       /* Surely not applied. So must be all later rows with its key. */
    DV_ROW_UNKNOWN,     /* As DV_ROW_RETRY where dv_can_resend; else in doubt. */
} dv_outcome;

typedef struct dv_effect {
    bool updated;            /* The row existed. */
    const char *transaction; /* May be NULL. */
} dv_effect;

typedef struct dv_row {
    const dv_cell *cells;
    union {
        const dv_problem *problem;
        const dv_effect *effect; /* Of a row that is done; NULL unless the plan asks. */
    };
    uint32_t number; /* Of its record, from the write's `first`. */
    dv_outcome outcome;
} dv_row;

/* Rows arrive as DV_ROW_DONE; a store marks the others. */
typedef struct dv_write {
    dv_row *rows;
    size_t count;
    dv_arena *arena;
    /* The same in every run that resumes a load: when it began, in seconds, then 32 random bits. */
    uint64_t load_id;
    uint64_t first;
    uint64_t sent_before; /* Records below this number may have been written already. */
} dv_write;

/* Copies `cause`, which has no record contents, and `detail`, which may or may be NULL. */
void dv_write_mark(dv_write *write, size_t row, dv_outcome outcome, const char *cause,
                   const char *detail);

typedef struct dv_scan_traits {
    const dv_type *const *types; /* Of each term of the selection. */
    /* Texts that `seek` understands, in this run or a later one, NULL-ended. Together they hold
     * each row once. */
    const char *const *ranges;
    size_t cursors; /* How many are worth using at once. */
    bool ordered;   /* Ranges are small, and users expect their rows in this order. */
    bool resumable; /* `rest` works. */
    /* Optional: why the ranges that an earlier run saved, of which this is the last, may now mean
     * other rows; or NULL. It is given `scan`, before any cursor is opened. */
    const char *(*why_outdated)(dv_scan *scan, const char *saved);
    dv_scan *scan;
} dv_scan_traits;

/* The ends of a copy, in two stores with one title that may be two ways into one database. */
typedef struct dv_ends {
    dv_store *source_store, *target_store;
    const dv_read_plan *source;
    const dv_table *target; /* Not a query. In a dry run it may not exist. */
} dv_ends;

struct dv_store_driver {
    const char *title;
    const char *const *schemes;        /* Of store.url, NULL-ended. */
    const dv_section *const *sections; /* NULL-ended; may be NULL. */
    const dv_store_driver *bulkload;   /* Stands in for store.writeMode = bulkload; may be NULL. */
    dv_write_mode default_mode;
    bool creates_tables;  /* The meaning of schema.create = auto. */
    bool null_to_unset;   /* The default of schema.nullToUnset. */
    bool has_buckets;     /* `extend` makes the bucket that is wanted, with no columns given. */
    bool has_loose_types; /* A column may hold values of any type. */
    bool has_write_times; /* See dv_timing. */
    bool reads_parts;     /* `open_scan` and `count` honour all of a plan's part, or fail. */
    bool reads_shards;    /* They honour its shard, or fail. */
    bool sorts;           /* It can order a whole table by any column, and find nulls. */

    /* `url` is NULL where only driver settings name the database. */
    dv_store *(*open)(const char *url, const dv_settings *settings, dv_access access,
                      dv_notes *notes, dv_error *err);
    void (*close)(dv_store *store);

    /* Tables live as long as the store. One that does not exist succeeds with *table NULL, and
     * `err` set to say so and to name the nearest. `keyspace` may be NULL. */
    bool (*describe)(dv_store *store, const char *keyspace, const char *name,
                     const dv_table **table, dv_error *err);
    /* Appends the names of the keyspace's tables, without views or the database's own, to `names`.
     * For each foreign key among them, appends the referring table's name and then the other's to
     * `references`. The caller frees each text. `keyspace` may be NULL, and so may this call. */
    bool (*list_tables)(dv_store *store, const char *keyspace, GPtrArray *names,
                        GPtrArray *references, dv_error *err);
    /* Describes a user's query: its parameters if `writing`, else its results. */
    const dv_table *(*describe_query)(dv_store *store, const char *keyspace, const char *query,
                                      bool writing, dv_error *err);
    /* Creates the table, or adds the columns that it lacks, with types that hold the given ones.
     * Returns the table as it then is; under DV_ACCESS_CHECK, as it would be. */
    const dv_table *(*extend)(dv_store *store, const dv_table *wanted, dv_error *err);
    /* Set only where tables have no schema. With `lists_every_field`, adds the fields that the
     * documents use. Then appends to `types`, for each name, the narrowest that holds its values.
     */
    bool (*list_fields)(dv_store *store, const dv_table *table, dv_names *names, GPtrArray *types,
                        dv_error *err);
    bool (*is_empty)(dv_store *store, const dv_table *table, bool *empty, dv_error *err);
    bool (*truncate)(dv_store *store, const dv_table *table, dv_error *err);
    /* Set where foreign keys keep `truncate` from a table even when those that refer to it are
     * empty. A table comes before those that it refers to. */
    bool (*truncate_together)(dv_store *store, const dv_table *const *tables, size_t count,
                              dv_error *err);
    /* Sets *found if the source is the target; or, with `indirectly`, if it reads any rows that
     * emptying the target would remove. A store that can be written has this or `beneath`. */
    bool (*overlap)(const dv_ends *ends, bool indirectly, bool *found, dv_error *err);
    /* Set where reading one store of this driver can keep another from writing: fails if it would.
     */
    bool (*check_locks)(dv_store *source, dv_store *target, dv_error *err);
    /* Set where tables are kept in another store: gives that store, and the table there. */
    const dv_table *(*beneath)(const dv_table *table, dv_store **store);
    /* Runs a user's statements. */
    bool (*execute)(dv_store *store, const char *statements, dv_error *err);

    /* Checks the plan, and sets the slot types that it lacks. Writes nothing. `job` names the
     * saved progress, and is NULL where none is wanted. `memory` is the job's whole budget. */
    dv_writer *(*open_writer)(dv_store *store, dv_write_plan *plan, const char *job, size_t memory,
                              dv_write_traits *traits, dv_error *err);
    void (*close_writer)(dv_writer *writer);
    /* With keeps_progress: appends each lane's last mark to `marks`, as text to be freed. */
    bool (*read_progress)(dv_writer *writer, GPtrArray *marks, dv_error *err);
    /* With keeps_progress: removes the job's marks, and their table with the last of them. */
    bool (*drop_progress)(dv_writer *writer, dv_error *err);

    /* With gives_receipts: whether that transaction committed. It waits for one that is still
     * open, and fails with DV_UNKNOWN where the store no longer knows. One thread at a time. */
    bool (*was_committed)(dv_writer *writer, const char *receipt, bool *committed, dv_error *err);

    dv_lane *(*open_lane)(dv_writer *writer, size_t index, dv_error *err);
    /* Applies rows in order, in the open transaction or a new one. Succeeds with an outcome in
     * each row, having found the bad ones itself. Or fails, and the transaction is lost. A store
     * that is not transactional fails only when the run must end, and has then marked the rows
     * that are not done. */
    bool (*write)(dv_lane *lane, dv_write *write, dv_error *err);
    /* Begins a transaction by deleting the rows that the plan replaces. NULL if it cannot. */
    bool (*clear)(dv_lane *lane, dv_error *err);
    /* With gives_receipts: text that names the open transaction, or a new one, to be freed. */
    char *(*receipt)(dv_lane *lane, dv_error *err);
    /* Transactional stores only. `mark` is NULL without keeps_progress. After DV_UNKNOWN, the
     * executor asks `read_progress` or `was_committed`, having rolled the lane back. Fails if
     * another run has moved this lane's mark. */
    bool (*commit)(dv_lane *lane, const char *mark, dv_error *err);
    void (*rollback)(dv_lane *lane);
    void (*close_lane)(dv_lane *lane);

    dv_scan *(*open_scan)(dv_store *store, const dv_read_plan *plan, size_t threads,
                          dv_scan_traits *traits, dv_error *err);
    void (*close_scan)(dv_scan *scan);
    dv_cursor *(*open_cursor)(dv_scan *scan, dv_error *err);
    bool (*seek)(dv_cursor *cursor, const char *range, dv_error *err);
    /* Fills a reset batch with the range's next rows; with none at its end. The cells borrow only
     * from the batch. A range that cannot be read fails with DV_TRANSIENT, and is named. */
    bool (*fetch)(dv_cursor *cursor, dv_batch *batch, dv_error *err);
    /* The range that is left after this row of the batch last fetched. The caller frees it. */
    char *(*rest)(dv_cursor *cursor, const dv_batch *batch, size_t row);
    void (*close_cursor)(dv_cursor *cursor);
    /* Fills a reset batch with the rows that have these primary keys, which lie end to end, as of
     * the last conditional write. NULL where a scan with a condition does as well. */
    bool (*look_up)(dv_store *store, const dv_read_plan *plan, const dv_cell *keys, size_t count,
                    dv_batch *found, dv_error *err);

    /* Sets the total, and appends the lines that `count` prints. The selection is empty. */
    bool (*count)(dv_store *store, const dv_read_plan *plan, uint64_t *total, GString *lines,
                  dv_error *err);
};

/* For a store that finds a column to have lost the type that it had when it was described. */
bool dv_fail_retyped(const dv_type *old, dv_error *err);
