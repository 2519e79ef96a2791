/* The rows of one write, in the order that a lane takes them. A place is an index in that order. */
#pragma once

#include "store/cassandra/write/writer.h"

/* Places whose rows must not overtake each other: those of one partition, where we can tell. */
typedef struct dv_cql_span {
    size_t first, end;
    size_t alone_until; /* The rows before this place go one to a request. */
} dv_cql_span;

typedef struct dv_cql_window {
    const dv_cql_writer *writer;
    dv_write *write;
    dv_buffer order; /* Empty where the rows' own order will do. */
    size_t next;     /* The first place that no span has had. */
    bool disturbed;  /* Some row is to be sent again. */
} dv_cql_window;

void dv_cql_window_open(dv_cql_window *window, dv_write *write);
const dv_cell *dv_cql_window_cells(const dv_cql_window *window, size_t place);
/* There must be a place left. */
dv_cql_span dv_cql_window_take(dv_cql_window *window);
void dv_cql_window_mark(dv_cql_window *window, size_t place, dv_outcome outcome, const char *cause,
                        const char *detail);
/* A row that is sent again gets a new write time, so all later rows of its partition must too. */
void dv_cql_window_close(dv_cql_window *window);
