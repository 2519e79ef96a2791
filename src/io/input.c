#include "io/input.h"

#include <fcntl.h>

#include "core/bounds.h"
#include "io/archive.h"
#include "io/decompress/decompress.h"
#include "io/partition.h"
#include "io/read_ahead.h"
#include "io/stored.h"
#include "io/transcode.h"
#include "io/url.h"

struct dv_input {
    dv_file_list located;
    GPtrArray *names;
    dv_notes *notes;
    dv_compression compression;
    bool encoding_given;
    char *spool_directory;
    size_t next_file;
    int64_t total_bytes;        /* Negative where unknown. */
    int64_t past_bytes;         /* Of the files before this one. */
    _Atomic int64_t file_bytes; /* Read from it, perhaps by another thread. */
    uint64_t members_passed_over;
    bool (*leaves_member)(const char *name, dv_notes *notes);
    dv_error failure; /* What a source has failed with, if any. */
    bool told_of_no_checksum;
    GData *belongings;

    /* The open file. Each layer reads from the one before, and may be NULL. */
    dv_file *file;
    dv_feed *stored, *expanded;
    dv_archive *archive;
    size_t members_taken;
    bool left_a_member;
    /* The open source. */
    dv_feed *member, *member_expanded, *decoded;
    dv_feed *top;
    dv_source source;
    dv_charset charset;
    char *name, *label;
    GPtrArray *partition;
};

static void take_stock(dv_input *input)
{
    g_ptr_array_set_size(input->names, 0);
    input->total_bytes = 0;
    for (guint i = 0; i < input->located.files->len; i++) {
        const dv_file *file = dv_file_list_at(&input->located, i);
        g_ptr_array_add(input->names, (char *)file->name);
        bool known = input->total_bytes >= 0 && file->entry.size >= 0;
        input->total_bytes = known ? input->total_bytes + file->entry.size : -1;
    }
    g_ptr_array_add(input->names, NULL);
}

dv_input *dv_input_open(const dv_settings *settings, const char *const *suffixes, bool may_be_empty,
                        dv_notes *notes, dv_error *err)
{
    dv_input *input = g_new(dv_input, 1);
    *input = (dv_input){
        .names = g_ptr_array_new(),
        .notes = notes,
        .compression = (dv_compression)MAX(dv_setting_choice(settings, "compression"), 0),
        .encoding_given = dv_setting_given(settings, "encoding"),
        .partition = g_ptr_array_new_with_free_func(g_free),
    };
    if (!dv_file_list_locate(&input->located, settings, suffixes, may_be_empty, notes, err)) {
        dv_input_close(input);
        return NULL;
    }
    take_stock(input);
    return input;
}

static void close_source(dv_input *input)
{
    g_clear_pointer(&input->decoded, dv_feed_free);
    g_clear_pointer(&input->member_expanded, dv_feed_free);
    g_clear_pointer(&input->member, dv_feed_free);
    g_clear_pointer(&input->name, g_free);
    g_clear_pointer(&input->label, g_free);
    g_ptr_array_set_size(input->partition, 0);
    input->top = NULL;
}

static void close_file(dv_input *input)
{
    close_source(input);
    g_clear_pointer(&input->archive, dv_archive_close);
    g_clear_pointer(&input->expanded, dv_feed_free);
    g_clear_pointer(&input->stored, dv_feed_free);
    input->past_bytes += input->file ? input->file->entry.size : 0;
    input->file_bytes = 0;
    input->members_taken = 0;
    input->left_a_member = false;
    input->file = NULL;
}

void dv_input_close(dv_input *input)
{
    if (!input)
        return;
    close_file(input);
    g_datalist_clear(&input->belongings);
    dv_file_list_clear(&input->located);
    g_ptr_array_unref(input->names);
    g_ptr_array_unref(input->partition);
    g_free(input->spool_directory);
    g_free(input);
}

const char *dv_input_identity(const dv_input *input)
{
    return input->located.identity->str;
}

const char *const *dv_input_files(const dv_input *input)
{
    return (const char *const *)input->names->pdata;
}

uint64_t dv_input_passed_over(const dv_input *input)
{
    return input->located.passed_over + input->members_passed_over;
}

int64_t dv_input_size(const dv_input *input)
{
    return input->total_bytes;
}

double dv_input_progress(const dv_input *input)
{
    if (input->total_bytes <= 0)
        return -1;
    return MIN(1, (double)(input->past_bytes + input->file_bytes) / (double)input->total_bytes);
}

static bool is_pipe(const dv_file *file)
{
    return file->entry.kind == DV_PIPE || !file->transport;
}

typedef struct file_filter {
    dv_file_predicate predicate;
    void *data;
    dv_error *err;
    bool failed;
} file_filter;

static bool passes(dv_file *file, void *data)
{
    file_filter *filter = data;
    dv_located offered = {
        .name = file->name,
        .size = file->entry.size,
        .modified = file->entry.modified,
        .is_pipe = is_pipe(file),
        .file = file,
    };
    bool keep = true;
    filter->failed =
        filter->failed || !filter->predicate(&offered, filter->data, &keep, filter->err);
    return keep;
}

bool dv_input_keep_files(dv_input *input, dv_file_predicate predicate, void *data, dv_error *err)
{
    file_filter filter = {.predicate = predicate, .data = data, .err = err};
    dv_file_list_keep(&input->located, passes, &filter);
    take_stock(input);
    return !filter.failed;
}

bool dv_located_checksum(const dv_located *located, dv_checksum *checksum, dv_error *err)
{
    return dv_stored_checksum(located->file, checksum, err);
}

/* Less the query that a URL may have. */
static char *last_part(const char *name)
{
    g_autofree char *bare = g_strndup(name, dv_url_bare_size(name));
    return g_strdup(dv_path_last(bare));
}

/* Sets *expanded where `bytes` are compressed, and makes whichever is to be read the top. */
static bool expand(dv_input *input, dv_feed *bytes, const char *name, dv_compression compression,
                   dv_feed **expanded, dv_error *err)
{
    size_t stem;
    g_autofree char *last = last_part(name);
    if (compression == DV_COMPRESSION_AUTO) {
        compression = dv_compression_of_content(bytes->ahead);
        if (compression == DV_COMPRESSION_NONE)
            compression = dv_compression_of_name(last, &stem);
    }
    input->top = bytes;
    /* In these formats, a compression that is set means that of their pages. */
    if (compression == DV_COMPRESSION_NONE || dv_is_parquet(bytes->ahead) ||
        dv_is_orc(bytes->ahead))
        return true;
    if (!dv_compression_has_checksum(compression) && !input->told_of_no_checksum) {
        dv_note(input->notes, DV_WARNING,
                "%s: the %s format has no checksum, so damage to the file can go unnoticed",
                input->name, dv_compression_names[compression]);
        input->told_of_no_checksum = true;
    }
    dv_stream *plain = dv_decompress(bytes, compression);
    const dv_file *file = input->file;
    if (bytes == input->stored && !is_pipe(file) && dv_transport_is_local(file->transport))
        plain = dv_read_ahead(plain);
    input->top = *expanded = dv_feed_new(plain);
    return dv_feed_peek(*expanded, err);
}

static bool describe_source(dv_input *input, const char *member, dv_error *err)
{
    const dv_file *file = input->file;
    size_t stem;
    input->label = last_part(member ? member : file->name);
    dv_compression_of_name(input->label, &stem);
    input->label[stem] = '\0';
    if ((file->base_size > 0 &&
         !dv_partition_parse(file->name + file->base_size, input->partition, err)) ||
        (member && !dv_partition_parse(member, input->partition, err)))
        return false;
    input->source = (dv_source){
        .name = input->name,
        .label = input->label,
        .listed = file->manifest != NULL,
        .format = file->manifest ? file->manifest->format : NULL,
        .partition = (const char *const *)input->partition->pdata,
        .partition_count = input->partition->len / 2,
        .bom = dv_slice_of(""),
    };
    return true;
}

static dv_compression compression_of_file(const dv_input *input)
{
    const dv_manifest *manifest = input->file->manifest;
    for (int i = 0; manifest && i < DV_COMPRESSION_COUNT; i++)
        if (input->compression == DV_COMPRESSION_AUTO &&
            strcmp(manifest->compression, dv_compression_names[i]) == 0)
            return (dv_compression)i;
    return input->compression;
}

/* Leaves either an archive or a source open. */
static bool open_file(dv_input *input, dv_file *file, dv_error *err)
{
    input->file = file;
    input->name = g_strdup(file->name);
    dv_stream *stream = dv_stored_open(file, &input->file_bytes, &input->spool_directory, err);
    if (!stream)
        return false;
    input->top = input->stored = dv_feed_new(stream);
    if (!dv_feed_peek(input->stored, err))
        return false;
    if (!dv_is_archive(input->stored->ahead) &&
        !expand(input, input->stored, file->name, compression_of_file(input), &input->expanded,
                err))
        return false;
    if (dv_is_archive(input->top->ahead))
        return (input->archive = dv_archive_open(g_steal_pointer(&input->top), err)) != NULL;
    return file->member ? dv_fail(err, "expected a tar, zip or 7z archive")
                        : describe_source(input, NULL, err);
}

/* The selection as it applies to the members of the open archive. */
static dv_selection member_selection(const dv_input *input)
{
    const dv_selection *asked = &input->located.selection;
    dv_selection selection = *asked;
    if (input->file->by_pattern)
        selection = (dv_selection){.suffixes = asked->suffixes};
    selection.recursive = true;
    return selection;
}

void dv_input_leave_members(dv_input *input, bool (*leaves)(const char *name, dv_notes *notes))
{
    input->leaves_member = leaves;
}

static bool takes_member(const dv_input *input, const char *name, const char *member)
{
    if (input->file->member)
        return strcmp(member, input->file->member) == 0;
    dv_selection selection = member_selection(input);
    g_auto(GStrv) parts = g_strsplit(member, "/", -1);
    for (GStrv part = parts; part[0] && part[1]; part++)
        if (strcmp(*part, "__MACOSX") == 0 || !dv_selection_enters(&selection, *part))
            return false;
    return dv_selection_takes(&selection, name, member) &&
           !(input->leaves_member && input->leaves_member(name, input->notes));
}

static bool open_member(dv_input *input, const char *member, dv_error *err)
{
    dv_stream *stream = dv_archive_member(input->archive, err);
    if (!stream)
        return false;
    input->members_taken++;
    input->member = dv_feed_new(stream);
    /* A compression that is set belongs to the archive, if that has one, or else to its members. */
    dv_compression compression = input->expanded ? DV_COMPRESSION_AUTO : input->compression;
    return dv_feed_peek(input->member, err) &&
           expand(input, input->member, member, compression, &input->member_expanded, err) &&
           describe_source(input, member, err);
}

/* Leaves no top after the last member. */
static bool next_member(dv_input *input, dv_error *err)
{
    for (;;) {
        const char *member;
        close_source(input);
        if (!dv_archive_next(input->archive, &member, err))
            return false;
        if (!member)
            break;
        input->name = g_strconcat(input->file->name, "!/", member, NULL);
        if (takes_member(input, input->name, member))
            return open_member(input, member, err);
        input->members_passed_over++;
        input->left_a_member = true;
        dv_note(input->notes, DV_DETAIL, "Passed over %s", input->name);
    }
    if (input->left_a_member && !dv_archive_check_names(input->archive, err))
        return false;
    if (input->members_taken > 0)
        return true;
    if (dv_names_spreadsheet(dv_slice_of(input->file->name)))
        return dv_fail(err, "davit does not read spreadsheets; save the sheet as CSV");
    dv_selection selection = member_selection(input);
    return input->file->member ? dv_fail(err, "it has no member %s", input->file->member)
                               : dv_selection_fail(&selection, err);
}

static bool fail_in_source(dv_input *input, dv_error *err)
{
    const char *name = input->name ? input->name : input->file->name;
    if (err->fault == DV_INTERRUPTED)
        return false;
    dv_fail_within(err, "%s", strcmp(name, "-") == 0 ? "standard input" : name);
    input->failure = *err;
    return false;
}

bool dv_input_next(dv_input *input, const dv_source **source, dv_error *err)
{
    *source = NULL;
    if (input->next_file == 0 && !dv_stored_verify(&input->located, err))
        return false;
    close_source(input);
    while (!input->top) {
        if (input->archive && !next_member(input, err))
            return fail_in_source(input, err);
        if (input->top)
            break;
        close_file(input);
        if (input->next_file == input->located.files->len)
            return true;
        if (!open_file(input, dv_file_list_at(&input->located, input->next_file++), err))
            return fail_in_source(input, err);
    }
    *source = &input->source;
    return true;
}

size_t dv_input_file_index(const dv_input *input)
{
    return input->next_file - 1;
}

dv_slice dv_input_peek(const dv_input *input)
{
    return input->top->ahead;
}

bool dv_input_decode(dv_input *input, const char *encoding, dv_error *err)
{
    dv_charset *charset = &input->charset;
    if (input->file->manifest && !input->encoding_given)
        encoding = input->file->manifest->encoding;
    if (dv_charset_of_bom(input->top->ahead, charset)) {
        input->source.bom = charset->bom;
        dv_feed_consume(input->top, charset->bom.size);
    } else if (!dv_charset_find(encoding ? encoding : "UTF-8", charset)) {
        dv_fail(err, "there is no encoding %s; set -encoding", encoding);
        return fail_in_source(input, err);
    }
    if (!charset->is_utf8) {
        input->source.encoding = charset->name;
        input->top = input->decoded = dv_feed_new(dv_transcode(input->top, charset));
    }
    return true;
}

bool dv_input_whole(dv_input *input, const char *directory, dv_whole *whole, dv_error *err)
{
    const dv_file *file = input->file;
    dv_stream *top = &input->top->stream;
    *whole = (dv_whole){.fd = -1, .size = top->size};
    if (input->top == input->stored && top->seek && !is_pipe(file)) {
        if (dv_transport_is_local(file->transport)) {
            whole->progress = &input->file_bytes;
            whole->fd = open(dv_file_path(file), O_RDONLY | O_CLOEXEC);
            return whole->fd >= 0 || dv_fail_errno(err, "cannot open it");
        }
        /* A small file comes sooner at once than in ranges. */
        if (top->size > (int64_t)DV_MIB) {
            whole->stream = top;
            return true;
        }
    }
    whole->fd = dv_keep_stream(top, directory, &whole->size, err);
    return whole->fd >= 0;
}

void dv_input_replace(dv_input *input, dv_stream *stream)
{
    input->top = input->decoded = dv_feed_new(stream);
    input->source.replaced = true;
}

GData **dv_input_belongings(dv_input *input)
{
    return &input->belongings;
}

ssize_t dv_input_read(dv_input *input, char *into, size_t room, dv_error *err)
{
    ssize_t size = dv_feed_read(input->top, into, room, err);
    if (size == DV_READ_FAILED)
        fail_in_source(input, err);
    return size;
}

static dv_soundness read_to_end(dv_input *input, int64_t deadline, dv_error *err)
{
    while (g_get_monotonic_time() < deadline) {
        if (input->top && !input->top->at_end) {
            dv_feed_consume(input->top, input->top->ahead.size);
            if (dv_feed_fill(input->top, err) == DV_READ_FAILED)
                return DV_UNREADABLE;
        } else if (input->archive && !next_member(input, err)) {
            return DV_UNREADABLE;
        } else if (!input->archive || !input->top) {
            return DV_NOT_IN_QUESTION;
        }
    }
    return DV_UNCHECKED;
}

dv_soundness dv_input_check_open_file(dv_input *input, int64_t deadline, dv_error *err)
{
    dv_file *file = input->file;
    if (input->failure.fault) {
        *err = input->failure;
        return DV_UNREADABLE;
    }
    if (!input->expanded && !input->archive)
        return DV_NOT_IN_QUESTION;
    if (is_pipe(file))
        return DV_UNCHECKED;
    close_file(input);
    dv_soundness soundness =
        open_file(input, file, err) ? read_to_end(input, deadline, err) : DV_UNREADABLE;
    if (soundness != DV_UNREADABLE)
        return soundness;
    fail_in_source(input, err);
    return err->fault == DV_INTERRUPTED ? DV_UNCHECKED : DV_UNREADABLE;
}

void dv_input_spool(dv_input *input, const char *directory)
{
    g_free(input->spool_directory);
    input->spool_directory = g_strdup(directory);
}

bool dv_input_rewind(dv_input *input, dv_error *err)
{
    (void)err;
    close_file(input);
    input->failure.fault = DV_NO_FAULT;
    input->next_file = 0;
    input->past_bytes = 0;
    input->members_passed_over = 0;
    return true;
}
