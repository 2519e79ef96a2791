#include "store/cassandra/write/window.h"

#define FETCH_DISTANCE ((size_t)6)
#define FETCHED_CELLS ((size_t)32)

typedef struct sorted_row {
    uint64_t key;
    size_t row;
} sorted_row;

static uint64_t key_hash(const dv_cql_window *window, size_t row)
{
    const GArray *slots = window->writer->recipe.key_slots;
    uint64_t hash = 0;
    for (size_t i = 0; i < slots->len; i++)
        hash = dv_cell_hash(&window->write->rows[row].cells[g_array_index(slots, size_t, i)], hash);
    return hash;
}

static int compare_rows(const void *a, const void *b)
{
    const sorted_row *x = a, *y = b;
    if (x->key != y->key)
        return x->key > y->key ? 1 : -1;
    return (x->row > y->row) - (x->row < y->row);
}

void dv_cql_window_open(dv_cql_window *window, dv_write *write)
{
    window->write = write;
    window->next = window->order.size = 0;
    window->disturbed = false;
    if (!window->writer->in_turn || window->writer->recipe.key_slots->len == 0)
        return;
    /* The executor's groups can be interleaved, and here only a span keeps rows in order. */
    sorted_row *rows = (void *)dv_buffer_reserve(&window->order, write->count * sizeof *rows);
    window->order.size = write->count * sizeof *rows;
    for (size_t i = 0; i < write->count; i++)
        rows[i] = (sorted_row){key_hash(window, i), i};
    qsort(rows, write->count, sizeof *rows, compare_rows);
}

static size_t row_at(const dv_cql_window *window, size_t place)
{
    return window->order.size ? ((const sorted_row *)window->order.data)[place].row : place;
}

const dv_cell *dv_cql_window_cells(const dv_cql_window *window, size_t place)
{
    return window->write->rows[row_at(window, place)].cells;
}

static bool cells_equal(const dv_cell *a, const dv_cell *b)
{
    if (a->tag != b->tag || dv_cell_is_absent(a))
        return a->tag == b->tag;
    if (dv_cell_has_bytes(a))
        return dv_slice_equal(dv_cell_slice(a), dv_cell_slice(b));
    return dv_cell_hash(a, 0) == dv_cell_hash(b, 0);
}

static bool belong_together(const dv_cql_window *window, size_t first, size_t other)
{
    const dv_cql_writer *writer = window->writer;
    const dv_cql_effects *effects = &writer->recipe.effects;
    const GArray *slots = writer->recipe.key_slots;
    if (slots->len == 0)
        return writer->in_turn && !effects->counts && !effects->new_keys;
    const dv_cell *a = dv_cql_window_cells(window, first), *b = dv_cql_window_cells(window, other);
    for (size_t i = 0; i < slots->len; i++) {
        size_t slot = g_array_index(slots, size_t, i);
        if (!cells_equal(&a[slot], &b[slot]))
            return false;
    }
    return true;
}

/* Grouping has scattered the rows over memory, and waiting for it would be most of a lane's work.
 * Rows are fetched in two steps: their cells, and later the bytes that those point to. */
static inline __attribute__((always_inline)) void fetch_ahead(const dv_cql_window *window)
{
    size_t width = MIN(window->writer->width, FETCHED_CELLS);
    if (window->next + 2 * FETCH_DISTANCE >= window->write->count)
        return;
    const dv_cell *far = dv_cql_window_cells(window, window->next + 2 * FETCH_DISTANCE);
    const dv_cell *near = dv_cql_window_cells(window, window->next + FETCH_DISTANCE);
    for (size_t i = 0; i < width; i++) {
        __builtin_prefetch(&far[i]);
        if (near[i].tag >= DV_TEXT)
            __builtin_prefetch(near[i].bytes);
    }
}

dv_cql_span dv_cql_window_take(dv_cql_window *window)
{
    size_t first = window->next;
    do {
        fetch_ahead(window);
        window->next++;
    } while (window->next < window->write->count && belong_together(window, first, window->next));
    return (dv_cql_span){.first = first, .end = window->next};
}

static bool goes_again(const dv_cql_window *window, dv_outcome outcome)
{
    return outcome == DV_ROW_RETRY || (outcome == DV_ROW_UNKNOWN && window->writer->repeatable);
}

void dv_cql_window_mark(dv_cql_window *window, size_t place, dv_outcome outcome, const char *cause,
                        const char *detail)
{
    size_t row = row_at(window, place);
    if (outcome == DV_ROW_SKIPPED)
        window->write->rows[row].outcome = outcome;
    else
        dv_write_mark(window->write, row, outcome, cause, detail);
    window->disturbed |= goes_again(window, outcome);
}

void dv_cql_window_close(dv_cql_window *window)
{
    /* Rows that go in turn are never sent past one that failed. */
    if (!window->disturbed || window->writer->in_turn)
        return;
    g_autoptr(GHashTable) failed = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < window->write->count; i++) {
        const dv_row *row = &window->write->rows[i];
        void *key = GSIZE_TO_POINTER(key_hash(window, i));
        const dv_problem *earlier = g_hash_table_lookup(failed, key);
        if (goes_again(window, row->outcome))
            g_hash_table_insert(failed, key, (void *)row->problem);
        else if (earlier && row->outcome == DV_ROW_DONE)
            dv_write_mark(window->write, i, DV_ROW_UNKNOWN, earlier->cause, earlier->detail);
    }
}
