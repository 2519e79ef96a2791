/* A load of each record into several tables. These are as their namesakes in job/commands.h. */
#pragma once

#include "executor/context.h"

bool dv_has_several_tables(const dv_settings *settings);

bool dv_load_several(const dv_context *context, dv_error *err);
bool dv_several_are_needed(const dv_context *context, bool *needed, dv_error *err);
bool dv_forget_several(const dv_context *context, dv_error *err);
