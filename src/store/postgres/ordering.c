#include "store/postgres/ordering.h"

#include "store/sql/statement.h"

/* An unset cell stands for the default, which another row may spell out. */
static bool shows_equality(const dv_write_plan *plan, size_t column)
{
    const dv_pg_column *native = &((const dv_pg_table *)plan->table->native)->columns[column];
    return dv_sql_slot_of(plan, column) && native->exact &&
           (!plan->table->columns[column].has_default || native->sequence);
}

static bool has_new_number(const dv_write_plan *plan, const bool *index)
{
    const dv_pg_table *table = plan->table->native;
    for (size_t i = 0; i < plan->table->column_count; i++)
        if (index[i] && table->columns[i].sequence && !dv_sql_assignment(plan, i))
            return true;
    return false;
}

static bool can_collide(const dv_write_plan *plan, const bool *index)
{
    return plan->mode != DV_DELETE && !has_new_number(plan, index);
}

static bool is_in_every_collision(const dv_write_plan *plan, size_t column)
{
    const dv_pg_table *table = plan->table->native;
    for (const bool *const *index = table->unique; *index; index++)
        if (can_collide(plan, *index) && !(*index)[column])
            return false;
    return plan->mode == DV_INSERT || dv_sql_is_key(plan, &plan->table->columns[column]);
}

static void consider(const dv_write_plan *plan, size_t column, GArray *slots)
{
    if (shows_equality(plan, column) && is_in_every_collision(plan, column))
        g_array_append_vals(slots, dv_sql_slot_of(plan, column), 1);
}

bool dv_pg_find_lane_key(const dv_write_plan *plan, GArray *slots)
{
    const dv_table *described = plan->table;
    const dv_pg_table *table = described->native;
    if (table->has_triggers || table->refers_to_itself)
        return false;
    bool rows_meet = plan->mode != DV_INSERT;
    for (const bool *const *index = table->unique; *index; index++)
        rows_meet |= can_collide(plan, *index);
    if (!rows_meet)
        return true;
    /* Rows are sorted by these, which is worth most in the primary key's order. */
    for (size_t i = 0; i < described->key_count; i++)
        consider(plan, described->key[i], slots);
    for (size_t i = 0; i < described->column_count; i++)
        if (!dv_table_is_key(described, &described->columns[i]))
            consider(plan, i, slots);
    return slots->len > 0;
}

bool dv_pg_find_matched(const dv_write_plan *plan, GArray *slots)
{
    const dv_pg_table *table = plan->table->native;
    for (size_t i = 0; i < plan->key_count; i++)
        if (dv_sql_slot_of(plan, plan->key[i]) && table->columns[plan->key[i]].exact)
            g_array_append_vals(slots, dv_sql_slot_of(plan, plan->key[i]), 1);
    return slots->len == plan->key_count;
}
