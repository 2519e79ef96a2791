/* PostgreSQL's types as davit's, and davit's as PostgreSQL's. */
#pragma once

#include "store/postgres/connection.h"

/* The binary form of a value, which is a type's `code`. */
typedef enum dv_pg_wire {
    DV_PG_OTHER, /* Unknown here: the value travels in its text form. */
    DV_PG_BOOL,
    DV_PG_INT2,
    DV_PG_INT4,
    DV_PG_INT8,
    DV_PG_FLOAT4,
    DV_PG_FLOAT8,
    DV_PG_NUMERIC,
    DV_PG_TEXT,
    DV_PG_JSONB,
    DV_PG_BYTEA,
    DV_PG_UUID,
    DV_PG_DATE,
    DV_PG_TIME,
    DV_PG_TIMESTAMP,
    DV_PG_ARRAY,
} dv_pg_wire;

/* The server cuts a longer name that comes as text, and says nothing. */
#define DV_PG_NAME_BYTES 63
#define DV_PG_TEXT_OID 25
#define DV_PG_TEXT_ARRAY_OID 1009
/* From 1970 to 2000, where PostgreSQL counts from. */
#define DV_PG_EPOCH_DAYS 10957
#define DV_PG_EPOCH_SECONDS INT64_C(946684800)

/* A domain is described as the type beneath it; the server checks it on assignment. */
typedef struct dv_pg_type {
    dv_type base;
    Oid oid, array_oid;
    Oid item_oid;     /* Of an array, where it may be a domain's. */
    const char *cast; /* The name with no length, so that a cast to it cuts nothing. */
    bool binary;      /* Can be written in binary. */
    bool exact;       /* Values are equal only if their cells are. */
    bool has_names;   /* It is `name`, or an array of them. */
} dv_pg_type;

static inline const dv_pg_type *dv_pg_type_of(const dv_type *type)
{
    return (const dv_pg_type *)type;
}

/* Lives as long as the store. `dimensions` is what an array was declared with. */
const dv_type *dv_pg_find_type(dv_pg *store, Oid oid, int modifier, int dimensions, dv_error *err);
/* Fails unless the SELECT's results still have these types, since binary values do not show theirs.
 * In a transaction, it also locks the tables against any later change. */
bool dv_pg_check_types(PGconn *db, const char *select, const dv_type *const *types, dv_error *err);
/* Appends the name of a type that holds every value of this one, which may be any store's. */
void dv_pg_add_declaration(GString *sql, const dv_type *type);
