#include "connector/columnar/arrow/builder.h"

#include "codec/calendar.h"
#include "connector/columnar/arrow/column.h"
#include "connector/columnar/file_type.h"

struct dv_builder {
    dv_layout layout;
    size_t width;
    int32_t scale;
    dv_buffer validity, values, data;
    struct dv_builder *parts; /* A map has one, the struct of its entries. */
    size_t part_count;
    int64_t length, nulls;
    const void *buffers[3];
    struct ArrowArray array;
};

/* What they describe is the arena's, or the builder's. */
static void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array)
{
    array->release = NULL;
}

static const char *metadata_of(const char *key, const char *value, dv_arena *arena)
{
    uint32_t pairs = 1, key_size = (uint32_t)strlen(key), value_size = (uint32_t)strlen(value);
    char *bytes = dv_arena_alloc(arena, 3 * sizeof pairs + key_size + value_size);
    char *at = dv_rows_copy(dv_rows_copy(bytes, &pairs, 4), &key_size, 4);
    dv_rows_copy(dv_rows_copy(dv_rows_copy(at, key, key_size), &value_size, 4), value, value_size);
    return bytes;
}

static const char *lay_out(dv_builder *self, dv_layout layout, size_t width, const char *format)
{
    self->layout = layout;
    self->width = width;
    return format;
}

static const char *lay_out_integer(dv_builder *self, const dv_type *type)
{
    if (type->min >= INT8_MIN && type->max <= INT8_MAX)
        return lay_out(self, DV_LAYOUT_SIGNED, 1, "c");
    if (type->min >= INT16_MIN && type->max <= INT16_MAX)
        return lay_out(self, DV_LAYOUT_SIGNED, 2, "s");
    if (type->min >= INT32_MIN && type->max <= INT32_MAX)
        return lay_out(self, DV_LAYOUT_SIGNED, 4, "i");
    return lay_out(self, DV_LAYOUT_SIGNED, 8, "l");
}

/* Returns the format string. */
static const char *choose_layout(dv_builder *self, const dv_type *type, dv_arena *arena)
{
    char unit = "smun"[MIN(type->scale / 3, 3)];
    self->scale = type->scale;
    switch (dv_file_type_is_text(type) ? DV_KIND_TEXT : type->kind) {
    case DV_KIND_BOOLEAN:
        return lay_out(self, DV_LAYOUT_BOOLEAN, 0, "b");
    case DV_KIND_INTEGER:
        return lay_out_integer(self, type);
    case DV_KIND_FLOAT:
        return lay_out(self, DV_LAYOUT_FLOAT, 4, "f");
    case DV_KIND_DOUBLE:
        return lay_out(self, DV_LAYOUT_DOUBLE, 8, "g");
    case DV_KIND_DECIMAL:
        return lay_out(self, DV_LAYOUT_DECIMAL, 16,
                       dv_arena_printf(arena, "d:%u,%d", type->length, type->scale));
    case DV_KIND_BLOB:
        return lay_out(self, DV_LAYOUT_BYTES, 4, "z");
    case DV_KIND_UUID:
        return lay_out(self, DV_LAYOUT_FIXED, 16, "w:16");
    case DV_KIND_DATE:
        return lay_out(self, DV_LAYOUT_SIGNED, 4, "tdD");
    case DV_KIND_TIME:
        return lay_out(self, DV_LAYOUT_TIME, 8, dv_arena_printf(arena, "tt%c", unit));
    case DV_KIND_TIMESTAMP:
        return lay_out(
            self, DV_LAYOUT_TIMESTAMP, 8,
            dv_arena_printf(arena, "ts%c:%s", unit, type->flags & DV_TYPE_LOCAL ? "" : "UTC"));
    case DV_KIND_LIST:
    case DV_KIND_SET:
    case DV_KIND_VECTOR:
        return lay_out(self, DV_LAYOUT_LIST, 4, "+l");
    case DV_KIND_MAP:
        return lay_out(self, DV_LAYOUT_MAP, 4, "+m");
    case DV_KIND_TUPLE:
    case DV_KIND_STRUCT:
        return lay_out(self, DV_LAYOUT_STRUCT, 0, "+s");
    default:
        return lay_out(self, DV_LAYOUT_BYTES, 4, "u");
    }
}

static const char *mark_of(const dv_type *type, dv_columnar_format format, dv_arena *arena)
{
    bool is_text = dv_file_type_is_text(type) || type->flags & DV_TYPE_OBJECT_ID;
    if (format == DV_PARQUET && (type->kind == DV_KIND_UUID || type->kind == DV_KIND_JSON))
        return metadata_of("ARROW:extension:name",
                           type->kind == DV_KIND_UUID ? "arrow.uuid" : "arrow.json", arena);
    bool is_marked = is_text || type->kind == DV_KIND_JSON || dv_type_is_nested(type);
    const char *word = is_marked ? dv_kind_mark(type->kind) : NULL;
    return word ? metadata_of(DV_KIND_KEY, word, arena) : NULL;
}

static void make(dv_builder *self, const dv_type *type, const char *name, dv_columnar_format format,
                 dv_arena *arena, struct ArrowSchema *schema)
{
    *schema = (struct ArrowSchema){.format = choose_layout(self, type, arena),
                                   .name = name,
                                   .metadata = mark_of(type, format, arena),
                                   .flags = ARROW_FLAG_NULLABLE,
                                   .release = release_schema};
    bool is_map = type->kind == DV_KIND_MAP;
    const dv_type entries = {.kind = DV_KIND_STRUCT,
                             .parts = type->parts,
                             .part_names = (const char *const[]){"key", "value"},
                             .part_count = 2};
    size_t count = self->part_count = is_map ? 1 : type->part_count;
    self->parts = dv_arena_new(arena, dv_builder, count);
    self->array.children = dv_arena_new(arena, struct ArrowArray *, count);
    schema->children = dv_arena_new(arena, struct ArrowSchema *, count);
    schema->n_children = (int64_t)count;
    for (size_t i = 0; i < count; i++) {
        const char *part = type->kind == DV_KIND_STRUCT  ? type->part_names[i]
                           : type->kind == DV_KIND_TUPLE ? dv_arena_printf(arena, "_%zu", i + 1)
                           : is_map                      ? "entries"
                                                         : "element";
        schema->children[i] = dv_arena_new(arena, struct ArrowSchema, 1);
        self->array.children[i] = &self->parts[i].array;
        make(&self->parts[i], is_map ? &entries : type->parts[i], part, format, arena,
             schema->children[i]);
    }
    if (is_map)
        (*schema->children)->flags = (*(*schema->children)->children)->flags = 0;
}

dv_builder *dv_builder_new(const dv_rows_heading *heading, dv_columnar_format format,
                           dv_arena *arena, struct ArrowSchema *schema)
{
    const dv_type **types = dv_arena_new(arena, const dv_type *, heading->count);
    const char **names = dv_arena_new(arena, const char *, heading->count);
    for (size_t i = 0; i < heading->count; i++) {
        types[i] = heading->fields[i].type;
        names[i] = heading->fields[i].name.data;
    }
    dv_type row = {DV_KIND_STRUCT, .parts = types, .part_names = names,
                   .part_count = heading->count};
    dv_builder *builder = dv_arena_new(arena, dv_builder, 1);
    make(builder, &row, "", format, arena, schema);
    dv_builder_reset(builder);
    return builder;
}

void dv_builder_clear(dv_builder *builder)
{
    dv_buffer_clear(&builder->validity);
    dv_buffer_clear(&builder->values);
    dv_buffer_clear(&builder->data);
    for (size_t i = 0; i < builder->part_count; i++)
        dv_builder_clear(&builder->parts[i]);
}

DV_HOT void add_bit(dv_buffer *bits, int64_t index, bool bit)
{
    if (index % 8 == 0)
        dv_buffer_add_byte(bits, 0);
    ((uint8_t *)bits->data)[index / 8] |= (uint8_t)(bit << index % 8);
}

/* Its first `width` bytes, which are the least significant. */
DV_HOT void add_number(dv_builder *self, __int128 number)
{
    memcpy(dv_buffer_reserve(&self->values, sizeof number), &number, sizeof number);
    self->values.size += self->width;
}

DV_HOT void add_scalar(dv_builder *self, const dv_cell *cell)
{
    float single;
    switch (self->layout) {
    case DV_LAYOUT_BOOLEAN:
        add_bit(&self->values, self->length, cell->integer);
        break;
    case DV_LAYOUT_FLOAT:
        single = (float)cell->real;
        dv_buffer_add(&self->values, &single, sizeof single);
        break;
    case DV_LAYOUT_BYTES:
        dv_buffer_add(&self->data, cell->bytes, cell->size);
        add_number(self, self->data.size);
        break;
    case DV_LAYOUT_TIME:
        add_number(self, self->scale == 9 ? cell->integer : cell->integer / 1000);
        break;
    case DV_LAYOUT_TIMESTAMP:
        add_number(self, (__int128)cell->integer * dv_powers_of_ten[self->scale] +
                             cell->nanos / (uint32_t)dv_powers_of_ten[9 - self->scale]);
        break;
    default:
        if (dv_cell_has_bytes(cell))
            dv_buffer_add(&self->values, cell->bytes, 16);
        else
            add_number(self, cell->integer);
    }
}

static const char *add_value(dv_builder *self, const char *at);

/* With `at` NULL, adds nulls. */
static const char *add_members(dv_builder *self, const char *at)
{
    for (size_t i = 0; i < self->part_count; i++)
        at = add_value(&self->parts[i], at);
    self->length++;
    return at;
}

static const char *add_value(dv_builder *self, const char *at)
{
    dv_cell cell = {.tag = DV_NULL};
    if (at)
        at = dv_rows_take(at, &cell);
    add_bit(&self->validity, self->length, cell.tag != DV_NULL);
    self->nulls += cell.tag == DV_NULL;
    if (self->layout == DV_LAYOUT_STRUCT) {
        const char *end = add_members(self, cell.tag == DV_NULL ? NULL : at);
        return end ? end : at;
    }
    if (self->part_count == 0) {
        add_scalar(self, &cell);
    } else {
        bool is_map = self->layout == DV_LAYOUT_MAP;
        for (uint32_t i = 0; i < cell.size >> is_map; i++)
            at = is_map ? add_members(self->parts, at) : add_value(self->parts, at);
        add_number(self, self->parts->length);
    }
    self->length++;
    return at;
}

void dv_builder_add(dv_builder *builder, const char *record)
{
    add_members(builder, record + 4);
}

struct ArrowArray *dv_builder_batch(dv_builder *builder)
{
    for (size_t i = 0; i < builder->part_count; i++)
        dv_builder_batch(&builder->parts[i]);
    builder->buffers[0] = builder->nulls > 0 ? builder->validity.data : NULL;
    builder->buffers[1] = dv_buffer_slice(&builder->values).data;
    builder->buffers[2] = dv_buffer_slice(&builder->data).data;
    dv_layout layout = builder->layout;
    builder->array = (struct ArrowArray){
        .length = builder->length,
        .null_count = builder->nulls,
        .n_buffers = layout == DV_LAYOUT_STRUCT ? 1 : 2 + (layout == DV_LAYOUT_BYTES),
        .n_children = (int64_t)builder->part_count,
        .buffers = builder->buffers,
        .children = builder->array.children,
        .release = release_array};
    return &builder->array;
}

void dv_builder_reset(dv_builder *builder)
{
    builder->validity.size = builder->values.size = builder->data.size = 0;
    builder->length = builder->nulls = 0;
    dv_layout layout = builder->layout;
    if (layout == DV_LAYOUT_BYTES || layout == DV_LAYOUT_LIST || layout == DV_LAYOUT_MAP)
        add_number(builder, 0);
    for (size_t i = 0; i < builder->part_count; i++)
        dv_builder_reset(&builder->parts[i]);
}
