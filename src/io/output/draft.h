/* One named file, here or on a server, which cannot be seen until it is published. */
#pragma once

#include "io/output/remote_file.h"
#include "io/output/sink.h"

typedef struct dv_draft dv_draft;

struct dv_draft {
    /* It is freed before the draft is closed. */
    dv_sink *(*sink)(dv_draft *draft, dv_error *err);
    bool (*publish)(dv_draft *draft, dv_error *err);
    /* Removes it unless it was published. */
    void (*close)(dv_draft *draft);
};

dv_draft *dv_local_draft_open(const char *path, bool replace, dv_error *err);
dv_draft *dv_remote_draft_open(dv_destination *destination, bool replace, dv_notes *notes,
                               dv_error *err);
