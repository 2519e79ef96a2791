/* The keys that sign S3 requests, from wherever the AWS tools keep them. */
#pragma once

#include "io/remote/http.h"

typedef struct dv_credentials {
    char *key_id; /* NULL where requests are anonymous. */
    char *secret;
    char *token;     /* May be NULL. */
    int64_t expires; /* Microseconds since 1970; 0 for never. */
} dv_credentials;

void dv_credentials_set(dv_credentials *credentials, const char *key_id, const char *secret,
                        const char *token);
void dv_credentials_clear(dv_credentials *credentials);
bool dv_credentials_are_stale(const dv_credentials *credentials);

/* Takes them from `profile` if that is not NULL; or else from the first of the environment, a web
 * identity token, the default profile and a container's endpoint. Finding none is no failure. */
bool dv_credentials_find(dv_credentials *credentials, const char *profile, const char *region,
                         dv_http *http, dv_error *err);
/* A copy of a value in the shared files, or NULL. A NULL profile is the default one. */
char *dv_profile_value(const char *profile, const char *key);
