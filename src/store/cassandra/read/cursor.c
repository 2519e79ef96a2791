/* Pages as batches of cells. */
#include "store/cassandra/read/pager.h"
#include "store/cassandra/value/value.h"

typedef struct cursor {
    const dv_cql_scan *scan;
    dv_cql_pager *pager;
    dv_cql_page page;
    dv_slice *values; /* Of the row in hand. */
} cursor;

dv_cursor *dv_cql_open_cursor(dv_scan *scan, dv_error *err)
{
    const dv_cql_scan *own = (const dv_cql_scan *)scan;
    dv_cql_pager *pager = dv_cql_pager_new(own, err);
    if (!pager)
        return NULL;
    cursor *cursor = g_new0(struct cursor, 1);
    cursor->scan = own;
    cursor->pager = pager;
    cursor->values = g_new(dv_slice, own->select.statement->results.count);
    return (dv_cursor *)cursor;
}

void dv_cql_close_cursor(dv_cursor *handle)
{
    cursor *cursor = (struct cursor *)handle;
    dv_cql_pager_free(cursor->pager);
    g_free(cursor->values);
    g_free(cursor);
}

bool dv_cql_seek(dv_cursor *handle, const char *range, dv_error *err)
{
    return dv_cql_pager_seek(((cursor *)handle)->pager, range, err);
}

static void decode_row(const cursor *cursor, dv_cql_decoder *decoder, dv_batch *batch, size_t row)
{
    const dv_cql_scan *scan = cursor->scan;
    const dv_cql_columns *results = &scan->select.statement->results;
    dv_wire wire = dv_cql_page_row(&cursor->page, &batch->bytes, row);
    for (size_t i = 0; i < results->count; i++)
        cursor->values[i] = dv_wire_bytes(&wire);
    dv_cell *cell = dv_batch_row(batch, row);
    for (const dv_cql_field *field = scan->fields; field < scan->fields + scan->field_count;
         field++, cell++) {
        if (!dv_cql_decode(decoder, field->type, cursor->values[field->result], cell))
            dv_batch_reject(batch, row, DV_STAGE_STORE, results->items[field->result].name,
                            "the stored bytes are not a value of the column's type");
        else if (field->null_is_empty && cell->tag == DV_NULL)
            *cell = (dv_cell){.tag = field->type->code == DV_CQL_MAP ? DV_PAIRS : DV_ITEMS,
                              .items = cell};
    }
}

bool dv_cql_fetch(dv_cursor *handle, dv_batch *batch, dv_error *err)
{
    cursor *cursor = (struct cursor *)handle;
    if (!dv_cql_pager_next(cursor->pager, &batch->bytes, &cursor->page, err))
        return false;
    dv_batch_shape(batch, cursor->scan->field_count, cursor->page.count);
    dv_cql_decoder decoder = {.arena = &batch->arena};
    for (size_t row = 0; row < batch->count; row++)
        decode_row(cursor, &decoder, batch, row);
    if (decoder.met_empty)
        dv_note(cursor->scan->session->notes, DV_WARNING,
                "Some values that are neither text nor blobs have no bytes. Files cannot show "
                "that, so they are written as null.");
    return true;
}

char *dv_cql_rest(dv_cursor *handle, const dv_batch *batch, size_t row)
{
    const cursor *cursor = (struct cursor *)handle;
    dv_cql_range rest = {.end = dv_cql_pager_end(cursor->pager)};
    dv_cql_range_pass(&rest, cursor->scan, dv_cql_page_row(&cursor->page, &batch->bytes, row));
    char *text = dv_cql_range_text(&rest);
    dv_buffer_clear(&rest.after);
    return text;
}
