#include "job/increment/edge.h"

#include "codec/json/bson.h"
#include "core/stop.h"

#define MOST_EDGE_ROWS (1 << 21)

typedef struct search {
    dv_store *store;
    const dv_cursor_plan *cursor;
    dv_edge *edge;
    dv_arena *arena;
    /* For dv_edge_rehash. */
    const dv_cursor_plan *former;
    atomic_bool *met;
    GArray *hashes;
} search;

/* `row` is NULL for one that the store rejects. */
typedef bool row_fn(search *self, const dv_cell *row, dv_error *err);

static bool visit_range(search *self, dv_cursor *cursor, row_fn *visit, dv_error *err)
{
    dv_batch batch = {0};
    bool ok;
    do {
        dv_batch_reset(&batch);
        ok = dv_keep_going(err) && self->store->driver->fetch(cursor, &batch, err);
        for (size_t row = 0; ok && row < batch.count; row++)
            ok = visit(self, batch.records[row].problem ? NULL : dv_batch_row(&batch, row), err);
    } while (ok && batch.count > 0);
    dv_batch_clear(&batch);
    return ok;
}

static bool visit_rows(search *self, const dv_read_plan *plan, row_fn *visit, dv_error *err)
{
    const dv_store_driver *driver = self->store->driver;
    dv_scan_traits traits;
    dv_scan *scan = driver->open_scan(self->store, plan, 1, &traits, err);
    dv_cursor *cursor = scan ? driver->open_cursor(scan, err) : NULL;
    bool ok = cursor != NULL;
    for (size_t i = 0; ok && traits.ranges[i]; i++)
        ok = driver->seek(cursor, traits.ranges[i], err) && visit_range(self, cursor, visit, err);
    if (cursor)
        driver->close_cursor(cursor);
    if (scan)
        driver->close_scan(scan);
    if (!ok && err->fault == DV_TRANSIENT)
        err->fault = DV_FATAL;
    return ok;
}

static bool refuse_null(search *self, G_GNUC_UNUSED const dv_cell *row, dv_error *err)
{
    return dv_fail(err,
                   "job.cursor: %s is null in some rows, which no run would take; give them a "
                   "value, or leave them out with schema.where",
                   self->cursor->column->name);
}

static bool take_value(search *self, const dv_cell *row, dv_error *err)
{
    if (!row)
        return dv_fail(err, "job.cursor: a value of %s cannot be read", self->cursor->column->name);
    self->edge->value = *row;
    if (dv_cell_has_bytes(row))
        self->edge->value.bytes = dv_arena_copy(self->arena, dv_cell_slice(row));
    return true;
}

static bool take_greater(search *self, const dv_cell *row, dv_error *err)
{
    const dv_cell *most = &self->edge->value;
    if (!row)
        return take_value(self, row, err);
    if (dv_cell_is_absent(row))
        return refuse_null(self, row, err);
    if (row->tag != DV_INT && (row->tag < DV_DATE || row->tag > DV_TIMESTAMP))
        return dv_fail(err, "job.cursor: on %s, expected an integer, date, time or timestamp",
                       self->store->driver->title);
    bool greater =
        most->tag == DV_UNSET || row->integer > most->integer ||
        (row->integer == most->integer && row->tag == DV_TIMESTAMP && row->nanos > most->nanos);
    return !greater || take_value(self, row, err);
}

static bson_type_t family_of(const dv_cell *boxed)
{
    bson_iter_t value;
    if (!dv_bson_unbox(boxed, &value))
        return BSON_TYPE_EOD;
    return BSON_ITER_HOLDS_NUMBER(&value) || BSON_ITER_HOLDS_DECIMAL128(&value)
               ? BSON_TYPE_DOUBLE
               : bson_iter_type(&value);
}

/* A comparison matches only the documents in which the field has the value's type. */
static bool check_alike(search *self, const dv_cell *row, dv_error *err)
{
    return (row && family_of(row) == family_of(&self->edge->value) &&
            family_of(row) != BSON_TYPE_ARRAY) ||
           dv_fail(err,
                   "job.cursor: %s is not a scalar of one type in every document; choose one "
                   "type with schema.where",
                   self->cursor->column->name);
}

static bool find_greatest(search *self, const dv_edge *last, dv_error *err)
{
    const dv_column *column = self->cursor->column;
    dv_table table = *self->cursor->plan.table;
    dv_term term = {DV_TERM_COLUMN, .text = column->name};
    dv_read_plan plan = {.table = self->cursor->plan.table,
                         .selection = &term,
                         .selection_count = 1,
                         .part = self->cursor->plan.part};
    if (table.schemaless) {
        table.columns = column;
        table.column_count = 1;
        table.key_count = 0;
        table.lists_every_field = false;
        plan.table = &table;
    }
    if (!self->store->driver->sorts)
        return visit_rows(self, &plan, take_greater, err);
    plan.part.limit = 1;
    dv_read_plan nulls = plan;
    dv_part_add(&nulls.part, (dv_condition){.column = column, .relation = DV_IS_NULL}, self->arena);
    dv_ordering order = {column, .descending = true};
    plan.part.order = &order;
    plan.part.order_count = 1;
    if (!visit_rows(self, &nulls, refuse_null, err) || !visit_rows(self, &plan, take_value, err))
        return false;
    order.descending = false;
    return !table.schemaless || self->edge->value.tag == DV_UNSET ||
           (visit_rows(self, &plan, check_alike, err) &&
            (!last->hashes || check_alike(self, &last->value, err)));
}

static bool take_hash(search *self, const dv_cell *row, dv_error *err)
{
    uint64_t hash = row ? dv_row_hash(self->cursor, row) : dv_exact_hash(&self->edge->value, 0);
    if (row)
        self->edge->mark = dv_cursor_hash(self->cursor, row);
    return g_array_append_val(self->edge->hashes, hash)->len <= MOST_EDGE_ROWS ||
           dv_fail(err,
                   "job.cursor: more than %d rows share the last value of %s; choose a finer "
                   "column",
                   MOST_EDGE_ROWS, self->cursor->column->name);
}

static int compare_hashes(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

bool dv_find_edge(dv_store *store, const dv_cursor_plan *self, const dv_edge *last, dv_edge *edge,
                  dv_arena *arena, dv_error *err)
{
    search state = {store, self, edge, .arena = arena};
    if (!find_greatest(&state, last, err))
        return false;
    if (edge->value.tag == DV_UNSET)
        return true;
    dv_read_plan plan = self->plan;
    /* Cassandra takes no equality beside another condition on the same column. */
    dv_part_add(&plan.part, (dv_condition){self->column, DV_AT_LEAST, edge->value}, arena);
    dv_part_add(&plan.part, (dv_condition){self->column, DV_AT_MOST, edge->value}, arena);
    if (store->driver->sorts) {
        /* One statement can use an index. The cursor never moves back. */
        plan.part.limit = MOST_EDGE_ROWS + 1;
        if (last->hashes)
            dv_part_add(&plan.part, (dv_condition){self->column, DV_AT_LEAST, last->value}, arena);
    } else if (last->hashes) {
        dv_cell found = edge->value;
        if (!take_greater(&state, &last->value, err))
            return false;
        if (dv_exact_hash(&found, 0) != dv_exact_hash(&edge->value, 0))
            return true;
    }
    edge->hashes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    if (!visit_rows(&state, &plan, take_hash, err))
        return false;
    g_array_sort(edge->hashes, compare_hashes);
    return true;
}

bool dv_edge_claim(const dv_edge *edge, atomic_bool *met, uint64_t hash)
{
    const uint64_t *hashes = (const uint64_t *)edge->hashes->data;
    size_t low = 0, count = edge->hashes->len;
    /* Equal hashes are claimed from the left, so the first free one can be bisected for. */
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (hashes[middle] < hash || (hashes[middle] == hash && met[middle]))
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && hashes[low] == hash; low++)
        if (!atomic_exchange(&met[low], true))
            return true;
    return false;
}

static bool take_again(search *self, const dv_cell *row, G_GNUC_UNUSED dv_error *err)
{
    uint64_t unread = dv_exact_hash(&self->edge->value, 0);
    uint64_t hash = row ? dv_row_hash(self->cursor, row) : unread;
    if (dv_edge_claim(self->edge, self->met, row ? dv_row_hash(self->former, row) : unread))
        g_array_append_val(self->hashes, hash);
    return true;
}

bool dv_edge_rehash(dv_store *store, const dv_cursor_plan *self, const char *const *columns,
                    dv_edge *edge, bool *done, dv_arena *arena, dv_error *err)
{
    dv_cursor_plan former;
    *done = dv_cursor_plan_former(self, columns, &former, arena);
    if (!*done)
        return true;
    dv_part_add(&former.plan.part, (dv_condition){self->column, DV_AT_LEAST, edge->value}, arena);
    dv_part_add(&former.plan.part, (dv_condition){self->column, DV_AT_MOST, edge->value}, arena);
    g_autoptr(GArray) hashes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    search state = {store, self,    edge,
                    arena, &former, dv_arena_new(arena, atomic_bool, edge->hashes->len),
                    hashes};
    if (!visit_rows(&state, &former.plan, take_again, err))
        return false;
    *done = hashes->len > 0;
    g_array_sort(hashes, compare_hashes);
    g_array_unref(edge->hashes);
    edge->hashes = g_steal_pointer(&hashes);
    return true;
}

bool dv_edge_is_new(const dv_edge *edge, const dv_edge *last)
{
    size_t had = 0, count = last->hashes ? last->hashes->len : 0;
    for (size_t i = 0; edge->hashes && i < edge->hashes->len; i++, had++) {
        uint64_t hash = g_array_index(edge->hashes, uint64_t, i);
        while (had < count && g_array_index(last->hashes, uint64_t, had) < hash)
            had++;
        if (had == count || g_array_index(last->hashes, uint64_t, had) != hash)
            return true;
    }
    return false;
}

static void set_bytes(cJSON *object, const char *name, const void *bytes, size_t size)
{
    g_autofree char *text = g_base64_encode(bytes, size);
    cJSON_AddStringToObject(object, name, text);
}

static dv_slice get_bytes(const cJSON *object, const char *name, dv_arena *arena)
{
    const char *text = dv_json_text(object, name);
    gsize size = 0;
    g_autofree char *bytes = (char *)g_base64_decode(text ? text : "", &size);
    return (dv_slice){dv_arena_copy(arena, (dv_slice){bytes, size}), size};
}

cJSON *dv_edge_to_json(const dv_edge *edge)
{
    const dv_cell *value = &edge->value;
    cJSON *object = cJSON_CreateObject();
    cJSON_AddNumberToObject(object, "tag", value->tag);
    cJSON_AddNumberToObject(object, "fraction", value->nanos);
    if (dv_cell_has_bytes(value))
        set_bytes(object, "value", value->bytes, value->size);
    else
        set_bytes(object, "value", &value->integer, sizeof value->integer);
    set_bytes(object, "mark", &edge->mark, sizeof edge->mark);
    set_bytes(object, "rows", edge->hashes->data, edge->hashes->len * sizeof(uint64_t));
    return object;
}

bool dv_edge_from_json(const cJSON *object, dv_edge *edge, dv_arena *arena)
{
    if (!object)
        return true;
    uint64_t tag = dv_json_count(object, "tag");
    dv_slice value = get_bytes(object, "value", arena), mark = get_bytes(object, "mark", arena);
    dv_slice rows = get_bytes(object, "rows", arena);
    if (tag <= DV_NULL || tag > DV_BSON || mark.size != sizeof edge->mark ||
        (tag < DV_TEXT && value.size != sizeof(int64_t)))
        return false;
    edge->value = dv_bytes_cell((dv_tag)tag, value.data, value.size);
    if (!dv_cell_has_bytes(&edge->value)) {
        edge->value.nanos = (uint32_t)dv_json_count(object, "fraction");
        memcpy(&edge->value.integer, value.data, value.size);
    }
    memcpy(&edge->mark, mark.data, mark.size);
    edge->hashes = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(uint64_t)), rows.data,
                                       (guint)(rows.size / sizeof(uint64_t)));
    return true;
}

void dv_edge_clear(dv_edge *edge)
{
    if (edge->hashes)
        g_array_unref(edge->hashes);
    *edge = (dv_edge){0};
}
