#include "store/cassandra/read/pager.h"

#include "core/stop.h"

enum {
    FIRST_PAGE_ROWS = 128,
    SMALL_PAGE_ROWS = 16,
    PAGE_BYTES = 1 << 20,
    MOST_HALVINGS = 10,
    FIRST_PAUSE_US = 50000,
    LONGEST_PAUSE_US = 5000000,
};

struct dv_cql_pager {
    const dv_cql_scan *scan;
    dv_cql_pool *pool;
    dv_cql_request request;
    dv_cql_range left; /* What the caller has not had. */

    /* The part of it that is being asked for, and the ends of the parts that follow. */
    dv_cql_token part_start, part_ends[MOST_HALVINGS + 1];
    size_t parts;
    dv_buffer paging_state;
    bool asked;
    bool skipping; /* The part may begin with rows that the caller has had. */

    size_t page_size, most_rows;
    unsigned failures;
    bool struggled; /* In this range. */
    dv_buffer rows, values;
    dv_arena scratch;
};

dv_cql_pager *dv_cql_pager_new(const dv_cql_scan *scan, dv_error *err)
{
    dv_cql_pool *pool = dv_cql_session_pool(scan->session, err);
    if (!pool)
        return NULL;
    int64_t most = dv_setting_integer(scan->session->settings, "driver.basic.request.page-size");
    dv_cql_pager *pager = g_new0(dv_cql_pager, 1);
    pager->scan = scan;
    pager->pool = pool;
    pager->most_rows = most > 0 ? (size_t)most : PAGE_BYTES;
    pager->page_size = MIN(FIRST_PAGE_ROWS, pager->most_rows);
    pager->request.opcode = DV_CQL_EXECUTE;
    pager->request.statements = scan->statements;
    return pager;
}

void dv_cql_pager_free(dv_cql_pager *pager)
{
    if (!pager)
        return;
    dv_cql_pool_free(pager->pool);
    dv_cql_request_clear(&pager->request);
    dv_buffer_clear(&pager->left.after);
    dv_buffer_clear(&pager->paging_state);
    dv_buffer_clear(&pager->rows);
    dv_buffer_clear(&pager->values);
    dv_arena_clear(&pager->scratch);
    g_free(pager);
}

static void start_part(dv_cql_pager *pager)
{
    pager->part_start = pager->left.start;
    pager->paging_state.size = 0;
    pager->skipping = pager->left.after.size > 0;
}

bool dv_cql_pager_seek(dv_cql_pager *pager, const char *range, dv_error *err)
{
    if (!dv_cql_pool_await(pager->pool, &pager->request, err))
        return false;
    if (!dv_cql_parse_range(&pager->left, pager->scan, range))
        return dv_fail(err, "the saved progress does not fit this table; remove the job's state");
    pager->part_ends[0] = pager->left.end;
    pager->parts = 1;
    pager->failures = 0;
    pager->asked = pager->struggled = false;
    start_part(pager);
    return true;
}

dv_cql_token dv_cql_pager_end(const dv_cql_pager *pager)
{
    return pager->left.end;
}

static void ask(dv_cql_pager *pager)
{
    const dv_cql_scan *scan = pager->scan;
    const dv_cql_ring *ring = &scan->session->ring;
    dv_cql_token bounds[] = {pager->part_start, pager->part_ends[pager->parts - 1]};
    pager->values.size = 0;
    size_t count = scan->value_count + (scan->select.has_bounds ? G_N_ELEMENTS(bounds) : 0);
    if (count > 0)
        dv_wire_put(&pager->values, count, 2);
    dv_buffer_add(&pager->values, scan->values.data, scan->values.size);
    if (scan->select.has_bounds) {
        ring->partitioner->put(&pager->values, bounds[scan->select.upper_first]);
        ring->partitioner->put(&pager->values, bounds[!scan->select.upper_first]);
    }
    dv_cql_parameters parameters = scan->session->parameters;
    parameters.values = dv_buffer_slice(&pager->values);
    parameters.page_size = pager->page_size;
    parameters.paging_state = dv_buffer_slice(&pager->paging_state);
    pager->request.body.size = 0;
    dv_cql_put_execute(&pager->request.body, scan->select.statement, &parameters);
    pager->request.replicas = scan->table->placement.of_range[dv_cql_range_of(ring, bounds[1])];
    dv_cql_pool_submit(pager->pool, &pager->request);
    pager->asked = true;
}

static void halve_part(dv_cql_pager *pager)
{
    const dv_cql_scan *scan = pager->scan;
    dv_cql_token start = pager->left.start, end = pager->part_ends[pager->parts - 1];
    dv_cql_token middle = start / 2 + end / 2;
    bool knows_place = scan->key || pager->paging_state.size == 0;
    if (!scan->select.splits || !knows_place || pager->parts > MOST_HALVINGS || middle <= start ||
        middle >= end)
        return;
    pager->part_ends[pager->parts++] = middle;
    start_part(pager);
}

static bool give_up(const dv_cql_pager *pager, dv_error *err)
{
    const dv_table *table = &pager->scan->table->table;
    const dv_cql_request *request = &pager->request;
    char start[DV_CQL_TOKEN_TEXT], end[DV_CQL_TOKEN_TEXT];
    if (!dv_cql_is_transient(request->status))
        return dv_fail(err, "cannot read %s.%s: %s", table->keyspace, table->name,
                       request->message);
    return dv_fail_as(err, DV_TRANSIENT, "cannot read token range (%s, %s] of %s.%s: %s",
                      dv_cql_token_text(pager->left.start, start),
                      dv_cql_token_text(pager->left.end, end), table->keyspace, table->name,
                      request->message);
}

static bool recover(dv_cql_pager *pager, dv_error *err)
{
    dv_cql_status status = pager->request.status;
    if (!dv_cql_is_transient(status) || pager->failures >= pager->scan->session->max_retries)
        return give_up(pager, err);
    int64_t pause = (int64_t)FIRST_PAUSE_US << MIN(pager->failures, 10);
    pager->failures++;
    /* A read fails, rather than times out, when it meets too many tombstones. */
    if (status == DV_CQL_READ_TIMEOUT || status == DV_CQL_READ_FAILURE) {
        pause = FIRST_PAUSE_US;
        pager->struggled = true;
        if (pager->page_size > SMALL_PAGE_ROWS)
            pager->page_size = MAX(pager->page_size / 8, SMALL_PAGE_ROWS);
        else
            halve_part(pager);
    }
    return dv_pause(MIN(pause, LONGEST_PAUSE_US), err);
}

/* SELECT * follows the table, so after a DROP and an ADD a place can hold another column. */
static bool has_expected_columns(const dv_cql_scan *scan, const dv_cql_columns *columns)
{
    const dv_cql_columns *expected = &scan->select.statement->results;
    for (size_t i = 0; i < MIN(columns->count, expected->count); i++) {
        const dv_column *found = &columns->items[i], *wanted = &expected->items[i];
        if (strcmp(found->name, wanted->name) != 0 ||
            (found->type->kind != wanted->type->kind && wanted->type->kind != DV_KIND_TIMESTAMP))
            return false;
    }
    return columns->count == expected->count;
}

static bool index_rows(dv_cql_pager *pager, const dv_buffer *bytes, dv_cql_rows *rows,
                       dv_cql_page *page)
{
    size_t *starts = (void *)dv_buffer_reserve(&pager->rows, rows->count * sizeof *starts);
    *page = (dv_cql_page){starts, rows->count};
    dv_wire values = rows->values;
    for (size_t row = 0; row < rows->count; row++) {
        starts[row] = (size_t)(values.rest.data - bytes->data);
        for (size_t i = 0; i < rows->columns.count; i++)
            dv_wire_bytes(&values);
    }
    return !values.broken && values.rest.size == 0;
}

static void drop_passed_rows(dv_cql_pager *pager, const dv_buffer *bytes, dv_cql_page *page)
{
    while (pager->skipping && page->count > 0) {
        pager->skipping =
            dv_cql_range_has_passed(&pager->left, pager->scan, dv_cql_page_row(page, bytes, 0));
        page->rows += pager->skipping;
        page->count -= pager->skipping;
    }
}

static void fit_page_size(dv_cql_pager *pager, size_t rows, size_t bytes)
{
    if (rows == 0)
        return;
    size_t grown = pager->page_size * (pager->struggled ? 2 : 64);
    size_t fitting = MAX(PAGE_BYTES / (bytes / rows + 1), 1);
    pager->page_size = MIN(MIN(grown, fitting), pager->most_rows);
}

static void move_on(dv_cql_pager *pager, dv_slice paging_state)
{
    pager->paging_state.size = 0;
    dv_buffer_add(&pager->paging_state, paging_state.data, paging_state.size);
    if (paging_state.size == 0) {
        pager->left.start = pager->part_ends[--pager->parts];
        pager->left.after.size = 0;
        start_part(pager);
    }
    if (pager->parts > 0) {
        ask(pager);
        dv_cql_pool_turn(pager->pool, false);
    }
}

static bool take_page(dv_cql_pager *pager, dv_buffer *bytes, dv_cql_page *page, dv_error *err)
{
    const dv_cql_scan *scan = pager->scan;
    dv_buffer spare = *bytes;
    *bytes = pager->request.reply;
    pager->request.reply = spare;
    dv_arena_reset(&pager->scratch);
    dv_cql_rows rows;
    if (!dv_cql_read_rows(dv_buffer_slice(bytes), &pager->scratch, &rows) ||
        !index_rows(pager, bytes, &rows, page)) {
        *page = (dv_cql_page){0};
        pager->request.status = DV_CQL_LOST;
        g_strlcpy(pager->request.message, "a page of rows is damaged",
                  sizeof pager->request.message);
        return recover(pager, err);
    }
    if (!has_expected_columns(scan, &rows.columns))
        return dv_fail(err, "the rows of %s no longer have the columns that they had at the start",
                       scan->table->table.name);
    pager->failures = 0;
    fit_page_size(pager, rows.count, bytes->size);
    drop_passed_rows(pager, bytes, page);
    if (scan->key && page->count > 0)
        dv_cql_range_pass(&pager->left, scan, dv_cql_page_row(page, bytes, page->count - 1));
    move_on(pager, rows.paging_state);
    return true;
}

bool dv_cql_pager_next(dv_cql_pager *pager, dv_buffer *bytes, dv_cql_page *page, dv_error *err)
{
    *page = (dv_cql_page){0};
    while (page->count == 0 && pager->parts > 0) {
        if (!pager->asked)
            ask(pager);
        pager->asked = false;
        if (!dv_keep_going(err) || !dv_cql_pool_await(pager->pool, &pager->request, err))
            return false;
        if (!(pager->request.status == DV_CQL_OK ? take_page(pager, bytes, page, err)
                                                 : recover(pager, err)))
            return false;
    }
    return true;
}
