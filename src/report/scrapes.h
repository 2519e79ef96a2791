/* A thread that answers Prometheus's requests, one at a time and whatever their path. */
#pragma once

#include "core/error.h"
#include "core/notes.h"
#include "report/measures.h"

typedef struct dv_scrapes dv_scrapes;

/* Borrows `run` and `labels`. */
dv_scrapes *dv_scrapes_start(const dv_settings *settings, const dv_measured *run,
                             const char *labels, dv_notes *notes, dv_error *err);
/* Accepts NULL. */
void dv_scrapes_stop(dv_scrapes *scrapes);
