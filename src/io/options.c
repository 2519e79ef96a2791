#include "io/charset.h"
#include "io/compression.h"
#include "io/glob.h"
#include "io/input.h"

static char *check_encoding(const char *text)
{
    dv_charset charset;
    return dv_charset_find(text, &charset)
               ? NULL
               : g_strdup("expected an encoding such as UTF-8, UTF-16 or windows-1252; "
                          "`iconv -l` lists them");
}

static char *check_glob(const char *text)
{
    dv_error err;
    g_autoptr(GRegex) glob = dv_glob_compile(text, &err);
    return glob ? NULL : g_strdup(err.text);
}

static const dv_option options[] = {
    {.name = "url",
     .shortcut = "url",
     .type = DV_OPTION_TEXTS,
     .fallback = "\"-\"",
     .help = "What to load: a file, directory, glob, archive or URL, or a list of them. For an "
             "unload, the directory or file to write. - is standard input or output."},
    {.name = "urlfile",
     .type = DV_OPTION_TEXT,
     .fallback = "",
     .help = "A file that lists what to load, one path or URL a line, in place of url. A line "
             "that starts with # is a comment."},
    {.name = "compression",
     .type = DV_OPTION_CHOICE,
     .fallback = "auto",
     .choices = dv_compression_names,
     .help = "The compression of the files. auto goes by each file's content, or else its suffix. "
             "brotli, z and deflate64 can only be read."},
    {.name = "encoding",
     .shortcut = "encoding",
     .type = DV_OPTION_TEXT,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "UTF-8",
     .check = check_encoding,
     .help = "The encoding of text files, by its name in Java or iconv. A file that starts with a "
             "byte order mark is read as that says."},
    {.name = "recursive",
     .type = DV_OPTION_BOOL,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "false",
     .help = "Whether to read every directory below the one named. Those called name=value are "
             "always read."},
    {.name = "fileNamePattern",
     .type = DV_OPTION_TEXT,
     .flags = DV_OPTION_SHAPES_ROWS,
     .check = check_glob,
     .help = "A glob in Java's syntax, such as **/*.txt, that picks the files of a directory or "
             "archive. By default they are those with the format's suffixes, compressed or not."},
    {.name = "pathGlobFilter",
     .type = DV_OPTION_TEXT,
     .flags = DV_OPTION_SHAPES_ROWS,
     .check = check_glob,
     .help = "A glob that the name of every file must match, as in Spark. It takes the place of "
             "the format's suffixes."},
    {.name = "basePath",
     .type = DV_OPTION_TEXT,
     .flags = DV_OPTION_SHAPES_ROWS,
     .help = "The directory below which name=value directories become fields. By default it is "
             "the directory that url names."},
    {.name = "minAge",
     .type = DV_OPTION_DURATION,
     .fallback = "0",
     .help = "Passes over files that were changed less than this long ago, as they may still be "
             "being written."},
    {.name = "skipRecords",
     .shortcut = "skipRecords",
     .type = DV_OPTION_INTEGER,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "0",
     .max = INT64_MAX,
     .help = "How many records to skip at the start of each file, not counting its header."},
    {.name = "maxRecords",
     .shortcut = "maxRecords",
     .type = DV_OPTION_INTEGER,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "-1",
     .min = -1,
     .max = INT64_MAX,
     .help = "The most records to read from each file, or to write to each. -1 is no limit."},
    {0},
};

const dv_section dv_input_section = {
    .prefix = "connector",
    .title = "Files",
    .options = options,
};
