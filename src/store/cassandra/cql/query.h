/* A user's query. The server judges it; we look into it only for what the server does not tell:
 * its table, whether it can be repeated or split, and where a write time fits in. */
#pragma once

#include "store/cassandra/cluster/schema.h"
#include "store/cassandra/cql/text.h"

/* The variable that we add for each row's write time. */
#define DV_CQL_CLOCK_VARIABLE "davit_write_time"

/* What a write does, beyond setting values. */
typedef struct dv_cql_effects {
    bool conditional;
    bool counts;     /* It changes counters. */
    bool edits_list; /* Its result depends on what a list holds already. */
    bool new_keys;   /* Its key comes from a function such as now(). */
    bool sets_list;  /* Twice with one write time would double the list. */
    bool own_times;  /* The user gives write times. */
} dv_cql_effects;

typedef struct dv_cql_reading {
    const dv_cql_statement *statement;
    /* The same rows, as narrow as they can be for counting them. */
    const char *counting_text;
    bool has_bounds;  /* It takes a range's two tokens. */
    bool upper_first; /* In that order. */
    bool splits;      /* Reading range by range gives the whole result. */
} dv_cql_reading;

typedef struct dv_cql_query {
    dv_table table;             /* Its `native` points here. */
    const dv_cql_table *target; /* The first table that it names. */
    /* Writing. */
    const dv_cql_statement *statement;
    dv_cql_effects effects;
    bool is_batch;
    /* Reading. */
    dv_cql_reading select;
} dv_cql_query;

/* The store's. */
const dv_table *dv_cql_describe_query(dv_store *store, const char *keyspace, const char *query,
                                      bool writing, dv_error *err);

/* What follows is shared by the files that look into writes and reads. */

typedef struct dv_cql_draft {
    dv_cql_session *session;
    dv_cql_query *query;
    const char *keyspace;             /* For tables that name none. May be NULL. */
    const dv_cql_lexeme *first, *end; /* Without a closing `;`. */
    const char **before;              /* Text to put in before each lexeme, and before `end`. */
} dv_cql_draft;

static inline void dv_cql_insert(dv_cql_draft *draft, const dv_cql_lexeme *at, const char *text)
{
    draft->before[at - draft->first] = text;
}

/* The text from one lexeme to the end, with what has been put in. */
const char *dv_cql_draft_text(const dv_cql_draft *draft, const dv_cql_lexeme *from);
/* Prepares that text from the start. The error names the setting. */
const dv_cql_statement *dv_cql_prepare_draft(const dv_cql_draft *draft, dv_error *err);
/* Describes the table named at *at, gives it a keyspace if it has none, and moves past it. */
const dv_cql_table *dv_cql_draft_table(dv_cql_draft *draft, const dv_cql_lexeme **at,
                                       dv_error *err);

bool dv_cql_study_write(dv_cql_draft *draft, dv_error *err);
bool dv_cql_study_select(dv_cql_draft *draft, dv_error *err);
