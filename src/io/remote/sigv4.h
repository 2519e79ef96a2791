/* AWS Signature Version 4 for S3. libcurl's own signs some keys and queries wrongly. */
#pragma once

#include "io/remote/credentials.h"

typedef struct dv_signing {
    const dv_credentials *credentials;
    const char *region;
    const char *host;
    /* Escaped as they are sent, with the query's parameters in order and each with its =. */
    const char *path, *query;
    const char *copy_source, *copy_range; /* May be NULL. */
    int64_t seconds;                      /* Since 1970. */
} dv_signing;

/* Adds the headers that sign a request. Its body is left unsigned. */
void dv_sigv4_sign(const dv_signing *signing, dv_request *request);
/* Adds only the headers that an anonymous request needs. */
void dv_sigv4_leave_unsigned(const dv_signing *signing, dv_request *request);
