#include "executor/verify/differences.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "connector/csv/csv.h"

/* A TTL is whole seconds by the server's clock, and is read and written a moment apart. */
enum {
    EXPIRY_TOLERANCE_SECONDS = 2
};

enum {
    MISSING,
    EXTRA,
    DIFFERENT,
    FILE_COUNT
};

static const char *const file_names[] = {"missing.csv", "extra.csv", "different.csv"};

struct dv_differences {
    const dv_comparison *comparison;
    dv_encoder *rows[DV_SIDES], *labels;
    dv_envelope envelope, label_envelope;
    FILE *files[FILE_COUNT];
    GHashTable *unmatched; /* Of dv_trace. */
    size_t memory;
};

dv_differences *dv_differences_new(const dv_comparison *comparison, dv_error *err)
{
    static const char *const fixed[][2] = {{"connector.csv.guardFormulas", "true"},
                                           {"connector.csv.delimiter", ","},
                                           {"connector.csv.header", "true"}};
    const dv_settings *settings = comparison->context->settings;
    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
        settings = dv_settings_with(settings, fixed[i][0], fixed[i][1]);
    settings = dv_settings_at(settings, "connector.csv");
    dv_differences *self = g_new0(dv_differences, 1);
    self->comparison = comparison;
    const dv_type *text = dv_plain_type(DV_KIND_TEXT);
    const dv_column labels[] = {{"_side", .type = text}, {"_differs", .type = text}};
    bool ok = (self->labels = dv_csv_connector.new_encoder(settings, comparison->codec, labels, 2,
                                                           &self->label_envelope, err));
    for (size_t side = 0; ok && side < DV_SIDES; side++)
        ok = (self->rows[side] = dv_csv_connector.new_encoder(
                  settings, comparison->codec, comparison->sides[side].columns, comparison->width,
                  &self->envelope, err));
    if (ok)
        return self;
    dv_differences_close(self, err);
    return NULL;
}

bool dv_differences_close(dv_differences *self, dv_error *err)
{
    if (!self)
        return true;
    bool ok = true;
    for (size_t i = 0; i < FILE_COUNT; i++)
        if (self->files[i] && (ferror(self->files[i]) | fclose(self->files[i])))
            ok = dv_fail_errno(err, "cannot write %s/%s", self->comparison->context->log_directory,
                               file_names[i]);
    dv_encoder *encoders[] = {self->labels, self->rows[0], self->rows[1]};
    for (size_t i = 0; i < G_N_ELEMENTS(encoders); i++)
        if (encoders[i])
            dv_csv_connector.free_encoder(encoders[i]);
    g_free(self);
    return ok;
}

static void render(const dv_encoder *encoder, dv_cell *cells, size_t width, dv_buffer *out)
{
    dv_record record = {0};
    dv_batch one = {.cells = cells, .records = &record, .width = width, .count = 1};
    dv_csv_connector.encode(encoder, &one, out);
    if (record.problem)
        dv_buffer_add_text(out, "(a row that cannot be written as CSV)\n");
    dv_arena_clear(&one.arena);
}

void dv_differences_render(const dv_differences *self, size_t side, dv_cell *cells, dv_buffer *out)
{
    render(self->rows[side], cells, self->comparison->width, out);
}

static void put(FILE *file, dv_slice text)
{
    fwrite(text.data, 1, text.size, file);
}

/* Starts a line with the fields of another. */
static void put_start(FILE *file, dv_slice line)
{
    put(file, dv_slice_trim(line));
    fputc(',', file);
}

static FILE *file_for(dv_differences *self, size_t index, dv_error *err)
{
    if (self->files[index])
        return self->files[index];
    g_autofree char *path =
        g_build_filename(self->comparison->context->log_directory, file_names[index], NULL);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    FILE *file = self->files[index] = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file) {
        dv_fail_errno(err, "cannot write %s", path);
        return NULL;
    }
    if (index == DIFFERENT)
        put_start(file, self->label_envelope.head);
    put(file, self->envelope.head);
    return file;
}

static dv_slice text_of(const dv_differences *self, const dv_trace *trace)
{
    return (dv_slice){(const char *)(trace->columns + self->comparison->width), trace->text_size};
}

static bool write_unpaired(dv_differences *self, const dv_trace *trace, dv_verdict *verdict,
                           dv_error *err)
{
    uint64_t count = (uint64_t)ABS(trace->surplus);
    if (count == 0)
        return true;
    FILE *file = file_for(self, trace->surplus > 0 ? MISSING : EXTRA, err);
    *(trace->surplus > 0 ? &verdict->missing : &verdict->extra) += count;
    while (file && count-- > 0)
        put(file, text_of(self, trace));
    return file != NULL;
}

static bool write_pair(dv_differences *self, dv_trace *const *pair, dv_verdict *verdict,
                       dv_error *err)
{
    const dv_comparison *comparison = self->comparison;
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < comparison->width; i++) {
        uint64_t a = pair[0]->columns[i], b = pair[1]->columns[i];
        uint64_t tolerance = comparison->compared[i].is_expiry ? EXPIRY_TOLERANCE_SECONDS : 0;
        if (MAX(a, b) - MIN(a, b) > tolerance)
            g_string_append_printf(names, "%s%s", names->len ? "; " : "",
                                   comparison->sides[0].columns[i].name);
    }
    pair[0]->surplus--;
    pair[1]->surplus++;
    if (names->len == 0)
        return true;
    verdict->different++;
    FILE *file = file_for(self, DIFFERENT, err);
    dv_buffer labels = {0}, padded = {0};
    dv_buffer_add(&padded, names->str, names->len);
    for (size_t side = 0; file && side < DV_SIDES; side++) {
        static const char words[][8 + DV_PADDING] = {"source", "target"};
        dv_cell cells[] = {dv_bytes_cell(DV_TEXT, words[side], strlen(words[side])),
                           dv_bytes_cell(DV_TEXT, padded.data, padded.size)};
        labels.size = 0;
        render(self->labels, cells, G_N_ELEMENTS(cells), &labels);
        put_start(file, dv_buffer_slice(&labels));
        put(file, text_of(self, pair[side]));
    }
    dv_buffer_clear(&labels);
    dv_buffer_clear(&padded);
    return file != NULL;
}

/* The rows share a key, and the source's come first. */
static bool write_group(dv_differences *self, dv_trace **rows, size_t count, dv_verdict *verdict,
                        dv_error *err)
{
    dv_trace **source = rows, **target = rows + count - 1;
    while (source < target && (*source)->surplus > 0 && (*target)->surplus < 0) {
        if (!write_pair(self, (dv_trace *const[]){*source, *target}, verdict, err))
            return false;
        source += (*source)->surplus == 0;
        target -= (*target)->surplus == 0;
    }
    for (size_t i = 0; i < count; i++)
        if (!write_unpaired(self, rows[i], verdict, err))
            return false;
    return true;
}

static guint hash_trace(const void *trace)
{
    return (guint)(((const dv_trace *)trace)->row >> 32);
}

static gboolean is_same_row(const void *a, const void *b)
{
    const dv_trace *x = a, *y = b;
    return x->row == y->row && x->key == y->key;
}

static int compare_traces(const void *a, const void *b)
{
    const dv_trace *x = *(dv_trace *const *)a, *y = *(dv_trace *const *)b;
    if (x->key != y->key)
        return x->key < y->key ? -1 : 1;
    return (x->surplus < y->surplus) - (x->surplus > y->surplus);
}

static bool cancel_equals(dv_slice records, void *data, dv_error *err)
{
    dv_differences *self = data;
    while (records.size > 0) {
        const dv_trace *trace = (const dv_trace *)(const void *)records.data;
        records = dv_slice_from(records, trace->size);
        dv_trace *known = g_hash_table_lookup(self->unmatched, trace);
        if (!known) {
            g_hash_table_add(self->unmatched, g_memdup2(trace, trace->size));
            self->memory += trace->size;
        } else if ((known->surplus += trace->surplus) == 0) {
            self->memory -= known->size;
            g_hash_table_remove(self->unmatched, known);
        }
    }
    return self->memory < 2 * self->comparison->memory ||
           dv_fail(err, "the rows that differ and share a key do not fit in executor.maxMemory; "
                        "raise it, or give a schema.key that tells rows apart");
}

bool dv_differences_find(dv_differences *self, dv_spill *spill, size_t partition,
                         dv_verdict *verdict, dv_error *err)
{
    g_autoptr(GHashTable) unmatched = g_hash_table_new_full(hash_trace, is_same_row, g_free, NULL);
    self->unmatched = unmatched;
    self->memory = 0;
    bool ok = dv_spill_read(spill, partition, cancel_equals, self, err);
    guint count;
    g_autofree dv_trace **rows = (dv_trace **)g_hash_table_get_keys_as_array(unmatched, &count);
    qsort(rows, count, sizeof(dv_trace *), compare_traces);
    for (size_t first = 0, end = 1; ok && first < count; end++)
        if (end == count || rows[end]->key != rows[first]->key) {
            ok = write_group(self, rows + first, end - first, verdict, err);
            first = end;
        }
    return ok;
}
