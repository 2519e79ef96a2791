/* Reads configuration files in the syntax that their names give, and follows their includes. */
#pragma once

#include "config/hocon.h"

typedef struct dv_files {
    dv_includer includer;
    dv_pool *pool;
    /* Where classpath() looks, in order. Ends with NULL. */
    const char *const *directories;
    /* Appends what a URL holds. NULL where url() is not allowed. */
    bool (*fetch)(const char *url, GString *content, dv_error *err);
    GPtrArray *absent; /* Takes a message for each include that found nothing. */

    GPtrArray *open; /* The files being read, outermost first. */
    size_t bytes;
} dv_files;

dv_value *dv_read_job_file(dv_files *files, const char *path, int layer, dv_error *err);
/* The text is copied. */
dv_value *dv_read_job_text(dv_files *files, const char *name, const char *text, int layer,
                           dv_error *err);
/* Its path in the first directory that has it, or NULL. */
const char *dv_find_conf_file(dv_files *files, const char *name);
/* Also reads pipes, and stops just past DV_MAX_CONFIG_BYTES. */
bool dv_read_small_file(const char *path, GString *content, dv_error *err);
