/* webhdfs:, swebhdfs: and hdfs: URLs, through the name node's REST interface. */
#pragma once

#include "io/remote/remote.h"

typedef struct dv_hdfs {
    dv_remote remote;
    char *origin;
    char *root;     /* The URL that paths are added to. */
    char *identity; /* The parameter that says who is asking. */
} dv_hdfs;

/* `operation` may have escaped parameters after it. A redirect is not followed. */
dv_exchange *dv_hdfs_call(const dv_hdfs *h, const char *method, const char *path,
                          const char *operation, dv_error *err);

extern const dv_writing dv_hdfs_writing;
