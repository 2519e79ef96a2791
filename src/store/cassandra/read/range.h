/* What is left to read of a token range, and its text in saved progress. */
#pragma once

#include "store/cassandra/read/scan.h"

/* The tokens after `start`, up to and with `end`. */
typedef struct dv_cql_range {
    dv_cql_token start, end;
    /* Where not empty, the [bytes] of a row's primary key. The range is then only the rows after
     * that one, whose token is start + 1. */
    dv_buffer after;
} dv_cql_range;

/* The caller frees it. */
char *dv_cql_range_text(const dv_cql_range *range);
bool dv_cql_parse_range(dv_cql_range *range, const dv_cql_scan *scan, const char *text);

/* Both take the values of a row of a scan that has a key. */
void dv_cql_range_pass(dv_cql_range *range, const dv_cql_scan *scan, dv_wire row);
bool dv_cql_range_has_passed(const dv_cql_range *range, const dv_cql_scan *scan, dv_wire row);
