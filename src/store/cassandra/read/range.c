#include "store/cassandra/read/range.h"

#include "store/cassandra/value/value.h"

char *dv_cql_range_text(const dv_cql_range *range)
{
    char start[DV_CQL_TOKEN_TEXT], end[DV_CQL_TOKEN_TEXT];
    g_autofree char *after = NULL;
    if (range->after.size > 0)
        after = g_base64_encode((const guchar *)range->after.data, range->after.size);
    return g_strjoin(":", dv_cql_token_text(range->start, start),
                     dv_cql_token_text(range->end, end), after, NULL);
}

bool dv_cql_parse_range(dv_cql_range *range, const dv_cql_scan *scan, const char *text)
{
    const dv_cql_partitioner *partitioner = scan->session->ring.partitioner;
    g_auto(GStrv) parts = g_strsplit(text, ":", 3);
    range->after.size = 0;
    if (g_strv_length(parts) < 2 ||
        !dv_cql_parse_token(partitioner, dv_slice_of(parts[0]), &range->start) ||
        !dv_cql_parse_token(partitioner, dv_slice_of(parts[1]), &range->end) ||
        range->start >= range->end)
        return false;
    if (!parts[2])
        return true;
    gsize size = 0;
    g_autofree guchar *after = g_base64_decode(parts[2], &size);
    dv_buffer_add(&range->after, after, size);
    dv_wire key = {.rest = dv_buffer_slice(&range->after)};
    for (size_t i = 0; i < scan->table->table.key_count; i++)
        dv_wire_bytes(&key);
    return scan->key && !key.broken && key.rest.size == 0;
}

static dv_slice value_at(dv_wire row, size_t index)
{
    for (size_t i = 0; i < index; i++)
        dv_wire_bytes(&row);
    return dv_wire_bytes(&row);
}

static void copy_key(const dv_cql_scan *scan, dv_wire row, dv_buffer *key)
{
    key->size = 0;
    for (size_t i = 0; i < scan->table->table.key_count; i++) {
        dv_slice value = value_at(row, scan->key[i]);
        if (value.data)
            dv_wire_put_bytes(key, value);
        else
            dv_wire_put(key, DV_WIRE_NULL, 4);
    }
}

/* Takes the partition's values from the front of a key. */
static dv_cql_token take_partition(const dv_cql_scan *scan, dv_wire *key, dv_buffer *partition)
{
    size_t count = scan->table->partition_key_count;
    for (size_t i = 0; i < count; i++)
        dv_cql_add_key_part(partition, dv_wire_bytes(key), count);
    return scan->session->ring.partitioner->token(dv_buffer_slice(partition));
}

void dv_cql_range_pass(dv_cql_range *range, const dv_cql_scan *scan, dv_wire row)
{
    dv_buffer partition = {0};
    copy_key(scan, row, &range->after);
    range->start =
        take_partition(scan, &(dv_wire){.rest = dv_buffer_slice(&range->after)}, &partition) - 1;
    dv_buffer_clear(&partition);
}

/* The order of the server: by token, then by the partition key's bytes, then by clustering. */
static int compare_keys(const dv_cql_scan *scan, dv_wire a, dv_wire b)
{
    const dv_cql_table *table = scan->table;
    dv_buffer x = {0}, y = {0};
    dv_cql_token x_token = take_partition(scan, &a, &x), y_token = take_partition(scan, &b, &y);
    int order = (x_token > y_token) - (x_token < y_token);
    if (order == 0)
        order = dv_cql_compare(dv_cql_scalar_type(DV_CQL_BLOB), dv_buffer_slice(&x),
                               dv_buffer_slice(&y));
    dv_buffer_clear(&x);
    dv_buffer_clear(&y);
    for (size_t i = table->partition_key_count; order == 0 && i < table->table.key_count; i++) {
        dv_slice left = dv_wire_bytes(&a), right = dv_wire_bytes(&b);
        order = dv_cql_compare(table->table.columns[i].type, left, right);
        if (table->details[i].descending && left.data && right.data)
            order = -order;
    }
    return order;
}

bool dv_cql_range_has_passed(const dv_cql_range *range, const dv_cql_scan *scan, dv_wire row)
{
    dv_buffer key = {0};
    copy_key(scan, row, &key);
    int order = compare_keys(scan, (dv_wire){.rest = dv_buffer_slice(&key)},
                             (dv_wire){.rest = dv_buffer_slice(&range->after)});
    dv_buffer_clear(&key);
    return order <= 0;
}
