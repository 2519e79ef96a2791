#include "job/copy/ends.h"

#include <errno.h>
#include <sys/stat.h>

#include "job/copy/order.h"
#include "job/endpoints.h"
#include "job/part.h"

const dv_section dv_target_section = {
    .prefix = "target",
    .mirrors = DV_CHOICES("store", "driver", "schema.keyspace", "schema.table", "schema.query")};

static const dv_option copy_options[] = {
    {.name = "onNarrowing",
     .type = DV_OPTION_CHOICE,
     .fallback = "fail",
     .choices = DV_CHOICES("fail", "check"),
     .help = "What a copy does with a column that cannot hold every value of its source's type: "
             "refuse before the first row, or check each value and reject those that do not fit."},
    {.name = "writeTimes",
     .type = DV_OPTION_CHOICE,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "keep",
     .choices = DV_CHOICES("keep", "wherePossible", "drop"),
     .help = "Between two Cassandra tables, whether copy keeps and verify compares each value's "
             "write time and expiry. With keep, a column or row for which Cassandra does not tell "
             "them is refused; with wherePossible it is written as new, with no TTL."},
    {0},
};

const dv_section dv_copy_section = {
    .prefix = "schema", .title = "Copying and verifying", .options = copy_options};

bool dv_names_target(const dv_settings *settings)
{
    return dv_settings_given_below(settings, "target");
}

static void add_term(dv_table_source *source, const char *name, dv_term term)
{
    size_t index = source->plan.selection_count++;
    ((dv_term *)source->plan.selection)[index] = term;
    ((const char **)source->names)[index] = name;
}

static dv_term call(const char *function, const dv_term *argument)
{
    return (dv_term){DV_TERM_CALL, .text = function, .arguments = argument, .argument_count = 1};
}

static void select_times(dv_table_source *source)
{
    for (size_t i = 0; i < source->typing.first_time; i++) {
        const dv_column *column = dv_table_column(source->plan.table, source->names[i]);
        if (!dv_column_is_timed(column))
            continue;
        for (const char *const *function = DV_CHOICES("writetime", "ttl"); *function; function++)
            add_term(source, dv_arena_printf(&source->arena, "%s(%s)", *function, column->name),
                     call(*function, &source->plan.selection[i]));
    }
    static const dv_term now = {DV_TERM_CALL, .text = "now"};
    if (source->plan.selection_count > source->typing.first_time)
        add_term(source, "clock", call("totimestamp", &now));
}

/* Columns keep the table's order, so that the key of a table with write times stays in place. */
static bool choose_part(dv_table_source *source, dv_times times, dv_error *err)
{
    const dv_settings *settings = source->context->settings;
    if (source->plan.table->schemaless && *dv_setting_list(settings, "schema.projection"))
        return dv_fail(err, "documents are copied and compared whole; remove schema.projection, or "
                            "choose fields with schema.mapping");
    dv_read_plan chosen = source->plan;
    const char *const *names = source->names;
    if (!dv_refuse_cursor(settings, err) ||
        !dv_project(settings, &chosen, &names, &source->arena, err))
        return false;
    const dv_table *table = chosen.table;
    bool projects = names != source->names;
    if (projects)
        source->plan.selection_count = 0;
    for (size_t i = 0; projects && i < table->column_count; i++) {
        const char *name = table->columns[i].name;
        if (g_strv_contains(names, name))
            add_term(source, name, (dv_term){DV_TERM_COLUMN, .text = name});
        else if (times != DV_TIMES_DROP && dv_table_is_key(table, &table->columns[i]))
            return dv_fail(err, "write times need the whole key, and schema.projection lacks %s",
                           name);
    }
    return dv_plan_part(settings, source->store, &source->plan, &source->arena, err);
}

bool dv_open_table(dv_table_source *source, const dv_context *context, dv_store *store,
                   const dv_table *table, dv_times times, bool in_part, dv_error *err)
{
    *source = (dv_table_source){.context = context, .store = store};
    if (table->schemaless) {
        dv_table *whole = dv_arena_new(&source->arena, dv_table, 1);
        dv_column *document = dv_arena_new(&source->arena, dv_column, 1);
        *document = (dv_column){.name = "document", .type = dv_plain_type(DV_KIND_DOCUMENT)};
        *whole = *table;
        whole->columns = document;
        whole->column_count = 1;
        whole->key_count = 0;
        table = whole;
    }
    size_t most = 3 * table->column_count + 1;
    source->plan =
        (dv_read_plan){.table = table, .selection = dv_arena_new(&source->arena, dv_term, most)};
    source->names = dv_arena_new(&source->arena, const char *, most);
    for (const dv_column *at = table->columns; at < table->columns + table->column_count; at++)
        add_term(source, at->name, (dv_term){DV_TERM_COLUMN, .text = at->name});
    if (in_part && !choose_part(source, times, err))
        return false;
    source->typing.first_time = source->plan.selection_count;
    if (times != DV_TIMES_DROP)
        select_times(source);
    return dv_table_source_open(source, err);
}

/* A setting of the target's that the job leaves out follows the source's. */
static const dv_settings *settings_for(const dv_settings *job, const char *table, bool of_many)
{
    if (of_many)
        job = dv_settings_with(job, "schema.table", table);
    const char *job_name = dv_setting_text(job, "job.name");
    if (of_many && job_name) {
        g_autofree char *name = g_strconcat(job_name, "/", table, NULL);
        job = dv_settings_with(job, "job.name", name);
    }
    if (table && dv_setting_is_null(job, "target.schema.table") &&
        dv_setting_is_null(job, "target.schema.query"))
        job = dv_settings_with(job, "target.schema.table", table);
    return job;
}

static bool use_table(dv_pairing pairing, const char *name, dv_pairing_use *use, dv_error *err)
{
    const dv_settings *settings =
        settings_for(pairing.source.settings, name, pairing.is_one_of_many);
    pairing.source.settings = settings;
    pairing.target.settings = dv_settings_at(settings, "target");
    g_autofree char *escaped = g_uri_escape_string(name ? name : "", NULL, true);
    g_autofree char *directory =
        g_strdup_printf("%s/table-%.240s", pairing.source.log_directory, escaped);
    if (pairing.is_one_of_many) {
        if (mkdir(directory, 0777) != 0 && errno != EEXIST)
            return dv_fail_errno(err, "cannot make %s", directory);
        pairing.source.log_directory = pairing.target.log_directory = directory;
    }
    bool ok = dv_find_table(settings, pairing.store, false, &pairing.table, err) && pairing.table;
    if (ok && (pairing.table->query || !dv_setting_is_null(settings, "target.schema.query")))
        pairing.times = DV_TIMES_DROP;
    return (ok && use(&pairing, err)) ||
           (pairing.is_one_of_many && dv_fail_within(err, "table %s", name));
}

static bool use_tables(dv_pairing pairing, dv_pairing_use *check, dv_pairing_use *use,
                       dv_error *err)
{
    const dv_settings *settings = pairing.source.settings;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (!dv_tables_in_order(&pairing.source, pairing.store, names, err))
        return false;
    pairing.is_one_of_many = names->len > 0;
    if (!pairing.is_one_of_many)
        return use_table(pairing, dv_setting_text(settings, "schema.table"), use, err);
    if (!dv_setting_is_null(settings, "target.schema.table") ||
        !dv_setting_is_null(settings, "target.schema.query"))
        return dv_fail(err, "with a pattern in schema.table (-t), each table goes with the one of "
                            "its name; remove target.schema.table and target.schema.query");
    for (size_t i = 0; check && i < names->len; i++) {
        dv_pairing quiet = pairing;
        quiet.source.notes = quiet.target.notes = NULL;
        if (!use_table(quiet, names->pdata[i], check, err))
            return false;
    }
    for (size_t i = 0; i < names->len; i++) {
        dv_note(pairing.source.notes, DV_INFO, "Table %s", (const char *)names->pdata[i]);
        if (!use_table(pairing, names->pdata[i], use, err))
            return false;
    }
    return true;
}

bool dv_for_each_pairing(const dv_context *context, dv_pairing_use *check, dv_pairing_use *use,
                         dv_error *err)
{
    const dv_settings *settings = context->settings, *target = dv_settings_at(settings, "target");
    if (dv_setting_is_null(target, "store.url") && !dv_settings_given_below(target, "driver"))
        return dv_fail(err, "the job names no second database; set target.store.url");
    if (!dv_setting_is_null(settings, "schema.tables") ||
        !dv_setting_is_null(settings, "schema.controlFile"))
        return dv_fail(err, "schema.tables and schema.controlFile are for load; name several "
                            "tables here with a pattern in schema.table (-t)");
    if (!dv_check_table_named(settings, err))
        return false;
    if (dv_setting_is_null(settings, "schema.table") &&
        dv_setting_is_null(target, "schema.table") && dv_setting_is_null(target, "schema.query"))
        return dv_fail(err, "with schema.query (-query), set target.schema.table");
    const char *url;
    dv_pairing pairing = {*context, *context,
                          .target_driver = dv_choose_store(target, false, &url, err)};
    if (!pairing.target_driver || !(pairing.store = dv_open_store(context, DV_ACCESS_READ, err)))
        return false;
    bool has_times =
        pairing.store->driver->has_write_times && pairing.target_driver->has_write_times;
    pairing.times =
        has_times ? (dv_times)dv_setting_choice(settings, "schema.writeTimes") : DV_TIMES_DROP;
    bool ok = use_tables(pairing, check, use, err);
    dv_close_store(pairing.store);
    return ok;
}
