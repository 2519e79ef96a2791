#include "job/load/writing.h"

#include "codec/convert.h"
#include "job/commands.h"
#include "report/error_limit.h"

bool dv_replaces_rows(const dv_settings *settings)
{
    return dv_setting_bool(settings, "schema.replace") ||
           !dv_setting_is_null(settings, "schema.replaceWhere");
}

bool dv_plan_replacement(const dv_settings *settings, const dv_store_driver *driver,
                         dv_write_plan *plan, dv_error *err)
{
    plan->replace_where = dv_setting_text(settings, "schema.replaceWhere");
    plan->replaces = dv_replaces_rows(settings);
    bool truncates = dv_setting_bool(settings, "schema.truncate");
    if (!plan->replaces && !truncates)
        return true;
    const char *setting = truncates ? "schema.truncate" : "schema.replace";
    if (plan->replaces && truncates)
        return dv_fail(err,
                       "schema.truncate and schema.replace or replaceWhere are both set; give one");
    if (plan->table->query)
        return dv_fail(err, "%s needs schema.table (-t), not a query", setting);
    if (plan->mode == DV_UPDATE || plan->mode == DV_DELETE)
        return dv_fail(err, "%s would leave no rows for this schema.mode to act on", setting);
    if (dv_incrementality_of(settings) != DV_NOT_INCREMENTAL)
        return dv_fail(err, "%s would remove the rows that job.incremental passes over", setting);
    if (plan->replaces && !driver->clear)
        return dv_fail(err,
                       "%s cannot replace rows in one transaction; schema.truncate empties "
                       "the table before the load instead",
                       driver->title);
    return !truncates || driver->truncate ||
           dv_fail(err, "%s has no schema.truncate", driver->title);
}

bool dv_rejects_unmatched(const dv_settings *settings, const dv_write_plan *plan)
{
    return (plan->mode == DV_UPDATE || plan->mode == DV_DELETE) &&
           strcmp(dv_setting_text(settings, "schema.onNoMatch"), "reject") == 0;
}

bool dv_fit_traits(const dv_settings *settings, const dv_write_plan *plan, dv_write_traits *traits,
                   dv_error *err)
{
    traits->adds_copies &= !dv_setting_bool(settings, "schema.truncate");
    bool grouped = dv_setting_integer(settings, "store.transactionSize") > 0;
    if (grouped && !traits->transactional)
        return dv_fail(
            err, "store.transactionSize needs transactions, which this database does not have");
    if (grouped && plan->replaces)
        return dv_fail(
            err,
            "schema.replace is one transaction, so store.transactionSize cannot be set with it");
    if (plan->table->schemaless && dv_rejects_unmatched(settings, plan))
        return dv_fail(err, "this database does not say which records found no document, so "
                            "schema.onNoMatch must be skip");
    if (grouped || plan->replaces || dv_error_limit_of(settings).stops_before)
        traits->lanes = 1;
    if (grouped)
        traits->order = DV_SOURCE_ORDER;
    return true;
}

static bool may_be_key(const dv_write_plan *plan, size_t slot)
{
    const dv_table *table = plan->table;
    bool found = table->query != NULL;
    for (size_t i = 0; i < plan->assignment_count; i++) {
        const dv_assignment *one = &plan->assignments[i];
        if (one->value.kind != DV_TERM_SLOT || one->value.slot != slot)
            continue;
        found |= dv_table_is_key(table, one->column);
        for (size_t k = 0; k < plan->key_count; k++)
            found |= one->column == &table->columns[plan->key[k]];
    }
    return found;
}

void dv_allow_for_random_keys(const dv_codec *codec, const dv_write_plan *plan,
                              dv_write_traits *traits)
{
    for (size_t slot = 0; !traits->bulk && slot < plan->slot_count; slot++) {
        const dv_rules *rules = dv_codec_rules(codec, plan->slots[slot].name);
        if (plan->slots[slot].type->kind != DV_KIND_UUID || !rules->times_are_uuids ||
            rules->uuid_strategy != DV_UUID_RANDOM)
            continue;
        bool picks_lane = traits->hash_key != NULL;
        for (size_t i = 0; i < traits->key_count; i++)
            picks_lane |= traits->key[i] == slot;
        if (picks_lane)
            traits->lanes = 1;
        if (may_be_key(plan, slot)) {
            traits->repeatable = traits->knows_own_rows = false;
            traits->adds_copies = true;
        }
    }
}
