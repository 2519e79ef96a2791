/* Fits the settings that say how a load's rows are committed to what the store can do. */
#pragma once

#include "job/load/sources.h"
#include "store/store.h"

/* schema.replace or schema.replaceWhere. */
bool dv_replaces_rows(const dv_settings *settings);
/* Sets the plan's `replaces` and `replace_where`, or refuses what this store cannot do. */
bool dv_plan_replacement(const dv_settings *settings, const dv_store_driver *driver,
                         dv_write_plan *plan, dv_error *err);
/* Whether schema.onNoMatch rejects any of this plan's rows. */
bool dv_rejects_unmatched(const dv_settings *settings, const dv_write_plan *plan);
/* Narrows what the store offered to what the settings allow. */
bool dv_fit_traits(const dv_settings *settings, const dv_write_plan *plan, dv_write_traits *traits,
                   dv_error *err);
/* codec.uuidStrategy = RANDOM may give a record another key, and so another lane, in each run. */
void dv_allow_for_random_keys(const dv_codec *codec, const dv_write_plan *plan,
                              dv_write_traits *traits);
