#include "job/increment/cursor.h"

#include "codec/json/bson.h"
#include "job/part.h"

static uint64_t seed_of(const char *column)
{
    dv_cell name = dv_bytes_cell(DV_TEXT, column, strlen(column));
    return dv_cell_hash(&name, 0) | 1;
}

bool dv_cursor_plan_init(dv_cursor_plan *self, const dv_read_plan *plan, const char *cursor,
                         dv_arena *arena, dv_error *err)
{
    const dv_table *table = plan->table;
    *self =
        (dv_cursor_plan){.plan = *plan,
                         .column = dv_compared_column(table, cursor, "job.cursor", arena, err),
                         .term = SIZE_MAX,
                         .in_document = table->schemaless && table->column_count == 1 &&
                                        table->columns[0].type == dv_plain_type(DV_KIND_DOCUMENT),
                         .seeds = dv_arena_new(arena, uint64_t, plan->selection_count)};
    if (!self->column)
        return false;
    /* What a function such as ttl() gives changes by itself, so it has no seed. */
    for (size_t i = 0; i < plan->selection_count; i++) {
        const dv_term *term = &plan->selection[i];
        if (term->kind != DV_TERM_COLUMN)
            continue;
        self->seeds[i] = seed_of(term->text);
        if (self->in_document || strcmp(term->text, self->column->name) == 0)
            self->term = i;
    }
    return self->term != SIZE_MAX || table->lists_every_field ||
           dv_fail(err, "job.cursor: %s must be among the fields that are read", cursor);
}

uint64_t dv_exact_hash(const dv_cell *cell, uint64_t seed)
{
    if (dv_cell_is_absent(cell))
        return 0;
    bool has_fraction = cell->tag == DV_TIMESTAMP || cell->tag == DV_DECIMAL;
    return dv_cell_hash(cell, seed + (has_fraction ? cell->nanos : 0));
}

uint64_t dv_row_hash(const dv_cursor_plan *self, const dv_cell *row)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < self->plan.selection_count; i++)
        sum += self->seeds[i] ? dv_exact_hash(&row[i], self->seeds[i]) : 0;
    return sum;
}

uint64_t dv_cursor_hash(const dv_cursor_plan *self, const dv_cell *row)
{
    if (self->term == SIZE_MAX)
        return 0;
    if (!self->in_document)
        return dv_exact_hash(&row[self->term], 0);
    bson_iter_t top = dv_bson_members(dv_cell_slice(&row[self->term])), field;
    if (!bson_iter_find_descendant(&top, self->column->name, &field))
        return 0;
    dv_slice raw = dv_bson_raw(&field);
    return dv_exact_hash(&(dv_cell){DV_BLOB, .size = (uint32_t)raw.size, .bytes = raw.data}, 0);
}

static bool plan_former(const dv_cursor_plan *self, const char *const *columns,
                        dv_cursor_plan *former, dv_arena *arena)
{
    size_t count = self->plan.selection_count, most = count + g_strv_length((char **)columns);
    dv_term *terms = dv_arena_new(arena, dv_term, most);
    memcpy(terms, self->plan.selection, count * sizeof *terms);
    *former = (dv_cursor_plan){.plan = self->plan, .seeds = dv_arena_new(arena, uint64_t, most)};
    former->plan.selection = terms;
    for (; *columns; columns++) {
        if (!dv_table_column(self->plan.table, *columns))
            return false;
        size_t i = 0;
        while (i < count && (terms[i].kind != DV_TERM_COLUMN || former->seeds[i] ||
                             strcmp(terms[i].text, *columns) != 0))
            i++;
        if (i == count)
            terms[count++] = (dv_term){DV_TERM_COLUMN, .text = *columns};
        former->seeds[i] = seed_of(*columns);
    }
    former->plan.selection_count = count;
    return true;
}

/* A collection has only the columns that the job names, so it is given the former ones too. */
static const dv_table *with_fields(const dv_table *table, const char *const *names, dv_arena *arena)
{
    dv_table *wider = dv_arena_new(arena, dv_table, 1);
    dv_column *columns =
        dv_arena_new(arena, dv_column, table->column_count + g_strv_length((char **)names));
    *wider = *table;
    wider->columns = memcpy(columns, table->columns, table->column_count * sizeof *columns);
    wider->lists_every_field = false;
    const dv_type *type =
        columns->type == &dv_bson_value_type ? columns->type : dv_plain_type(DV_KIND_ANY);
    for (; *names; names++)
        if (!dv_table_column(wider, *names))
            columns[wider->column_count++] = (dv_column){.name = *names, .type = type};
    return wider;
}

bool dv_cursor_plan_former(const dv_cursor_plan *self, const char *const *columns,
                           dv_cursor_plan *former, dv_arena *arena)
{
    dv_cursor_plan now = *self;
    if (self->plan.table->schemaless && !self->in_document)
        now.plan.table = with_fields(self->plan.table, columns, arena);
    return plan_former(&now, columns, former, arena);
}
