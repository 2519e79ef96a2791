/* For a table with no schema: the first slot of each row takes in the others, as one document. */
#include "codec/json/bson.h"
#include "mapping/binding.h"

typedef struct composer {
    const dv_binding *binding;
    dv_batch *batch;
    size_t row;
    dv_cell *cells;
    dv_buffer out;
    uint64_t unset;
} composer;

/* The kinds for which a string would stand in, where BSON's own type is too narrow. */
static const char *narrowness(const dv_type *type)
{
    if (type->kind == DV_KIND_DECIMAL || type->kind == DV_KIND_VARINT)
        return "BSON's decimals keep 34 digits; give the field the type text in schema.types";
    if (type->kind == DV_KIND_DATE || type->kind == DV_KIND_TIMESTAMP)
        return "BSON's dates cannot keep it; give the field the type text in schema.types";
    return NULL;
}

static bson_type_t add_value(composer *self, const dv_type *type, dv_cell cell, dv_error *err)
{
    bool has_width = type->kind == DV_KIND_INTEGER;
    if (cell.tag == DV_INT && !has_width && cell.integer >= INT32_MIN && cell.integer <= INT32_MAX)
        return dv_bson_add_int32(&self->out, (int32_t)cell.integer);
    if (cell.tag == DV_TEXT && type->kind == DV_KIND_JSON)
        cell.tag = DV_JSON;
    bson_type_t written =
        dv_bson_add_cell(self->binding->mapping->scalars, type, &cell, &self->out, err);
    if (written != BSON_TYPE_UTF8 || !narrowness(type))
        return written;
    dv_reject(err, "%s", narrowness(type));
    return BSON_TYPE_EOD;
}

/* Leaves the slot unset, so that it is added once. */
static void add_slot(composer *self, size_t index)
{
    const dv_slot *slot = &self->binding->mapping->plan.slots[index];
    dv_cell *cell = &self->cells[index];
    if (cell->tag == DV_UNSET)
        return;
    dv_error err;
    size_t member = dv_bson_begin_member(&self->out, dv_slice_of(slot->name));
    if (!dv_bson_end_member(&self->out, member, add_value(self, slot->type, *cell, &err)))
        dv_batch_reject(self->batch, self->row, DV_STAGE_MAPPING, slot->name, err.text);
    cell->tag = DV_UNSET;
}

/* Adds the slot that reads this field, in its place. Returns whether the mapping accounts for it.
 */
static bool replace_field(composer *self, dv_slice key)
{
    const dv_projection *projection = &self->binding->projection;
    const dv_mapping *mapping = self->binding->mapping;
    bool replaced = false;
    for (size_t i = 1; i < projection->width; i++) {
        const dv_field *field = &projection->fields[i];
        if (field->kind == DV_FIELD_NAME && dv_slice_equal(field->name, key)) {
            add_slot(self, i);
            return true;
        }
        replaced |= dv_slice_is(key, mapping->plan.slots[i].name);
    }
    for (size_t i = 0; i < mapping->syntax.excluded_count; i++)
        replaced |= dv_slice_is(key, mapping->syntax.excluded[i]);
    return replaced;
}

static void add_fields(composer *self, dv_slice document)
{
    for (bson_iter_t member = dv_bson_members(document); bson_iter_next(&member);) {
        dv_slice key = dv_bson_key(&member), raw = dv_bson_raw(&member);
        if (replace_field(self, key))
            continue;
        if (BSON_ITER_HOLDS_NULL(&member) && self->binding->mapping->null_to_unset) {
            self->unset++;
            continue;
        }
        dv_bson_end_member(&self->out, dv_bson_begin_member(&self->out, key),
                           bson_iter_type(&member));
        dv_buffer_add(&self->out, raw.data, raw.size);
    }
}

uint64_t dv_compose_documents(const dv_binding *binding, dv_batch *batch)
{
    const dv_mapping *mapping = binding->mapping;
    if (binding->projection.fields[0].kind == DV_FIELD_WHOLE && batch->width == 1 &&
        mapping->syntax.excluded_count == 0 && !mapping->null_to_unset)
        return 0;
    composer self = {.binding = binding, .batch = batch};
    for (; self.row < batch->count; self.row++) {
        if (batch->records[self.row].problem)
            continue;
        self.cells = dv_batch_row(batch, self.row);
        self.out.size = 0;
        size_t start = dv_bson_begin(&self.out);
        if (self.cells[0].tag == DV_BSON)
            add_fields(&self, dv_cell_slice(&self.cells[0]));
        for (size_t i = 1; i < batch->width; i++)
            add_slot(&self, i);
        dv_bson_end(&self.out, start);
        self.cells[0] = dv_bytes_cell(
            DV_BSON, dv_arena_copy(&batch->arena, dv_buffer_slice(&self.out)), self.out.size);
    }
    dv_buffer_clear(&self.out);
    return self.unset;
}
