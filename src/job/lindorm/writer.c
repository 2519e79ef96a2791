/* The writer: the table, the column for each of the reader's, write times and the way of writing.
 */
#include "job/lindorm/translation.h"
#include "mapping/field_schema.h"
#include "mapping/syntax.h"

#define ROW_KEY "ROW"
#define DEFAULT_FAMILY "f:"
#define NO_COLUMN SIZE_MAX
/* Seconds or microseconds, taken for milliseconds, would lose to every write or hide later ones. */
#define WRITE_TIME                                                    \
    "IF(CAST(%s AS BIGINT) BETWEEN 1000000000000 AND 9999999999999, " \
    "timestamp_millis(CAST(%s AS BIGINT)), "                          \
    "raise_error('expected a write time in milliseconds, of 13 digits')) AS timeCol"

const char *const dv_lindorm_writer_keys[] = {
    "namespace",   "lindormTable", "columns",  "timestamp",   "timeCol",
    "compression", "writeMode",    "sortMode", "replication", NULL,
};

static bool is_service(const dv_translation *self)
{
    return dv_setting_bool(self->given, "lindorm.service");
}

static void set_for_target(dv_translation *self, const char *path, dv_value *value)
{
    g_autofree char *whole = g_strconcat(self->copies ? "target." : "", path, NULL);
    dv_translation_set(self, whole, value);
}

/* NULL where it is absent or refused. */
static dv_value *choice(dv_translation *self, const dv_value *writer, const char *key,
                        const char *const *choices)
{
    dv_value *value = dv_translation_scalar(self, writer, key);
    g_autofree char *lower = value ? g_ascii_strdown(value->text.data, -1) : NULL;
    if (!value || g_strv_contains(choices, lower))
        return value ? dv_translation_text(self, lower, value) : NULL;
    g_autofree char *all = g_strjoinv(", ", (char **)choices);
    dv_translation_refuse(self, value, key, "expected one of %s", all);
    return NULL;
}

static void translate_method(dv_translation *self, const dv_value *writer)
{
    dv_value *mode = choice(self, writer, "writeMode", DV_CHOICES("api", "bulkload"));
    dv_translation_set(self, "store.writeMode", mode);
    bool overridden = !mode || dv_setting_given(self->given, "store.writeMode");
    bool bulk =
        g_strcmp0(overridden ? dv_setting_text(self->given, "store.writeMode") : mode->text.data,
                  "bulkload") == 0;
    if (bulk && is_service(self))
        dv_translation_refuse(self, mode ? mode : writer, "writeMode",
                              "Lindorm takes files over no open protocol; use api");
    dv_value *compression =
        choice(self, writer, "compression", DV_CHOICES("zstd", "snappy", "gz", "lzo", "none"));
    if (compression && !bulk)
        dv_translation_pass_over(self, compression, "compression",
                                 "only writeMode bulkload makes files");
    else if (compression && g_strv_contains(DV_CHOICES("gz", "lzo"), compression->text.data))
        dv_translation_refuse(self, compression, "compression",
                              "davit writes SSTables with zstd, snappy or none");
    else
        set_for_target(self, "store.bulkload.compression", compression);
    const dv_value *sort = choice(self, writer, "sortMode", DV_CHOICES("row", "kv"));
    if (sort)
        dv_translation_pass_over(self, sort, "sortMode", "davit always sorts whole rows");
    const dv_value *copies = dv_translation_scalar(self, writer, "replication");
    if (copies && !g_ascii_string_to_unsigned(copies->text.data, 10, 1, G_MAXINT16, NULL, NULL))
        dv_translation_refuse(self, copies, "replication", "expected a whole number from 1");
    else if (copies)
        dv_translation_pass_over(self, copies, "replication",
                                 "the database decides how many copies it keeps");
}

static GDateTime *parse_timestamp(const char *text, GTimeZone *zone)
{
    guint64 millis;
    if (strlen(text) == 13 &&
        g_ascii_string_to_unsigned(text, 10, 1000000000000, G_MAXINT64, &millis, NULL)) {
        g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
        return g_date_time_add(epoch, (GTimeSpan)millis * G_TIME_SPAN_MILLISECOND);
    }
    g_auto(GStrv) parts = g_regex_split_simple(
        "^(\\d{4}-\\d\\d-\\d\\d) (\\d\\d:\\d\\d:\\d\\d)(?:[ .](\\d{3}))?$", text, G_REGEX_RAW, 0);
    if (!zone || g_strv_length(parts) < 4)
        return NULL;
    g_autofree char *iso = g_strconcat(parts[1], "T", parts[2], NULL);
    g_autoptr(GDateTime) whole = g_date_time_new_from_iso8601(iso, zone);
    GTimeSpan fraction = g_ascii_strtoll(parts[3], NULL, 10) * G_TIME_SPAN_MILLISECOND;
    return whole ? g_date_time_add(whole, fraction) : NULL;
}

static void translate_timestamp(dv_translation *self, const dv_value *stamp)
{
    g_autoptr(GTimeZone) zone =
        g_time_zone_new_identifier(dv_setting_text(self->given, "codec.timeZone"));
    g_autoptr(GDateTime) time = parse_timestamp(stamp->text.data, zone);
    g_autoptr(GDateTime) utc = time ? g_date_time_to_utc(time) : NULL;
    g_autofree char *text = utc ? g_date_time_format_iso8601(utc) : NULL;
    if (text)
        dv_translation_set_text(self, "schema.queryTimestamp", text, stamp);
    else
        dv_translation_refuse(self, stamp, "timestamp",
                              "expected milliseconds of 13 digits, or a time such as "
                              "2024-09-01 12:34:56.789 with an IANA name in codec.timeZone");
}

/* The position of the reader's time column, or NO_COLUMN. */
static size_t translate_times(dv_translation *self, const dv_value *writer)
{
    const dv_value *stamp = dv_translation_scalar(self, writer, "timestamp");
    const dv_value *column = dv_translation_scalar(self, writer, "timeCol");
    if (stamp)
        translate_timestamp(self, stamp);
    if (!column || dv_slice_is(column->text, "-1"))
        return NO_COLUMN;
    guint64 index;
    if (stamp)
        dv_translation_refuse(self, column, "timeCol", "give it or timestamp, but not both");
    else if (!self->columns)
        dv_translation_refuse(self, column, "timeCol", "it counts the columns of lindorm.reader");
    else if (g_ascii_string_to_unsigned(column->text.data, 10, 0, self->columns->items->len - 1,
                                        &index, NULL))
        return index;
    else
        dv_translation_refuse(self, column, "timeCol",
                              "expected -1, or a position in the reader's column from 0 to %u",
                              self->columns->items->len - 1);
    return NO_COLUMN;
}

static dv_value *write_time_of(dv_translation *self, const dv_value *column)
{
    g_auto(GStrv) parts = g_regex_split_simple("\\s+AS\\s+(?:\\w+|`[^`]*`)\\s*$", column->text.data,
                                               G_REGEX_CASELESS, 0);
    const char *bare = parts[0] ? parts[0] : "";
    g_autofree char *text = g_strdup_printf(WRITE_TIME, bare, bare);
    return dv_translation_text(self, text, column);
}

static void declare_type(dv_translation *self, const dv_value *column, const char *name,
                         const char *spelling)
{
    dv_pool *pool = &self->layers->pool;
    spelling = g_ascii_strcasecmp(spelling, "varchar") == 0     ? "string"
               : g_ascii_strcasecmp(spelling, "varbinary") == 0 ? "binary"
                                                                : spelling;
    dv_error err;
    const dv_type *type = dv_field_type_parse(spelling, &pool->arena, &err);
    if (!type) {
        dv_translation_refuse(self, column, "columns", "%s", err.text);
        return;
    }
    dv_translation_set(
        self, "schema.types",
        dv_value_nest(pool, DV_CHOICES(name), dv_translation_text(self, type->name, column)));
    dv_translation_set_text(self, "schema.onNewField", "add", column);
}

static void declare_row_key(dv_translation *self, const dv_value *column)
{
    if (is_service(self))
        dv_translation_refuse(self, column, "columns",
                              ROW_KEY " is the key of an HBase table, which neither CQL nor the "
                                      "MySQL protocol reaches");
    dv_value *key = dv_translation_list(self, column);
    g_ptr_array_add(key->items, dv_translation_text(self, ROW_KEY, column));
    dv_translation_set(self, "schema.key", key);
}

/* Reads `[family:]name[||type]`, and returns the name that the table has for it. */
static const char *translate_column(dv_translation *self, const dv_value *column)
{
    const char *text = column->text.data, *bars = strstr(text, "||");
    const char *name =
        dv_arena_copy(&self->layers->pool.arena,
                      dv_slice_trim((dv_slice){text, bars ? (size_t)(bars - text) : strlen(text)}));
    if (bars && strcmp(name, ROW_KEY) == 0)
        declare_row_key(self, column);
    const char *colon = strchr(name, ':');
    if (colon && (!is_service(self) || g_str_has_prefix(name, DEFAULT_FAMILY)))
        name = colon + 1;
    if (!*name)
        dv_translation_refuse(self, column, "columns", "expected [family:]name[||type]");
    else if (bars)
        declare_type(self, column, name, bars + 2);
    return name;
}

/* The time column is loaded too only where the writer has a column for it. */
static void translate_columns(dv_translation *self, const dv_value *columns, size_t time)
{
    size_t count = columns->items->len, fields = self->columns ? self->columns->items->len : count;
    size_t left_out = count + 1 == fields ? time : NO_COLUMN;
    if (count != fields && left_out == NO_COLUMN) {
        dv_translation_refuse(self, columns, "columns",
                              "there are %zu, and the reader's column has %zu; they go together in "
                              "order, and only the one at timeCol may be left out",
                              count, fields);
        return;
    }
    g_autoptr(GString) mapping = g_string_new(NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < count; i++) {
        const dv_value *column = dv_value_item(columns, i);
        const char *name = translate_column(self, column);
        if (!g_hash_table_add(seen, (char *)name))
            dv_translation_refuse(self, column, "columns",
                                  "an earlier one also fills the column %s; outside Lindorm a "
                                  "family is no part of a name",
                                  name);
        g_string_append_printf(mapping, "%s%zu=", i > 0 ? ", " : "", i + (i >= left_out));
        dv_append_mapped_name(mapping, name);
    }
    if (time != NO_COLUMN && self->columns) {
        GPtrArray *items = self->columns->items;
        size_t place = left_out == NO_COLUMN ? fields : time;
        g_ptr_array_set_size(items, (int)MAX(fields, place + 1));
        items->pdata[place] = write_time_of(self, items->pdata[time]);
        g_string_append_printf(mapping, ", %zu=writetime(*)", place);
    }
    dv_translation_set_text(self, "schema.mapping", mapping->str, columns);
}

void dv_translate_writer(dv_translation *self, const dv_value *writer)
{
    dv_translation_require(self, writer, DV_CHOICES("namespace", "lindormTable", "columns"));
    set_for_target(self, "schema.keyspace", dv_translation_scalar(self, writer, "namespace"));
    set_for_target(self, "schema.table", dv_translation_scalar(self, writer, "lindormTable"));
    translate_method(self, writer);
    size_t time = translate_times(self, writer);
    const dv_value *columns = dv_translation_texts(self, writer, "columns");
    if (columns)
        translate_columns(self, columns, time);
}
