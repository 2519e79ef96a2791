/* A checked plan, and how its rows are to be sent. */
#pragma once

#include <pthread.h>

#include "store/postgres/catalog.h"

/* Fastest first. */
typedef enum dv_pg_method {
    DV_PG_BY_COPY,
    DV_PG_BY_ARRAYS, /* One statement for many rows, whose parameters are whole columns. */
    DV_PG_BY_ROW,    /* One statement for each, in a pipeline. */
} dv_pg_method;

/* One whose column the input fills. */
typedef struct dv_pg_sequence {
    const char *name;
    size_t slot;
    int64_t min, max;
    bool descends;
} dv_pg_sequence;

typedef struct dv_pg_writer {
    dv_pg *store;
    const dv_write_plan *plan;
    const dv_pg_table *table;
    dv_pg_method method;
    /* Only rows that are equal in `key` can affect each other, so others may change places. */
    bool reorders;
    GArray *key;       /* size_t: slots */
    GArray *matched;   /* size_t: the slots that one statement must not repeat a value of */
    GArray *sequences; /* dv_pg_sequence */
    char *job;

    pthread_mutex_t lock; /* For the store's connection and `marks`, once lanes run. */
    GHashTable *marks;    /* As last read, by lane. */
} dv_pg_writer;

dv_writer *dv_pg_open_writer(dv_store *base, dv_write_plan *plan, const char *job, size_t memory,
                             dv_write_traits *traits, dv_error *err);
void dv_pg_close_writer(dv_writer *base);

/* The plan's statement for a row of parameters, or for `source`. The caller frees it. */
char *dv_pg_statement(const dv_pg_writer *writer, const bool *unset, const char *source);
/* The slot that a query's parameter, or else the statement's, takes. */
size_t dv_pg_parameter_slot(const dv_pg_writer *writer, size_t parameter);
