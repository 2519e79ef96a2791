#include "io/output/options.h"

#include <sys/stat.h>

#include "io/output/names.h"
#include "io/url.h"

static char *check_name_format(const char *text)
{
    dv_error err;
    g_autofree char *name = dv_file_name(text, 1, &err);
    return name ? NULL : g_strdup(err.text);
}

static const dv_option options[] = {
    {.name = "outputKind",
     .type = DV_OPTION_CHOICE,
     .fallback = "auto",
     .choices = DV_CHOICES("auto", "file", "directory"),
     .help = "What the url of an unload names. With auto it is one file if it has the suffix of a "
             "format or compression, and otherwise a directory."},
    {.name = "fileNameFormat",
     .type = DV_OPTION_TEXT,
     .check = check_name_format,
     .help = "The names of the files in an unload's directory, with %d, %06d or %x for a number "
             "from 1. By default output-%06d with the suffixes of the format and compression."},
    {.name = "maxFileSize",
     .type = DV_OPTION_SIZE,
     .fallback = "-1",
     .min = -1,
     .max = INT64_MAX,
     .help = "The most bytes, before compression, in a file of an unload. A larger row gets a "
             "file to itself. -1 is no limit."},
    {.name = "maxConcurrentFiles",
     .shortcut = "maxConcurrentFiles",
     .type = DV_OPTION_CORES,
     .fallback = "AUTO",
     .help = "How many files an unload may write at once. AUTO is one where the table has an "
             "order to keep, and otherwise half the cores. A load reads its files in turn, each "
             "on all cores."},
    {.name = "partitionBy",
     .type = DV_OPTION_TEXTS,
     .fallback = "[]",
     .help = "Fields that an unload writes as name=value directories, in Hive's layout, instead "
             "of in the files."},
    {.name = "ifExists",
     .type = DV_OPTION_CHOICE,
     .fallback = "fail",
     .choices = DV_CHOICES("fail", "replace"),
     .help = "What an unload does with an earlier export. Once the new one is complete, replace "
             "removes the named file, or the files that the old manifest lists."},
    {.name = "manifest",
     .type = DV_OPTION_BOOL,
     .fallback = "true",
     .help = "Whether an unload lists the files of its directory, with their rows and checksums, "
             "in _manifest."},
    {.name = "writeEmpty",
     .type = DV_OPTION_BOOL,
     .fallback = "true",
     .help = "Whether an unload of no rows still writes a file, with its header."},
    {.name = "headerCountsAsRecord",
     .type = DV_OPTION_BOOL,
     .fallback = "false",
     .help = "Whether the header of a file that an unload writes is one of its maxRecords."},
    {0},
};

const dv_section dv_output_section = {
    .prefix = "connector", .title = "Files that an unload writes", .options = options};

static bool is(const dv_settings *settings, const char *path, const char *choice)
{
    return g_strcmp0(dv_setting_text(settings, path), choice) == 0;
}

/* Returns its name. */
static char *open_remote(const dv_settings *settings, const char *url, dv_output *output,
                         dv_error *err)
{
    output->destination = dv_destination_open(settings, url, err);
    return output->destination ? g_strconcat(dv_destination_transport(output->destination)->origin,
                                             dv_destination_path(output->destination), NULL)
                               : NULL;
}

/* `stem` is a name less the suffix of any compression. */
static bool check_suffix(dv_slice stem, const char *path, dv_error *err)
{
    bool is_archive = false;
    for (const char *const *suffix = DV_CHOICES(".zip", ".7z", ".tar", ".tgz"); *suffix; suffix++)
        is_archive |= dv_has_suffix(stem, *suffix);
    return !(is_archive || dv_names_spreadsheet(stem)) ||
           dv_fail(err,
                   "%s: davit does not write %s; for one file, end the url with %s, or for a "
                   "directory with /",
                   path, is_archive ? "archives" : "spreadsheets", is_archive ? ".csv.gz" : ".csv");
}

static bool locate_url(const dv_settings *settings, const char *url, bool url_has_format,
                       dv_output *output, dv_error *err)
{
    output->path = dv_url_is_remote(url) ? open_remote(settings, url, output, err)
                                         : dv_url_local_path(url, err);
    if (!output->path)
        return false;

    g_autofree char *bare = g_strndup(url, dv_url_bare_size(url));
    struct stat status;
    size_t stem = 0;
    mode_t mode = !output->destination && stat(output->path, &status) == 0 ? status.st_mode : 0;
    bool has_suffix = dv_compression_of_name(bare, &stem) != DV_COMPRESSION_NONE || url_has_format;
    bool name_decides = is(settings, "outputKind", "auto") && !S_ISDIR(mode);
    bool named_like_file = name_decides ? has_suffix : is(settings, "outputKind", "file");
    if (S_ISFIFO(mode) || S_ISCHR(mode))
        output->kind = DV_OUTPUT_STREAM;
    else if (name_decides && !check_suffix((dv_slice){bare, stem}, output->path, err))
        return false;
    else if (named_like_file && !g_str_has_suffix(bare, "/"))
        output->kind = DV_OUTPUT_FILE;
    else
        output->kind = DV_OUTPUT_DIRECTORY;

    if (output->kind == DV_OUTPUT_DIRECTORY && mode != 0 && !S_ISDIR(mode))
        return dv_fail(err,
                       "%s exists and is not a directory; choose another url, or set "
                       "connector.outputKind = file and connector.ifExists = replace",
                       output->path);
    return output->kind != DV_OUTPUT_FILE || mode == 0 || S_ISREG(mode) ||
           dv_fail(err, "%s exists and is not a plain file; choose another url", output->path);
}

static char *shard_url(const char *url, dv_output_kind kind, dv_shard shard)
{
    g_autofree char *name = dv_shard_name(shard);
    int size = (int)dv_url_bare_size(url);
    return kind == DV_OUTPUT_FILE
               ? dv_url_tagged(url, name)
               : g_strdup_printf("%.*s%s%s/%s", size, url, url[size - 1] == '/' ? "" : "/", name,
                                 url + size);
}

static bool locate(const dv_settings *settings, bool url_has_format, dv_shard shard,
                   dv_output *output, dv_error *err)
{
    const char *const *urls = dv_setting_list(settings, "url");
    const char *urlfile = dv_setting_text(settings, "urlfile");
    if (!urls[0] || !*urls[0] || urls[1] || (urlfile && *urlfile))
        return dv_fail(err, "an unload writes to one place: give one url, and no urlfile");
    if (dv_url_is_standard(urls[0]))
        return true;
    if (!locate_url(settings, urls[0], url_has_format, output, err))
        return false;
    if (shard.count == 0 || output->kind == DV_OUTPUT_STREAM)
        return true;
    g_autofree char *own = shard_url(urls[0], output->kind, shard);
    g_clear_pointer(&output->destination, dv_destination_close);
    g_clear_pointer(&output->path, g_free);
    return locate_url(settings, own, url_has_format, output, err);
}

static bool choose_compression(const dv_settings *settings, dv_output *output, dv_error *err)
{
    const char *name = output->kind == DV_OUTPUT_DIRECTORY
                           ? dv_setting_text(settings, "fileNameFormat")
                           : output->path;
    size_t stem = 0;
    output->compression = (dv_compression)dv_setting_choice(settings, "compression");
    if (output->compression == DV_COMPRESSION_AUTO || output->is_folded)
        output->compression = name ? dv_compression_of_name(name, &stem) : DV_COMPRESSION_NONE;
    output->packing = dv_packing_of(output->compression);
    return output->packing || output->compression == DV_COMPRESSION_NONE ||
           dv_fail(err,
                   "%s can only be read; set connector.compression to gzip, zstd, lz4, snappy, "
                   "deflate, bzip2, xz or lzma",
                   dv_compression_names[output->compression]);
}

static bool check_cutting(dv_output *output, dv_notes *notes, dv_error *err)
{
    if (output->kind == DV_OUTPUT_STREAM && dv_output_has_limits(output)) {
        dv_note(notes, DV_WARNING,
                "maxRecords and maxFileSize limit the files of a directory, not a stream; to "
                "unload fewer rows, use a query with LIMIT");
        output->max_rows = output->max_bytes = UINT64_MAX;
    }
    if (!dv_output_has_limits(output) && !output->partition_by[0])
        return true;
    if (output->kind != DV_OUTPUT_DIRECTORY)
        return dv_fail(err, "maxRecords, maxFileSize and partitionBy make several files; give a "
                            "directory as the url");
    return dv_file_name_counts(output->name_format) ||
           dv_fail(err, "maxRecords, maxFileSize and partitionBy make several files; put a number "
                        "such as %%06d in connector.fileNameFormat");
}

static uint64_t limit(const dv_settings *settings, const char *path)
{
    int64_t value = dv_setting_integer(settings, path);
    return value > 0 ? (uint64_t)value : UINT64_MAX;
}

bool dv_output_read(const dv_settings *settings, const char *suffix, bool url_has_format,
                    bool is_folded, dv_shard shard, dv_output *output, dv_notes *notes,
                    dv_error *err)
{
    *output = (dv_output){
        .encoding = dv_setting_text(settings, "encoding"),
        .max_rows = limit(settings, "maxRecords"),
        .max_bytes = limit(settings, "maxFileSize"),
        .max_open = (size_t)dv_setting_integer(settings, "maxConcurrentFiles"),
        .partition_by = dv_setting_list(settings, "partitionBy"),
        .is_folded = is_folded,
        .replace = is(settings, "ifExists", "replace"),
        .manifest = dv_setting_bool(settings, "manifest"),
        .write_empty = dv_setting_bool(settings, "writeEmpty"),
        .header_counts = dv_setting_bool(settings, "headerCountsAsRecord"),
    };
    if (!output->encoding || !dv_charset_find(output->encoding, &output->charset))
        return dv_fail(err, "connector.encoding names no encoding that iconv knows");
    if (!locate(settings, url_has_format, shard, output, err) ||
        !choose_compression(settings, output, err))
        return false;
    const char *format = dv_setting_text(settings, "fileNameFormat");
    output->name_format = format ? g_strdup(format)
                                 : g_strconcat("output-%06d", suffix,
                                               dv_compression_suffix(output->compression), NULL);
    if (output->kind != DV_OUTPUT_DIRECTORY || !dv_file_name_counts(output->name_format))
        output->max_open = 1;
    return check_cutting(output, notes, err);
}

void dv_output_clear(dv_output *output)
{
    dv_destination_close(output->destination);
    g_free(output->path);
    g_free(output->name_format);
}
