#include "store/cassandra/protocol/message.h"

#include "store/cassandra/value/types.h"

enum {
    RESULT_ROWS = 2,
    RESULT_PREPARED = 4,
    RESULT_SCHEMA_CHANGE = 5
};
enum {
    WITH_VALUES = 0x01,
    WITH_PAGE_SIZE = 0x04,
    WITH_PAGING_STATE = 0x08,
    WITH_SERIAL_CONSISTENCY = 0x10,
    WITH_WRITE_TIME = 0x20,
};
enum {
    ONE_TABLE = 0x01,
    MORE_PAGES = 0x02,
    NO_METADATA = 0x04,
    METADATA_CHANGED = 0x08
};
enum {
    PREPARED_ENTRY = 1
};

static void put_parameters(dv_buffer *out, const dv_cql_parameters *parameters)
{
    unsigned flags = (parameters->values.size ? WITH_VALUES : 0) |
                     (parameters->page_size ? WITH_PAGE_SIZE : 0) |
                     (parameters->paging_state.size ? WITH_PAGING_STATE : 0) |
                     (parameters->serial_consistency ? WITH_SERIAL_CONSISTENCY : 0) |
                     (parameters->write_time ? WITH_WRITE_TIME : 0);
    dv_wire_put(out, parameters->consistency, 2);
    dv_wire_put(out, flags, parameters->version >= 5 ? 4 : 1);
    dv_buffer_add(out, parameters->values.data, parameters->values.size);
    if (flags & WITH_PAGE_SIZE)
        dv_wire_put(out, parameters->page_size, 4);
    if (flags & WITH_PAGING_STATE)
        dv_wire_put_bytes(out, parameters->paging_state);
    if (flags & WITH_SERIAL_CONSISTENCY)
        dv_wire_put(out, parameters->serial_consistency, 2);
    if (flags & WITH_WRITE_TIME)
        dv_wire_put(out, (uint64_t)parameters->write_time, 8);
}

void dv_cql_put_query(dv_buffer *out, const char *text, const dv_cql_parameters *parameters)
{
    dv_wire_put_bytes(out, dv_slice_of(text));
    put_parameters(out, parameters);
}

void dv_cql_put_prepare(dv_buffer *out, const char *text, int version)
{
    dv_wire_put_bytes(out, dv_slice_of(text));
    if (version >= 5)
        dv_wire_put(out, 0, 4);
}

void dv_cql_put_execute(dv_buffer *out, const dv_cql_statement *statement,
                        const dv_cql_parameters *parameters)
{
    dv_wire_put_string(out, statement->id);
    if (parameters->version >= 5)
        dv_wire_put_string(out, statement->result_id);
    put_parameters(out, parameters);
}

void dv_cql_put_batch_entry(dv_buffer *out, const dv_cql_statement *statement)
{
    dv_wire_put(out, PREPARED_ENTRY, 1);
    dv_wire_put_string(out, statement->id);
}

dv_slice dv_cql_batch_entry_values(dv_slice entry, const dv_cql_statement *statement)
{
    return dv_slice_from(entry, 1 + 2 + statement->id.size);
}

void dv_cql_put_batch(dv_buffer *out, dv_cql_batch_kind kind, dv_slice entries, size_t count,
                      const dv_cql_parameters *parameters)
{
    dv_wire_put(out, kind, 1);
    dv_wire_put(out, count, 2);
    dv_buffer_add(out, entries.data, entries.size);
    put_parameters(out, parameters);
}

static void skip_table_name(dv_wire *wire)
{
    dv_wire_string(wire);
    dv_wire_string(wire);
}

static dv_cql_columns read_columns(dv_wire *wire, uint64_t flags, size_t count, dv_arena *arena)
{
    if (flags & NO_METADATA)
        return (dv_cql_columns){0};
    dv_cql_columns columns = {dv_arena_new(arena, dv_column, count), count};
    if (flags & ONE_TABLE)
        skip_table_name(wire);
    for (size_t i = 0; i < count && !wire->broken; i++) {
        if (!(flags & ONE_TABLE))
            skip_table_name(wire);
        columns.items[i].name = dv_arena_copy(arena, dv_wire_string(wire));
        columns.items[i].type = dv_cql_read_type(wire, arena);
    }
    return columns;
}

static dv_cql_columns read_metadata(dv_wire *wire, dv_arena *arena, dv_slice *paging_state)
{
    uint64_t flags = dv_wire_number(wire, 4);
    size_t count = dv_wire_count(wire, 4, flags & NO_METADATA ? 0 : 4);
    *paging_state = flags & MORE_PAGES ? dv_wire_bytes(wire) : (dv_slice){0};
    wire->broken |= flags & MORE_PAGES && paging_state->size == 0;
    if (flags & METADATA_CHANGED)
        dv_wire_string(wire);
    return read_columns(wire, flags, count, arena);
}

static dv_slice read_id(dv_wire *wire, dv_arena *arena)
{
    dv_slice id = dv_wire_string(wire);
    return (dv_slice){dv_arena_copy(arena, id), id.size};
}

bool dv_cql_read_prepared(dv_slice body, int version, dv_arena *arena, dv_cql_statement *statement)
{
    dv_wire wire = {.rest = body};
    if (dv_wire_number(&wire, 4) != RESULT_PREPARED)
        return false;
    statement->id = read_id(&wire, arena);
    if (version >= 5)
        statement->result_id = read_id(&wire, arena);
    uint64_t flags = dv_wire_number(&wire, 4);
    size_t count = dv_wire_count(&wire, 4, 4);
    statement->partition_key_count = dv_wire_count(&wire, 4, 2);
    size_t *key = dv_arena_new(arena, size_t, statement->partition_key_count);
    for (size_t i = 0; i < statement->partition_key_count; i++) {
        key[i] = dv_wire_number(&wire, 2);
        wire.broken |= key[i] >= count;
    }
    statement->partition_key = key;
    statement->variables = read_columns(&wire, flags & ONE_TABLE, count, arena);
    dv_slice paging_state;
    statement->results = read_metadata(&wire, arena, &paging_state);
    return !wire.broken;
}

bool dv_cql_read_rows(dv_slice body, dv_arena *arena, dv_cql_rows *rows)
{
    dv_wire wire = {.rest = body};
    if (dv_wire_number(&wire, 4) != RESULT_ROWS)
        return false;
    rows->columns = read_metadata(&wire, arena, &rows->paging_state);
    rows->count = dv_wire_count(&wire, 4, 4 * MAX(rows->columns.count, 1));
    rows->values = wire;
    return !wire.broken;
}

bool dv_cql_changed_schema(dv_slice body)
{
    dv_wire wire = {.rest = body};
    return dv_wire_number(&wire, 4) == RESULT_SCHEMA_CHANGE;
}

bool dv_cql_is_transient(dv_cql_status status)
{
    if (status == DV_CQL_LOST || status == DV_CQL_UNSENT || status == DV_CQL_SERVER_ERROR)
        return true;
    return status >= DV_CQL_UNAVAILABLE && status <= DV_CQL_CAS_UNKNOWN &&
           status != DV_CQL_FUNCTION_FAILURE;
}
