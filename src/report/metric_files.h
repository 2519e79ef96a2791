/* monitoring.csv: one file a measure, in the layout of Dropwizard's CsvReporter. */
#pragma once

#include "core/error.h"
#include "report/measures.h"

typedef struct dv_metric_files dv_metric_files;

/* Borrows `directory`. */
dv_metric_files *dv_metric_files_new(const dv_settings *settings, const char *directory);
/* Adds a line to each file. */
bool dv_metric_files_add(dv_metric_files *files, const dv_measures *measures, dv_error *err);
/* Accepts NULL. */
void dv_metric_files_free(dv_metric_files *files);
