#include "report/results.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "codec/json/writer.h"
#include "report/rejects.h"

static const dv_option options[] = {
    {.name = "results.enabled",
     .type = DV_OPTION_BOOL,
     .fallback = "false",
     .help = "Whether a load leaves failure.json and success.json in log.directory: its records as "
             "JSON, each with what became of it in " DV_STATUS_FIELD "."},
    {.name = "results.success",
     .type = DV_OPTION_BOOL,
     .fallback = "false",
     .help = "Whether success.json lists the records that were written, or stays empty."},
    {.name = "results.rawRecord",
     .type = DV_OPTION_BOOL,
     .fallback = "false",
     .help = "Whether each entry also has the record's own text."},
    {.name = "results.prettyPrint",
     .type = DV_OPTION_BOOL,
     .fallback = "false",
     .help = "Whether the entries are indented, or each on a line."},
    {.name = "results.split",
     .type = DV_OPTION_INTEGER,
     .fallback = "0",
     .min = 0,
     .max = INT32_MAX,
     .help = "Gives every so many records of the input logs of their own, such as "
             "data_chunk_0_failure.json. 0: one pair for all."},
    {0},
};

const dv_section dv_results_section = {
    .prefix = "log", .title = "Logs and rejects", .options = options};

enum {
    NUMBER,
    FAILED,
    FIELDS,
    TEXT,
    RESULT,
    PARTS
};

typedef struct lane_file {
    FILE *file;
    char *line;
    size_t room;
    uint64_t number; /* Of the line in hand; UINT64_MAX after the last. */
    char *parts[PARTS];
} lane_file;

typedef struct result_log {
    const char *kind;
    char *path;
    FILE *file;
    uint64_t chunk, count, total;
} result_log;

typedef struct merger {
    const char *into;
    uint64_t split;
    bool pretty;
    GArray *lanes;
    result_log logs[2]; /* By whether a record failed. */
    dv_buffer entry, indented;
    dv_arena arena;
} merger;

static void advance(lane_file *lane)
{
    lane->number = UINT64_MAX;
    if (getline(&lane->line, &lane->room, lane->file) <= 0)
        return;
    char *rest = lane->line;
    for (size_t i = 0; i < PARTS; i++)
        lane->parts[i] = strsep(&rest, "\t\n");
    if (rest)
        lane->number = g_ascii_strtoull(lane->parts[NUMBER], NULL, 10);
}

static bool open_lanes(merger *m, const char *directory, dv_error *err)
{
    g_auto(GStrv) names = dv_reject_files(directory, err);
    for (char **name = names; name && *name; name++) {
        if (!g_str_has_suffix(*name, DV_RESULTS_SUFFIX))
            continue;
        g_autofree char *path = g_build_filename(directory, *name, NULL);
        lane_file lane = {.file = fopen(path, "re")};
        if (!lane.file)
            return dv_fail_errno(err, "cannot read %s", path);
        advance(&lane);
        g_array_append_val(m->lanes, lane);
    }
    return names != NULL;
}

static bool move_earlier_logs(const char *from, const char *run_directory, dv_notes *notes,
                              dv_error *err)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("^(data_chunk_[0-9]+_)?(success|failure)\\.json$", G_REGEX_RAW, 0, NULL);
    g_autofree char *to = g_build_filename(run_directory, "earlier", NULL);
    g_autoptr(GDir) entries = g_dir_open(from, 0, NULL);
    bool any = false;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (!g_regex_match(pattern, name, 0, NULL))
            continue;
        g_autofree char *old = g_build_filename(from, name, NULL);
        g_autofree char *moved = g_build_filename(to, name, NULL);
        if (g_mkdir_with_parents(to, 0777) != 0 || rename(old, moved) != 0)
            return dv_fail_errno(err, "cannot move %s to %s", old, to);
        any = true;
    }
    if (any)
        dv_note(notes, DV_INFO, "The earlier logs are now in %s", to);
    return true;
}

static bool close_log(result_log *log, dv_error *err)
{
    if (!log->file)
        return true;
    fputs(log->count > 0 ? "\n]\n" : "[]\n", log->file);
    bool written = !ferror(log->file);
    return (fclose(g_steal_pointer(&log->file)) == 0 && written) ||
           dv_fail_errno(err, "cannot write %s", log->path);
}

static bool open_log(const merger *m, result_log *log, uint64_t chunk, dv_error *err)
{
    /* A record that was sent again late stays with those around it. */
    if (log->file && chunk <= log->chunk)
        return true;
    if (!close_log(log, err))
        return false;
    g_free(log->path);
    log->path = m->split > 0 ? g_strdup_printf("%s/data_chunk_%" PRIu64 "_%s.json", m->into, chunk,
                                               log->kind)
                             : g_strdup_printf("%s/%s.json", m->into, log->kind);
    log->chunk = chunk;
    log->count = 0;
    int fd = open(log->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    log->file = fd >= 0 ? fdopen(fd, "w") : NULL;
    return log->file || dv_fail_errno(err, "cannot write %s", log->path);
}

/* Takes what every table has to say of the first's record. Returns whether it failed in any. */
static bool compose(merger *m, lane_file *first)
{
    dv_buffer *entry = &m->entry;
    uint64_t number = first->number;
    entry->size = 0;
    dv_buffer_add_text(entry, first->parts[FIELDS]);
    entry->size--;
    dv_buffer_add_text(entry, entry->size > 1 ? ",\"" DV_STATUS_FIELD "\":{"
                                              : "\"" DV_STATUS_FIELD "\":{");
    if (*first->parts[TEXT]) {
        dv_buffer_add_text(entry, "\"raw_record\":");
        dv_buffer_add_text(entry, first->parts[TEXT]);
        dv_buffer_add_text(entry, ",");
    }
    bool failed = false;
    for (lane_file *lane = first; lane < (lane_file *)m->lanes->data + m->lanes->len; lane++) {
        if (lane->number != number)
            continue;
        dv_buffer_add_text(entry, lane == first ? "\"results\":[" : ",");
        dv_buffer_add_text(entry, lane->parts[RESULT]);
        failed |= *lane->parts[FAILED] == '1';
        advance(lane);
    }
    dv_buffer_add_text(entry, "]}}");
    return failed;
}

static void write_entry(merger *m, result_log *log)
{
    dv_json_lexer lexer = dv_json_lex(dv_buffer_slice(&m->entry), 0, &m->arena);
    m->indented.size = 0;
    bool indented = m->pretty && dv_json_copy(&lexer, DV_JSON_INDENT, 0, &m->indented);
    const dv_buffer *text = indented ? &m->indented : &m->entry;
    fputs(log->count++ > 0 ? ",\n" : "[\n", log->file);
    fwrite(text->data, 1, text->size, log->file);
    log->total++;
    dv_arena_reset(&m->arena);
}

static lane_file *lowest(const merger *m)
{
    lane_file *found = NULL;
    for (size_t i = 0; i < m->lanes->len; i++) {
        lane_file *lane = &g_array_index(m->lanes, lane_file, i);
        if (lane->number < (found ? found->number : UINT64_MAX))
            found = lane;
    }
    return found;
}

static bool merge(merger *m, dv_error *err)
{
    if (m->split == 0 && (!open_log(m, &m->logs[0], 0, err) || !open_log(m, &m->logs[1], 0, err)))
        return false;
    for (lane_file *first; (first = lowest(m));) {
        uint64_t chunk = m->split > 0 ? first->number / m->split : 0;
        result_log *log = &m->logs[compose(m, first)];
        if (!open_log(m, log, chunk, err))
            return false;
        write_entry(m, log);
    }
    for (size_t i = 0; i < m->lanes->len; i++)
        if (ferror(g_array_index(m->lanes, lane_file, i).file))
            return dv_fail(err, "cannot read the results that are kept in log.directory");
    return true;
}

bool dv_write_result_logs(const dv_settings *settings, const char *const *directories,
                          const char *into, const char *run_directory, dv_notes *notes,
                          dv_error *err)
{
    g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(lane_file));
    merger m = {.into = into,
                .split = (uint64_t)dv_setting_integer(settings, "log.results.split"),
                .pretty = dv_setting_bool(settings, "log.results.prettyPrint"),
                .lanes = lanes,
                .logs = {{.kind = "success"}, {.kind = "failure"}}};
    bool ok = true;
    for (; ok && *directories; directories++)
        ok = open_lanes(&m, *directories, err);
    ok = ok && move_earlier_logs(into, run_directory, notes, err) && merge(&m, err);
    for (size_t i = 0; i < G_N_ELEMENTS(m.logs); i++)
        ok = close_log(&m.logs[i], err) && ok;
    if (ok && m.logs[1].total > 0)
        dv_note(notes, DV_INFO,
                "The records that failed are in %s%s; mend them there to import them",
                m.logs[1].path, m.split > 0 ? " and its like" : "");
    for (size_t i = 0; i < lanes->len; i++) {
        fclose(g_array_index(lanes, lane_file, i).file);
        free(g_array_index(lanes, lane_file, i).line);
    }
    g_free(m.logs[0].path);
    g_free(m.logs[1].path);
    dv_buffer_clear(&m.entry);
    dv_buffer_clear(&m.indented);
    dv_arena_clear(&m.arena);
    return ok;
}
