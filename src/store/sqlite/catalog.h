/* Tables as the schema has them. */
#pragma once

#include "store/sqlite/connection.h"

/* The `native` part of a table. All false for a query. */
typedef struct dv_sqlite_table {
    bool ordinary; /* Neither a view nor a virtual table. */
    bool view;
    bool strict;
    bool imagined; /* As a dry run would have made it. */
    bool has_indexes;
    bool has_triggers;
    bool has_conflict_clauses;
    bool refers; /* By a foreign key. */
    bool refers_to_itself;
    bool referred_to;
    bool deletes_spread;        /* To the rows of another table that refer to it. */
    bool deletes_spread_within; /* To other rows of its own. */
    bool schema_has_triggers;
    bool schema_rolls_back; /* A trigger can end the whole transaction. */
    bool schema_defers_keys;
    bool key_is_rowid;
    const char *rowid;    /* A name for the rowid that no column hides, or NULL. */
    size_t unique_count;  /* Unique indexes, and the rowid where it is the key. */
    const size_t *unique; /* The columns of one of them that covers all rows, or NULL. */
    size_t unique_width;
    bool unique_is_binary; /* Its values are equal only where their bytes are. */
} dv_sqlite_table;

bool dv_sqlite_describe(dv_store *base, const char *keyspace, const char *name,
                        const dv_table **table, dv_error *err);

/* These texts live as long as the store. */
const char *dv_sqlite_keep(dv_sqlite *store, const char *text);
/* The table's name in the file. `keyspace` may be NULL. */
const char *dv_sqlite_full_name(dv_sqlite *store, const char *keyspace, const char *name);
/* The type of its documents' column, such as JSON TEXT FIFO BUCKET, is what makes a bucket. */
const char *dv_sqlite_bucket_declaration(dv_sqlite *store, dv_bucket bucket);

/* SQLite's names match in any ASCII case. */
bool dv_sqlite_has_column(const dv_table *table, const char *name);
