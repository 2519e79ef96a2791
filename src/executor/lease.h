/* One run's hold on a document that is kept on a server, where there are no locks.
 *
 * Each run signs a claim, higher than those before it, and writes only files named after that:
 * CLAIM.lock, which it rewrites while it lives, and CLAIM.json. The highest .json is the document.
 * A run that was taken for dead therefore cannot overwrite its successor, and its next save fails.
 */
#pragma once

#include "io/output/shelf.h"

typedef struct dv_lease dv_lease;

/* Waits for a killed run's lease to lapse, and fails if its holder lives. Sets *document to the
 * text last saved, to be freed, or NULL. Borrows the shelf. */
dv_lease *dv_lease_take(dv_shelf *shelf, const char *directory, char **document, dv_error *err);
/* Where this succeeds, every later holder reads this text or a later one. */
bool dv_lease_save(dv_lease *lease, const char *document, dv_error *err);
/* Accepts NULL. */
void dv_lease_release(dv_lease *lease);

/* Refuses a run because another one holds the lease or the lock at `place`. */
bool dv_fail_held(const char *place, dv_error *err);
