#include "connector/columnar/arrow/column.h"

#include <stdlib.h>

#include "connector/columnar/arrow/orc_range.h"
#include "connector/columnar/rows.h"
#include "core/bounds.h"

#define MAX_NAME_BYTES 200

typedef struct describer {
    const dv_arrow_file *file;
    dv_arena *arena;
    bool binary_is_text, too_deep;
    dv_calendar calendar, int96_calendar;
    int leaves, orc_ids;
} describer;

#define INTEGER(NAME, MIN, MAX)                                     \
    {                                                               \
        DV_KIND_INTEGER, .name = (NAME), .min = (MIN), .max = (MAX) \
    }
#define PLAIN(KIND, NAME)              \
    {                                  \
        DV_KIND_##KIND, .name = (NAME) \
    }

/* By the start of a format string. */
static const struct {
    const char *format;
    dv_layout layout;
    int32_t width;
    dv_type type;
} formats[] = {
    {"n", DV_LAYOUT_NULL, 0, PLAIN(ANY, "null")},
    {"b", DV_LAYOUT_BOOLEAN, 0, PLAIN(BOOLEAN, "boolean")},
    {"c", DV_LAYOUT_SIGNED, 1, INTEGER("tinyint", INT8_MIN, INT8_MAX)},
    {"s", DV_LAYOUT_SIGNED, 2, INTEGER("smallint", INT16_MIN, INT16_MAX)},
    {"i", DV_LAYOUT_SIGNED, 4, INTEGER("int", INT32_MIN, INT32_MAX)},
    {"l", DV_LAYOUT_SIGNED, 8, INTEGER("bigint", INT64_MIN, INT64_MAX)},
    {"C", DV_LAYOUT_UNSIGNED, 1, INTEGER("smallint", INT16_MIN, INT16_MAX)},
    {"S", DV_LAYOUT_UNSIGNED, 2, INTEGER("int", INT32_MIN, INT32_MAX)},
    {"I", DV_LAYOUT_UNSIGNED, 4, INTEGER("bigint", INT64_MIN, INT64_MAX)},
    {"L", DV_LAYOUT_UNSIGNED, 8, {DV_KIND_DECIMAL, .name = "decimal(20,0)", .length = 20}},
    {"e", DV_LAYOUT_HALF, 2, PLAIN(FLOAT, "float")},
    {"f", DV_LAYOUT_FLOAT, 4, PLAIN(FLOAT, "float")},
    {"g", DV_LAYOUT_DOUBLE, 8, PLAIN(DOUBLE, "double")},
    {"d:", DV_LAYOUT_DECIMAL, 16, PLAIN(DECIMAL, "decimal")},
    {"u", DV_LAYOUT_BYTES, 4, PLAIN(TEXT, "text")},
    {"U", DV_LAYOUT_BYTES, 8, PLAIN(TEXT, "text")},
    {"vu", DV_LAYOUT_VIEW, 16, PLAIN(TEXT, "text")},
    {"z", DV_LAYOUT_BYTES, 4, PLAIN(BLOB, "blob")},
    {"Z", DV_LAYOUT_BYTES, 8, PLAIN(BLOB, "blob")},
    {"vz", DV_LAYOUT_VIEW, 16, PLAIN(BLOB, "blob")},
    {"w:", DV_LAYOUT_FIXED, 0, PLAIN(BLOB, "blob")},
    {"tdD", DV_LAYOUT_DATE, 4, PLAIN(DATE, "date")},
    {"tdm", DV_LAYOUT_DATE, 8, PLAIN(DATE, "date")},
    {"tts", DV_LAYOUT_TIME, 4, PLAIN(TIME, "time")},
    {"ttm", DV_LAYOUT_TIME, 4, PLAIN(TIME, "time")},
    {"tt", DV_LAYOUT_TIME, 8, PLAIN(TIME, "time")},
    {"ts", DV_LAYOUT_TIMESTAMP, 8, PLAIN(TIMESTAMP, "timestamp")},
    {"tD", DV_LAYOUT_DURATION, 8, PLAIN(DURATION, "duration")},
    {"+l", DV_LAYOUT_LIST, 4, PLAIN(LIST, "list")},
    {"+L", DV_LAYOUT_LIST, 8, PLAIN(LIST, "list")},
    {"+w:", DV_LAYOUT_FIXED_LIST, 0, PLAIN(LIST, "list")},
    {"+m", DV_LAYOUT_MAP, 4, PLAIN(MAP, "map")},
    {"+s", DV_LAYOUT_STRUCT, 0, PLAIN(STRUCT, "struct")},
    {"+us:", DV_LAYOUT_UNION, 1, PLAIN(ANY, "union")},
};

/* A mark counts only on a column of the kind that davit writes for it. */
static const struct {
    const char *word;
    dv_kind kind, written_as;
} marks[] = {
    {"varint", DV_KIND_VARINT, DV_KIND_TEXT},     {"decimal", DV_KIND_DECIMAL, DV_KIND_TEXT},
    {"uuid", DV_KIND_UUID, DV_KIND_TEXT},         {"inet", DV_KIND_INET, DV_KIND_TEXT},
    {"time", DV_KIND_TIME, DV_KIND_TEXT},         {"json", DV_KIND_JSON, DV_KIND_TEXT},
    {"duration", DV_KIND_DURATION, DV_KIND_TEXT}, {"set", DV_KIND_SET, DV_KIND_LIST},
    {"tuple", DV_KIND_TUPLE, DV_KIND_STRUCT},     {"objectid", DV_KIND_TEXT, DV_KIND_TEXT},
};

const char *dv_kind_mark(dv_kind kind)
{
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (marks[i].kind == kind)
            return marks[i].word;
    return NULL;
}

static dv_slice take_string(const char **at)
{
    dv_slice text = {*at + 4, dv_rows_u32(*at)};
    *at = text.data + text.size;
    return text;
}

static void apply_mark(dv_arrow_column *column, const char *metadata)
{
    const char *at = metadata + 4;
    for (uint32_t left = dv_rows_u32(metadata); left > 0; left--) {
        dv_slice key = take_string(&at), value = take_string(&at);
        for (size_t i = 0; dv_slice_is(key, DV_KIND_KEY) && i < G_N_ELEMENTS(marks); i++) {
            if (!dv_slice_is(value, marks[i].word) || column->type.kind != marks[i].written_as)
                continue;
            column->type.kind = marks[i].kind;
            column->type.name = marks[i].word;
            column->type.scale = marks[i].kind == DV_KIND_TIME ? 9 : 0;
            column->type.flags |= marks[i].kind == DV_KIND_TEXT ? DV_TYPE_OBJECT_ID : 0;
            if (marks[i].kind == DV_KIND_VARINT || marks[i].kind == DV_KIND_DECIMAL)
                column->tag = DV_NUMERAL;
        }
    }
}

static void read_decimal(const describer *self, dv_arrow_column *column)
{
    char *end;
    long digits = strtol(column->format + 2, &end, 10), scale = strtol(end + 1, &end, 10);
    if (*end == ',')
        column->width = (int32_t)strtol(end + 1, NULL, 10) / 8;
    if (scale < 0 || scale > digits)
        column->layout = DV_LAYOUT_UNKNOWN;
    column->type.length = (uint32_t)digits;
    column->type.scale = column->scale = (int32_t)CLAMP(scale, 0, digits);
    column->type.name = dv_arena_printf(self->arena, "decimal(%ld,%ld)", digits, scale);
}

static void read_format(const describer *self, dv_arrow_column *column)
{
    const char *format = column->format;
    size_t i = 0;
    while (i < G_N_ELEMENTS(formats) && !g_str_has_prefix(format, formats[i].format))
        i++;
    column->type = formats[i < G_N_ELEMENTS(formats) ? i : 0].type;
    if (i == G_N_ELEMENTS(formats))
        return;
    column->layout = formats[i].layout;
    column->width = formats[i].width;
    column->tag = column->type.kind == DV_KIND_TEXT ? DV_TEXT : DV_BLOB;
    column->calendar = self->calendar;
    if (column->layout == DV_LAYOUT_DECIMAL)
        read_decimal(self, column);
    if (column->layout == DV_LAYOUT_FIXED || column->layout == DV_LAYOUT_FIXED_LIST)
        column->width = (int32_t)strtol(strchr(format, ':') + 1, NULL, 10);
    if (column->layout >= DV_LAYOUT_TIME && column->layout <= DV_LAYOUT_DURATION)
        column->scale = format[2] == 's' ? 0 : format[2] == 'm' ? 3 : format[2] == 'u' ? 6 : 9;
    if (column->layout == DV_LAYOUT_TIME || column->layout == DV_LAYOUT_TIMESTAMP)
        column->type.scale = column->scale;
    if (column->layout == DV_LAYOUT_TIMESTAMP && format[4] == '\0') {
        column->type.flags = DV_TYPE_LOCAL;
        column->type.name = "datetime";
    }
}

static void describe_leaf(describer *self, dv_arrow_column *column)
{
    dv_arrow_leaf leaf = dv_arrow_leaf_kind(self->file, self->leaves++);
    bool is_fixed = column->layout == DV_LAYOUT_FIXED;
    bool is_blob = column->type.kind == DV_KIND_BLOB;
    if (leaf == DV_LEAF_INT96 && column->layout == DV_LAYOUT_TIMESTAMP) {
        column->is_int96 = column->has_int96 = true;
        column->calendar = self->int96_calendar;
        column->type = *dv_plain_type(DV_KIND_TIMESTAMP);
    } else if (leaf == DV_LEAF_UUID && is_fixed && column->width == 16) {
        column->tag = DV_UUID;
        column->type = *dv_plain_type(DV_KIND_UUID);
    } else if (leaf == DV_LEAF_INTERVAL && is_fixed && column->width == 12) {
        column->layout = DV_LAYOUT_INTERVAL;
        column->type = *dv_plain_type(DV_KIND_DURATION);
    } else if (leaf == DV_LEAF_JSON || leaf == DV_LEAF_ENUM ||
               (is_blob && !is_fixed && self->binary_is_text)) {
        column->tag = DV_TEXT;
        column->type = *dv_plain_type(leaf == DV_LEAF_JSON ? DV_KIND_JSON : DV_KIND_TEXT);
    }
}

static void compose_type(const describer *self, dv_arrow_column *column)
{
    dv_type *type = &column->type;
    const dv_type **parts = dv_arena_new(self->arena, const dv_type *, column->part_count);
    const char **names = dv_arena_new(self->arena, const char *, column->part_count);
    g_autoptr(GString) name = g_string_new(type->name);
    for (size_t i = 0; i < column->part_count; i++) {
        parts[i] = &column->parts[i].type;
        names[i] = column->parts[i].name.data;
        g_string_append(name, i > 0 ? ", " : "<");
        if (type->kind == DV_KIND_STRUCT)
            g_string_append_printf(name, "%s ", names[i]);
        g_string_append(name, parts[i]->name);
    }
    g_string_append_c(name, '>');
    if (name->len <= MAX_NAME_BYTES)
        type->name = dv_arena_copy(self->arena, dv_slice_of(name->str));
    type->flags = type->kind < DV_KIND_TUPLE ? DV_TYPE_NULL_ITEMS : 0;
    type->parts = parts;
    type->part_names = names;
    type->part_count = column->part_count;
    if (column->part_count == 0)
        *type = *dv_plain_type(DV_KIND_JSON);
}

static void describe(describer *self, const struct ArrowSchema *schema, dv_arrow_column *column,
                     int depth)
{
    *column = (dv_arrow_column){.name = dv_slice_of(schema->name ? schema->name : ""),
                                .format = schema->format,
                                .first_leaf = self->leaves,
                                .orc_id = self->orc_ids++};
    read_format(self, column);
    if ((self->too_deep |= depth > DV_MAX_NESTING))
        return;
    const struct ArrowSchema *parent = column->layout == DV_LAYOUT_MAP ? *schema->children : schema;
    column->part_count = schema->dictionary ? 1 : (size_t)parent->n_children;
    column->parts = dv_arena_new(self->arena, dv_arrow_column, column->part_count);
    for (size_t i = 0; i < column->part_count; i++) {
        dv_arrow_column *part = &column->parts[i];
        describe(self, schema->dictionary ? schema->dictionary : parent->children[i], part,
                 depth + 1);
        column->has_int96 |= part->has_int96;
        column->unknown = column->unknown ? column->unknown : part->unknown;
    }
    if (schema->dictionary) {
        column->layout = DV_LAYOUT_DICTIONARY;
        column->type = column->parts->type;
    } else if (*schema->format != '+') {
        describe_leaf(self, column);
    }
    if (schema->metadata && !schema->dictionary)
        apply_mark(column, schema->metadata);
    if (dv_type_is_nested(&column->type) && !schema->dictionary)
        compose_type(self, column);
    if (column->layout == DV_LAYOUT_UNKNOWN)
        column->unknown = column;
    column->leaf_end = self->leaves;
}

/* What Spark's footer says of the values that it began to write otherwise in `version`. */
static dv_calendar calendar_of(const dv_arrow_file *file, const char *version, const char *key,
                               dv_calendar otherwise)
{
    const char *writer = dv_arrow_footer_value(file, "org.apache.spark.version");
    if (!writer)
        return otherwise;
    return strverscmp(writer, version) < 0 || dv_arrow_footer_value(file, key) ? DV_JULIAN
                                                                               : DV_GREGORIAN;
}

dv_arrow_column *dv_describe_file(const dv_arrow_file *file, const dv_file_request *request,
                                  const struct ArrowSchema *schema, dv_arena *arena, dv_error *err)
{
    describer self = {
        .file = file,
        .arena = arena,
        .binary_is_text = request->binary_is_text,
        .calendar = calendar_of(file, "3.0.0", "org.apache.spark.legacyDateTime", DV_GREGORIAN),
        .int96_calendar =
            calendar_of(file, "3.1.0", "org.apache.spark.legacyINT96", DV_CALENDAR_UNSAID),
    };
    dv_slice tail;
    tail.data = dv_arrow_orc_tail(file, &tail.size);
    if (request->format == DV_ORC && dv_orc_is_julian(tail))
        self.calendar = DV_JULIAN;
    dv_arrow_column *row = dv_arena_new(arena, dv_arrow_column, 1);
    describe(&self, schema, row, 0);
    if (self.too_deep)
        dv_fail(err, "a column is nested deeper than the limit of %d", DV_MAX_NESTING);
    else if (row->part_count > DV_MAX_COLUMNS)
        dv_fail(err, "it has more columns than the limit of %d", DV_MAX_COLUMNS);
    else
        return row;
    return NULL;
}
