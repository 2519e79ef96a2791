/* An S3 bucket: where it is, and how requests to it are signed. */
#pragma once

#include "io/remote/credentials.h"
#include "io/remote/remote.h"

typedef struct dv_bucket {
    dv_remote remote;
    char *origin, *name, *region;
    char *profile;  /* May be NULL. */
    char *endpoint; /* NULL for the provider's own. */
    bool is_oss, by_path;
    dv_credentials credentials;
    bool has_looked; /* For credentials. */
} dv_bucket;

/* Fills all but `remote`. The bucket must be cleared even when this fails. */
bool dv_bucket_init(dv_bucket *bucket, const dv_address *address, const dv_settings *settings,
                    dv_error *err);
void dv_bucket_clear(dv_bucket *bucket);

/* What a request is for. */
typedef struct dv_s3_target {
    const char *path;
    const char *query; /* As dv_signing has it, or NULL. */
    const char *copy_source, *copy_range;
} dv_s3_target;

/* Sets the URL and the headers of a request. */
bool dv_bucket_address(dv_bucket *bucket, dv_s3_target target, dv_request *request, dv_error *err);
/* Addresses and sends a request, again if the bucket turns out to be in another region. */
dv_exchange *dv_bucket_call(dv_bucket *bucket, dv_s3_target target, dv_request request,
                            dv_error *err);
bool dv_bucket_refusal(const dv_exchange *exchange, dv_error *err);

extern const dv_writing dv_s3_writing;
