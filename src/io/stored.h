/* A located file's bytes as they are stored, counted and checked against its manifest. */
#pragma once

#include "io/file_list.h"

/* Adds what it reads to *count. A pipe is kept in *spool_directory while that is not NULL. */
dv_stream *dv_stored_open(dv_file *file, _Atomic int64_t *count, char *const *spool_directory,
                          dv_error *err);
/* Reads a whole file, which is not a pipe. */
bool dv_stored_checksum(const dv_file *file, dv_checksum *checksum, dv_error *err);
/* Checks the files of this machine that a manifest lists, before any row is written. Others are
 * checked as they are read, so as to be fetched only once. */
bool dv_stored_verify(dv_file_list *located, dv_error *err);
