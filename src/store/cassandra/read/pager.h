/* Reads a range page by page, with the next page on its way while the caller works. After a
 * timeout it asks for smaller pages, and then for a smaller part of the range. */
#pragma once

#include "store/cassandra/read/range.h"

typedef struct dv_cql_pager dv_cql_pager;

typedef struct dv_cql_page {
    /* Where each row's values start in the bytes; none at the range's end. Lasts until the next
     * page is asked for. */
    const size_t *rows;
    size_t count;
} dv_cql_page;

dv_cql_pager *dv_cql_pager_new(const dv_cql_scan *scan, dv_error *err);
/* Accepts NULL. */
void dv_cql_pager_free(dv_cql_pager *pager);

bool dv_cql_pager_seek(dv_cql_pager *pager, const char *range, dv_error *err);
/* The last token of the range. */
dv_cql_token dv_cql_pager_end(const dv_cql_pager *pager);
/* Exchanges `bytes` for those of the next page, whose rows are known to be whole. A range that
 * cannot be read fails with DV_TRANSIENT. */
bool dv_cql_pager_next(dv_cql_pager *pager, dv_buffer *bytes, dv_cql_page *page, dv_error *err);

static inline dv_wire dv_cql_page_row(const dv_cql_page *page, const dv_buffer *bytes, size_t row)
{
    return (dv_wire){.rest = dv_slice_from(dv_buffer_slice(bytes), page->rows[row])};
}
