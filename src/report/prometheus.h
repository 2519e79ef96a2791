/* A run's measures in Prometheus's text format, and their push to a Pushgateway. */
#pragma once

#include <glib.h>

#include "core/error.h"
#include "report/measures.h"

/* What goes between the braces of every sample. The caller frees it. */
char *dv_prometheus_labels(const dv_settings *settings, const char *run_name, dv_error *err);
GString *dv_prometheus_text(const dv_measures *measures, const char *labels);
/* Adds the samples that say how the run ended. */
void dv_prometheus_add_outcome(GString *text, const char *labels, bool clean, double seconds);

bool dv_prometheus_push(const dv_settings *settings, const char *run_name, const GString *text,
                        dv_error *err);
