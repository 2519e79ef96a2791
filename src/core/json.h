/* Members of davit's own small JSON documents. Never for records: cJSON's numbers are doubles. */
#pragma once

#include <cjson/cJSON.h>
#include <glib.h>

#include "core/ledger.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

/* Sets a member, replacing any of that name. Takes `value`. */
void dv_json_set(cJSON *object, const char *name, cJSON *value);
/* Members that are missing read as 0 and NULL. Counts are exact up to 2^53. */
uint64_t dv_json_count(const cJSON *object, const char *name);
const char *dv_json_text(const cJSON *object, const char *name);

cJSON *dv_tally_to_json(const dv_tally *tally);
dv_tally dv_tally_from_json(const cJSON *object);
