/* Decides how a plan is written. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "store/mysql/catalog.h"

typedef enum dv_mysql_method {
    DV_MYSQL_STREAM, /* LOAD DATA LOCAL */
    DV_MYSQL_LIST,   /* One INSERT with many rows. */
    DV_MYSQL_JOIN,   /* One UPDATE or DELETE, joined to a temporary table of the rows. */
    DV_MYSQL_SINGLY, /* A statement for each row, many to a round trip. */
} dv_mysql_method;

/* A column that is written or matched. */
typedef struct dv_mysql_target {
    const char *name; /* Quoted. */
    const dv_column *column;
    const dv_term *value;
    const char *constant; /* The text of a value that needs no cell, or NULL. */
    bool is_key, auto_increment;
    bool refuses_null, checked; /* Before a row is sent. */
} dv_mysql_target;

/* Lanes change nothing here but what is atomic, and `turn`. */
typedef struct dv_mysql_writer {
    dv_mysql *store;
    const dv_write_plan *plan;
    const dv_mysql_table *table;
    const char *name;         /* Quoted. */
    dv_mysql_target *targets; /* Ends with one that has no name. */
    dv_mysql_method method;
    bool tries_bulk; /* Before that method. */
    bool guards_key; /* A row may collide on a unique index that is not the key. */
    bool needs_utc;
    bool gives_ids;  /* To an AUTO_INCREMENT column, where 0 must then stay 0. */
    size_t key_slot; /* Of a key that is one integer. */

    const char *job;      /* NULL where no progress is kept in the database. */
    const char *progress; /* The table of marks, quoted. */
    bool owns_progress;   /* It may be made and dropped. */
    GPtrArray *marks;     /* Each lane's, as they were before any lane opened. */
    atomic_bool started;

    /* Once lanes have deadlocked, a transaction holds `turn`. */
    atomic_bool takes_turns;
    pthread_mutex_t turn;
} dv_mysql_writer;

dv_writer *dv_mysql_open_writer(dv_store *base, dv_write_plan *plan, const char *job, size_t memory,
                                dv_write_traits *traits, dv_error *err);
void dv_mysql_close_writer(dv_writer *base);
