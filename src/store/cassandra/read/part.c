#include "store/cassandra/read/part.h"

#include <inttypes.h>

#include "store/cassandra/value/value.h"

static bool in_partition_key(const dv_cql_table *table, const char *name)
{
    const dv_column *column = dv_table_column(&table->table, name);
    return column && dv_cql_details(table, column)->role == DV_CQL_PARTITION_KEY;
}

/* The server then finds the partitions itself, and takes no tokens beside them. */
static bool names_partitions(const dv_cql_table *table, const dv_part *part, dv_arena *arena)
{
    for (size_t i = 0; i < part->condition_count; i++)
        if (in_partition_key(table, part->conditions[i].column->name))
            return true;
    for (const dv_cql_lexeme *at = dv_cql_lex(part->where ? part->where : "", arena);
         at->kind != DV_CQL_END; at++)
        if (dv_cql_is_name(at) && in_partition_key(table, at->text))
            return true;
    return false;
}

static bool bind_values(dv_cql_scan *scan, const dv_part *part, dv_arena *arena, dv_error *err)
{
    dv_buffer values = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < part->condition_count; i++) {
        const dv_condition *condition = &part->conditions[i];
        ok = dv_cql_encode(&values, condition->column->type, &condition->value, arena) ||
             dv_fail(err, "column %s cannot hold the value that it is compared with",
                     condition->column->name);
    }
    scan->values = (dv_slice){dv_arena_copy(arena, dv_buffer_slice(&values)), values.size};
    scan->value_count = part->condition_count;
    dv_buffer_clear(&values);
    return ok;
}

bool dv_cql_add_part(GString *text, dv_cql_scan *scan, const dv_part *part, dv_arena *arena,
                     dv_error *err)
{
    const char *joint = " WHERE", *key = scan->table->partition_key;
    for (size_t i = 0; i < part->condition_count; i++, joint = " AND")
        g_string_append_printf(text, "%s %s %s ?", joint,
                               dv_cql_name(part->conditions[i].column->name, arena),
                               dv_relation_sign(part->conditions[i].relation));
    if (part->where) {
        g_string_append_printf(text, "%s %s\n", joint, part->where);
        joint = " AND";
    }
    scan->select.splits = scan->select.has_bounds =
        part->order_count == 0 && part->limit == 0 && !names_partitions(scan->table, part, arena);
    if (scan->select.splits)
        g_string_append_printf(text, "%s token(%s) > ? AND token(%s) <= ?", joint, key, key);
    for (size_t i = 0; i < part->order_count; i++)
        g_string_append_printf(text, "%s %s %s", i > 0 ? "," : " ORDER BY",
                               dv_cql_name(part->order[i].column->name, arena),
                               part->order[i].descending ? "DESC" : "ASC");
    if (part->limit > 0)
        g_string_append_printf(text, " LIMIT %" PRIu64, part->limit);
    g_string_append(text, dv_part_filters(part) ? " ALLOW FILTERING" : "");
    return bind_values(scan, part, arena, err);
}
