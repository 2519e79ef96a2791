/* The name of a run and of its log directory: engine.executionId. */
#pragma once

#include "config/settings.h"
#include "core/error.h"

/* For the option table. */
char *dv_run_name_check(const char *template);

/* Makes a directory that no other run has, and returns its absolute path, to be freed. */
char *dv_make_run_directory(const dv_settings *settings, const char *command, dv_error *err);
