/* What an unload could not write: logged, counted, and held against log.maxErrors. Any thread may
 * use it. */
#pragma once

#include "core/batch.h"
#include "executor/context.h"

typedef struct dv_losses dv_losses;

/* `executor.*`: the options of unloading. */
extern const dv_section dv_unload_section;

dv_losses *dv_losses_new(const dv_context *context);
/* Tells the causes, and frees it. */
bool dv_losses_close(dv_losses *losses, dv_error *err);

/* For every batch, since the limit can be a share of all rows. Settles its rejected ones. */
bool dv_losses_add_rows(dv_losses *losses, const char *range, const dv_batch *batch, dv_error *err);
/* Succeeds where the unload may go on without the range. */
bool dv_losses_add_range(dv_losses *losses, const dv_error *failure, dv_error *err);
bool dv_losses_have_ranges(const dv_losses *losses);

/* Appends to unload-errors.log. */
void dv_log_unreadable_range(const dv_context *context, const dv_error *failure);
