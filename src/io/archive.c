#include "io/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>

#include "core/stop.h"
#include "io/decompress/decompress.h"
#include "io/zip_directory.h"

#define TAR_BLOCK 512
#define TAR_MAGIC_OFFSET 257

struct dv_archive {
    dv_stream member;
    struct archive *reader;
    struct archive_entry *entry;
    dv_feed *from;
    int64_t offset;   /* In `from`. */
    bool exhausted;   /* libarchive asked for more than there is. */
    dv_error failure; /* Of `from`. */
    locale_t utf8;
    char *name;
    GHashTable *met; /* The names so far, in a zip file that can seek; else NULL. */
};

static bool is_7z(dv_slice start)
{
    return dv_slice_starts_with(start, dv_slice_of("7z\xbc\xaf\x27\x1c"));
}

static bool is_zip(dv_slice start)
{
    return dv_slice_starts_with(start, dv_slice_of("PK\3\4")) ||
           dv_slice_starts_with(start, dv_slice_of("PK\5\6"));
}

static bool is_tar(dv_slice start)
{
    const char *magic = start.data + MIN(start.size, TAR_MAGIC_OFFSET);
    return start.size >= TAR_MAGIC_OFFSET + sizeof "ustar  " &&
           (memcmp(magic, "ustar\00000", sizeof "ustar  ") == 0 ||
            memcmp(magic, "ustar  ", sizeof "ustar  ") == 0);
}

bool dv_is_archive(dv_slice start)
{
    return is_7z(start) || is_zip(start) || is_tar(start);
}

static la_ssize_t supply(struct archive *reader, void *data, const void **bytes)
{
    (void)reader;
    dv_archive *archive = data;
    dv_feed *from = archive->from;
    if (archive->failure.fault || !dv_keep_going(&archive->failure))
        return ARCHIVE_FATAL;
    while (from->ahead.size == 0 && !from->at_end)
        if (dv_feed_fill(from, &archive->failure) == DV_READ_FAILED)
            return ARCHIVE_FATAL;
    dv_slice taken = from->ahead;
    dv_feed_consume(from, taken.size);
    archive->offset += (int64_t)taken.size;
    archive->exhausted = taken.size == 0;
    *bytes = taken.data;
    return (la_ssize_t)taken.size;
}

static la_int64_t seek(struct archive *reader, void *data, la_int64_t offset, int whence)
{
    (void)reader;
    dv_archive *archive = data;
    dv_stream *from = &archive->from->stream;
    int64_t base = whence == SEEK_END ? from->size : whence == SEEK_CUR ? archive->offset : 0;
    if (offset < -base || offset > from->size - base)
        return ARCHIVE_FATAL;
    archive->offset = base + offset;
    archive->exhausted = false;
    from->seek(from, archive->offset);
    return archive->offset;
}

static bool fail(const dv_archive *archive, dv_error *err)
{
    const char *reason = archive_error_string(archive->reader);
    if (archive->failure.fault) {
        *err = archive->failure;
        return false;
    }
    if (archive->exhausted)
        return dv_fail_cut_off(err, "archive");
    g_autofree char *line = g_strstrip(g_strdup(reason ? reason : "no reason given"));
    if (strstr(line, "nsupported"))
        return dv_fail(err, "%s; extract the archive first", line);
    return dv_fail_damaged(err, "archive", line);
}

static ssize_t member_read(dv_stream *stream, char *into, size_t room, dv_error *err)
{
    dv_archive *archive = (dv_archive *)stream;
    la_ssize_t size = archive_read_data(archive->reader, into, room);
    return size >= 0 || fail(archive, err) ? size : DV_READ_FAILED;
}

static void member_close(dv_stream *stream)
{
    (void)stream;
}

static dv_archive *new_archive(dv_feed *from)
{
    dv_archive *archive = g_new0(dv_archive, 1);
    archive->member = (dv_stream){.read = member_read, .close = member_close};
    archive->reader = archive_read_new();
    archive->from = from;
    archive_read_set_callback_data(archive->reader, archive);
    archive_read_set_read_callback(archive->reader, supply);
    return archive;
}

dv_archive *dv_archive_open(dv_feed *from, dv_error *err)
{
    if (is_7z(from->ahead) && !from->stream.seek) {
        dv_fail(err, "a 7z archive cannot be read as a stream; save it to a file first");
        return NULL;
    }
    dv_archive *archive = new_archive(from);
    archive->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (is_7z(from->ahead)) {
        archive_read_support_format_7zip(archive->reader);
    } else if (!is_zip(from->ahead)) {
        archive_read_support_format_tar(archive->reader);
        /* As with compressed files, what follows the first end is read too. */
        archive_read_set_format_option(archive->reader, "tar", "read_concatenated_archives", "1");
    } else {
        archive_read_support_format_zip(archive->reader);
        if (from->stream.seek)
            archive->met = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    }
    if (from->stream.seek)
        archive_read_set_seek_callback(archive->reader, seek);
    if (archive_read_open1(archive->reader) == ARCHIVE_OK)
        return archive;
    fail(archive, err);
    dv_archive_close(archive);
    return NULL;
}

void dv_archive_close(dv_archive *archive)
{
    archive_read_free(archive->reader);
    if (archive->utf8)
        freelocale(archive->utf8);
    g_clear_pointer(&archive->met, g_hash_table_unref);
    g_free(archive->name);
    g_free(archive);
}

static const char *made_relative(const char *name)
{
    while (name && (name[0] == '/' || g_str_has_prefix(name, "./")))
        name++;
    return name;
}

/* libarchive converts names for the thread's locale, and loses those that it cannot. */
static int read_header(dv_archive *archive)
{
    locale_t before = uselocale(archive->utf8);
    int status = archive_read_next_header(archive->reader, &archive->entry);
    if (status == ARCHIVE_OK || status == ARCHIVE_WARN) {
        const char *name = made_relative(archive_entry_pathname(archive->entry));
        if (name && archive->met)
            g_hash_table_add(archive->met, g_strdup(name));
        g_free(archive->name);
        archive->name = g_strdup(name);
        status = name ? ARCHIVE_OK : ARCHIVE_FATAL;
    }
    uselocale(before);
    return status;
}

static bool finish(dv_archive *archive, dv_error *err)
{
    /* libarchive takes a tar that stops between two members for a whole one. */
    int64_t marker =
        archive_filter_bytes(archive->reader, 0) - archive_read_header_position(archive->reader);
    if ((archive_format(archive->reader) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
        marker < TAR_BLOCK && !archive->failure.fault)
        return dv_fail_cut_off(err, "archive");
    /* The checksum of a compression comes last. */
    const void *bytes;
    while (!archive->from->stream.seek && supply(archive->reader, archive, &bytes) > 0)
        continue;
    return !archive->failure.fault || fail(archive, err);
}

bool dv_archive_next(dv_archive *archive, const char **name, dv_error *err)
{
    int status;
    do
        status = read_header(archive);
    while (status == ARCHIVE_OK && archive_entry_filetype(archive->entry) == AE_IFDIR);
    *name = status == ARCHIVE_OK ? archive->name : NULL;
    return status == ARCHIVE_EOF ? finish(archive, err) : *name || fail(archive, err);
}

bool dv_archive_check_names(dv_archive *archive, dv_error *err)
{
    g_autoptr(GPtrArray) listed = g_ptr_array_new_with_free_func(g_free);
    if (archive->met && !dv_zip_names(&archive->from->stream, listed, err))
        return false;
    for (guint i = 0; i < listed->len; i++) {
        const char *name = made_relative(listed->pdata[i]);
        /* libarchive ends the name of a directory with a slash, if it has none. */
        g_autofree char *slashed = g_strconcat(name, "/", NULL);
        if (*name && !g_hash_table_contains(archive->met, name) &&
            !g_hash_table_contains(archive->met, slashed)) {
            g_autofree char *reason =
                g_strdup_printf("it lists %s, but no member has that name", name);
            return dv_fail_damaged(err, "archive", reason);
        }
    }
    return true;
}

dv_stream *dv_archive_member(dv_archive *archive, dv_error *err)
{
    if (archive_entry_is_encrypted(archive->entry))
        dv_fail(err, "it is encrypted; extract the archive first");
    else if (archive_entry_filetype(archive->entry) != AE_IFREG ||
             archive_entry_hardlink(archive->entry))
        dv_fail(err, "it is a link, with no content of its own; extract the archive first, or "
                     "leave it out with connector.fileNamePattern");
    else
        return &archive->member;
    return NULL;
}

static ssize_t uncompress_read(dv_stream *stream, char *into, size_t room, dv_error *err)
{
    dv_archive *archive = (dv_archive *)stream;
    int status = ARCHIVE_OK;
    if (!archive->entry) {
        status = archive_read_open1(archive->reader);
        if (status == ARCHIVE_OK)
            status = archive_read_next_header(archive->reader, &archive->entry);
    }
    if (status != ARCHIVE_OK && status != ARCHIVE_EOF) {
        fail(archive, err);
        return DV_READ_FAILED;
    }
    if (archive_filter_code(archive->reader, 0) != ARCHIVE_FILTER_COMPRESS) {
        dv_fail_not_compressed(err, "z");
        return DV_READ_FAILED;
    }
    return status == ARCHIVE_EOF ? 0 : member_read(stream, into, room, err);
}

static void uncompress_close(dv_stream *stream)
{
    dv_archive_close((dv_archive *)stream);
}

dv_stream *dv_uncompress(dv_feed *from)
{
    dv_archive *archive = new_archive(from);
    archive->member = (dv_stream){.read = uncompress_read, .close = uncompress_close};
    archive_read_support_filter_compress(archive->reader);
    archive_read_support_format_raw(archive->reader);
    archive_read_support_format_empty(archive->reader);
    return &archive->member;
}
