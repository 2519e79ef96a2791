#include "report/rejects.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "codec/digits.h"
#include "core/bounds.h"
#include "core/file.h"
#include "core/json.h"
#include "core/text.h"
#include "report/causes.h"
#include "report/reject_index.h"
#include "report/results.h"

#define FLUSH_BYTES (256 * DV_KIB)
#define RECORDS_SUFFIX ".bad"
#define REASONS_SUFFIX "-errors.log"

enum {
    SHOWN_RECORD_BYTES = 500,
    /* Records are filed by their stage, or else by their fate. */
    DROPPED = DV_STAGE_COUNT,
    NULLED,
    KIND_COUNT
};

static const char *const kind_names[KIND_COUNT] = {
    [DV_STAGE_CONNECTOR] = "connector",
    [DV_STAGE_MAPPING] = "mapping",
    [DV_STAGE_STORE] = "load",
    [DV_STAGE_CONDITION] = "paxos",
    [DV_STAGE_IN_DOUBT] = "in-doubt",
    [DROPPED] = "dropped",
    [NULLED] = "nulled",
};

typedef struct reject_file {
    char *name;
    dv_buffer unwritten;
    dv_buffer tail;
    uint64_t size, synced, kept;
    int failure; /* The errno of a write whose bytes are lost, until they are undone. */
} reject_file;

struct dv_rejects {
    char *directory;
    dv_notes *notes;
    bool keeps_records, with_header;
    /* By stage and opening bytes: sources that begin differently cannot share a file. */
    GHashTable *record_files;
    unsigned record_file_counts[KIND_COUNT];
    reject_file *reason_files[KIND_COUNT], *index;
    GPtrArray *files;
    GPtrArray *results; /* Of those files, each lane's; NULL where it has none. */
    dv_causes *causes[DV_FATE_COUNT];
    dv_reject_copy *copy;
    GString *text; /* Scratch, as is `bytes`. */
    dv_buffer bytes;
};

static void free_file(void *pointer)
{
    reject_file *file = pointer;
    g_free(file->name);
    dv_buffer_clear(&file->unwritten);
    dv_buffer_clear(&file->tail);
    g_free(file);
}

static void free_key(void *key)
{
    g_string_free(key, TRUE);
}

dv_rejects *dv_rejects_new(const dv_settings *settings, const char *directory, dv_notes *notes)
{
    dv_rejects *rejects = g_new0(dv_rejects, 1);
    rejects->directory = g_strdup(directory);
    rejects->notes = notes;
    rejects->keeps_records = dv_setting_bool(settings, "log.sources");
    rejects->with_header = dv_setting_bool(settings, "log.rejects.header");
    rejects->record_files =
        g_hash_table_new_full((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal, free_key, NULL);
    rejects->text = g_string_new(NULL);
    rejects->files = g_ptr_array_new_with_free_func(free_file);
    rejects->results = g_ptr_array_new();
    for (size_t fate = 0; fate < DV_FATE_COUNT; fate++)
        rejects->causes[fate] = dv_causes_new();
    return rejects;
}

void dv_rejects_copy_to(dv_rejects *rejects, dv_reject_copy *copy)
{
    rejects->copy = copy;
}

static bool update_copy(const dv_rejects *rejects, dv_error *err)
{
    return !rejects->copy || dv_reject_copy_update(rejects->copy, err);
}

static reject_file *add_file(dv_rejects *rejects, const char *stem, unsigned number,
                             const char *suffix)
{
    reject_file *file = g_new0(reject_file, 1);
    file->name = number > 1 ? g_strdup_printf("%s-%u%s", stem, number, suffix)
                            : g_strconcat(stem, suffix, NULL);
    g_ptr_array_add(rejects->files, file);
    return file;
}

/* No file stays open, since there can be one for every source. */
static bool flush(const dv_rejects *rejects, reject_file *file, bool durably, dv_error *err)
{
    g_autofree char *path = g_build_filename(rejects->directory, file->name, NULL);
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (!file->failure && (fd < 0 || !dv_write_all(fd, dv_buffer_slice(&file->unwritten)) ||
                           (durably && fsync(fd) != 0)))
        file->failure = errno;
    if (fd >= 0)
        close(fd);
    if (durably)
        dv_buffer_clear(&file->unwritten);
    file->unwritten.size = 0;
    return !file->failure || dv_fail(err, "cannot write %s: %s", path, g_strerror(file->failure));
}

static bool append(const dv_rejects *rejects, reject_file *file, dv_slice bytes, dv_error *err)
{
    dv_buffer_add(&file->unwritten, bytes.data, bytes.size);
    file->size += bytes.size;
    return file->unwritten.size < FLUSH_BYTES || flush(rejects, file, false, err);
}

static void restore(const dv_rejected *rejected, dv_slice text, dv_buffer *out)
{
    dv_input_restore(rejected->file->encoding, text, out);
}

static int kind_of(const dv_rejected *rejected)
{
    if (rejected->fate == DV_FATE_REJECTED)
        return (int)rejected->problem->stage;
    return rejected->fate == DV_FATE_DROPPED ? DROPPED : NULLED;
}

static reject_file *record_file(dv_rejects *rejects, const dv_rejected *rejected, dv_slice opening)
{
    int kind = kind_of(rejected);
    GString *key = g_string_assign(rejects->text, kind_names[kind]);
    g_string_append(key, rejected->file->encoding ? rejected->file->encoding : "");
    g_string_append_len(g_string_append_c(key, ' '), opening.data, (gssize)opening.size);
    reject_file *file = g_hash_table_lookup(rejects->record_files, key);
    if (!file) {
        file = add_file(rejects, kind_names[kind], ++rejects->record_file_counts[kind],
                        RECORDS_SUFFIX);
        if (rejects->with_header)
            restore(rejected, rejected->envelope->tail, &file->tail);
        g_hash_table_insert(rejects->record_files, g_string_new_len(key->str, (gssize)key->len),
                            file);
    }
    return file;
}

/* Returns how many bytes it copied. */
static uint8_t copy_short(char *to, size_t room, const dv_buffer *from)
{
    size_t size = MIN(from->size, room);
    if (size > 0)
        memcpy(to, from->data, size);
    return (uint8_t)size;
}

static bool add_record(dv_rejects *rejects, const dv_rejected *rejected, dv_indexed *entry,
                       dv_error *err)
{
    dv_buffer *bytes = &rejects->bytes;
    bytes->size = 0;
    if (rejects->with_header || rejected->file->encoding)
        dv_buffer_add(bytes, rejected->file->bom.data, rejected->file->bom.size);
    /* A binary record means nothing without its heading. */
    if (rejects->with_header || !rejected->textual)
        restore(rejected, rejected->envelope->head, bytes);
    reject_file *file = record_file(rejects, rejected, dv_buffer_slice(bytes));
    entry->opening_size = bytes->size;
    dv_buffer separator = {0};
    if (rejects->with_header)
        restore(rejected, rejected->envelope->separator, &separator);
    entry->separator_size = copy_short(entry->separator, sizeof entry->separator, &separator);
    entry->tail_size = copy_short(entry->tail, sizeof entry->tail, &file->tail);
    g_strlcpy(entry->file, file->name, sizeof entry->file);
    if (file->size > 0) {
        bytes->size = 0;
        dv_buffer_add(bytes, separator.data, separator.size);
    }
    dv_buffer_clear(&separator);
    entry->offset = file->size + bytes->size;
    dv_slice text = rejected->text;
    restore(rejected, text, bytes);
    bool ends_line =
        text.size > 0 && (text.data[text.size - 1] == '\n' || text.data[text.size - 1] == '\r');
    if (rejected->textual && !ends_line)
        restore(rejected, dv_slice_of("\n"), bytes);
    bool ok = append(rejects, file, dv_buffer_slice(bytes), err);
    entry->size = file->size - entry->offset;
    return ok;
}

static void add_line(GString *entry, const char *label, dv_slice text, const char *end)
{
    dv_add_printable(g_string_append(entry, label), text, false);
    g_string_append(entry, end);
}

static void add_count(GString *entry, const char *label, uint64_t count)
{
    char digits[DV_PADDING];
    const char *end = dv_put_text(dv_put_integer(digits, (int64_t)count), "\n");
    g_string_append_len(g_string_append(entry, label), digits, end - digits);
}

static bool add_reason(dv_rejects *rejects, const dv_rejected *rejected, dv_error *err)
{
    const dv_problem *problem = rejected->problem;
    GString *entry = g_string_truncate(rejects->text, 0);
    add_line(entry, "Resource: ", dv_slice_of(rejected->source), "\n");
    if (rejected->record)
        add_count(entry, "Position: ", rejected->record);
    if (rejected->line)
        add_count(entry, "Line: ", rejected->line);
    if (problem->column)
        add_line(entry, "Column: ", dv_slice_of(problem->column), "\n");
    if (rejects->keeps_records && rejected->textual) {
        dv_slice text = dv_slice_trim(rejected->text);
        add_line(entry, "Source: ", (dv_slice){text.data, MIN(text.size, SHOWN_RECORD_BYTES)},
                 text.size > SHOWN_RECORD_BYTES ? "...\n" : "\n");
    }
    add_line(entry, "Reason: ", dv_slice_of(problem->cause), "\n");
    if (problem->detail)
        add_line(entry, "Detail: ", dv_slice_of(problem->detail), "\n");
    g_string_append_c(entry, '\n');

    reject_file **file = &rejects->reason_files[kind_of(rejected)];
    if (!*file)
        *file = add_file(rejects, kind_names[kind_of(rejected)], 1, REASONS_SUFFIX);
    return append(rejects, *file, (dv_slice){entry->str, entry->len}, err);
}

bool dv_rejects_add(dv_rejects *rejects, const dv_rejected *rejected, dv_error *err)
{
    dv_rejects_count(rejects, rejected);
    dv_indexed entry = {.number = rejected->number};
    if (!add_reason(rejects, rejected, err) ||
        (rejected->file && rejects->keeps_records && !add_record(rejects, rejected, &entry, err)))
        return false;
    /* A row in doubt is no reject: to load it again might double it. */
    if (!rejected->file || rejected->problem->stage == DV_STAGE_IN_DOUBT ||
        rejected->fate != DV_FATE_REJECTED)
        return true;
    if (!rejects->index)
        rejects->index = add_file(rejects, DV_REJECT_INDEX, 1, "");
    return append(rejects, rejects->index, (dv_slice){(const char *)&entry, sizeof entry}, err);
}

bool dv_rejects_add_result(dv_rejects *rejects, size_t lane, dv_slice line, dv_error *err)
{
    g_ptr_array_set_size(rejects->results, (int)MAX(rejects->results->len, lane + 1));
    if (!rejects->results->pdata[lane])
        rejects->results->pdata[lane] =
            add_file(rejects, "lane", (unsigned)lane + 1, DV_RESULTS_SUFFIX);
    return append(rejects, rejects->results->pdata[lane], line, err);
}

void dv_rejects_count(dv_rejects *rejects, const dv_rejected *rejected)
{
    dv_causes_add(rejects->causes[rejected->fate], rejected);
}

bool dv_rejects_sync(dv_rejects *rejects, dv_error *err)
{
    for (size_t i = 0; i < rejects->files->len; i++) {
        reject_file *file = rejects->files->pdata[i];
        if (file->size != file->synced && !flush(rejects, file, true, err))
            return false;
        file->synced = file->size;
    }
    return update_copy(rejects, err);
}

void dv_rejects_keep(dv_rejects *rejects)
{
    for (size_t i = 0; i < rejects->files->len; i++) {
        reject_file *file = rejects->files->pdata[i];
        file->kept = file->size;
    }
    for (size_t fate = 0; fate < DV_FATE_COUNT; fate++)
        dv_causes_settle(rejects->causes[fate], true);
}

static bool cut(const char *directory, const char *name, uint64_t size, dv_error *err)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    struct stat status;
    if (stat(path, &status) != 0 || (size > 0 && (uint64_t)status.st_size <= size))
        return true;
    return (size > 0 ? truncate(path, (off_t)size) : unlink(path)) == 0 ||
           dv_fail_errno(err, "cannot shorten %s", path);
}

bool dv_rejects_undo(dv_rejects *rejects, dv_error *err)
{
    for (size_t fate = 0; fate < DV_FATE_COUNT; fate++)
        dv_causes_settle(rejects->causes[fate], false);
    for (size_t i = 0; i < rejects->files->len; i++) {
        reject_file *file = rejects->files->pdata[i];
        if (file->size == file->kept)
            continue;
        uint64_t written = file->size - file->unwritten.size;
        file->unwritten.size = written < file->kept ? file->kept - written : 0;
        file->size = file->kept;
        file->synced = MIN(file->synced, file->kept);
        if (!cut(rejects->directory, file->name, MIN(written, file->kept), err))
            return false;
        if (file->synced == file->kept)
            file->failure = 0;
    }
    return update_copy(rejects, err);
}

bool dv_rejects_close(dv_rejects *rejects, dv_error *err)
{
    bool ok = dv_rejects_undo(rejects, err), any = false;
    for (size_t i = 0; ok && i < rejects->files->len; i++) {
        reject_file *file = rejects->files->pdata[i];
        any = any || (file->size > 0 && !g_str_has_suffix(file->name, DV_RESULTS_SUFFIX));
        ok = file->size == 0 || append(rejects, file, dv_buffer_slice(&file->tail), err);
    }
    ok = ok && dv_rejects_sync(rejects, err);
    for (dv_fate fate = 0; fate < DV_FATE_COUNT; fate++) {
        dv_causes_tell(rejects->causes[fate], fate, rejects->notes);
        dv_causes_free(rejects->causes[fate]);
    }
    if (any)
        dv_note(rejects->notes, DV_INFO, "Rejected records and the reasons are in %s",
                rejects->directory);
    g_hash_table_unref(rejects->record_files);
    g_ptr_array_unref(rejects->results);
    g_ptr_array_unref(rejects->files);
    g_string_free(rejects->text, TRUE);
    dv_buffer_clear(&rejects->bytes);
    g_free(rejects->directory);
    g_free(rejects);
    return ok;
}

bool dv_is_reject_file(const char *name)
{
    return g_str_has_suffix(name, RECORDS_SUFFIX) || g_str_has_suffix(name, REASONS_SUFFIX) ||
           g_str_has_suffix(name, DV_RESULTS_SUFFIX) || strcmp(name, DV_REJECT_INDEX) == 0;
}

char **dv_reject_files(const char *directory, dv_error *err)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GDir) entries = g_dir_open(directory, 0, &failure);
    if (!entries && !g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT)) {
        dv_fail(err, "%s", failure->message);
        return NULL;
    }
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (dv_is_reject_file(name))
            g_strv_builder_add(names, name);
    return g_strv_builder_end(names);
}

cJSON *dv_rejects_sizes(const dv_rejects *rejects)
{
    cJSON *sizes = cJSON_CreateObject();
    for (size_t i = 0; i < rejects->files->len; i++) {
        const reject_file *file = rejects->files->pdata[i];
        cJSON_AddNumberToObject(sizes, file->name, (double)file->size);
    }
    return sizes;
}

bool dv_rejects_cut(const char *directory, const cJSON *sizes, dv_error *err)
{
    g_auto(GStrv) names = dv_reject_files(directory, err);
    for (char **name = names; name && *name; name++)
        if (!cut(directory, *name, dv_json_count(sizes, *name), err))
            return false;
    return names != NULL;
}
