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

static const char *const addressing_styles[] = {"auto", "path", "virtual", NULL};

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
    {.name = "remote.timeout",
     .type = DV_OPTION_DURATION,
     .fallback = "60 seconds",
     .help = "How long a server may take to connect, or stay silent, before it is tried again."},
    {.name = "remote.maxRetries",
     .type = DV_OPTION_INTEGER,
     .fallback = "8",
     .max = 1000,
     .help = "How many times in a row a broken connection or a busy server is tried again."},
    {.name = "remote.connections",
     .type = DV_OPTION_INTEGER,
     .fallback = "4",
     .min = 1,
     .max = 16,
     .help = "The most ranges of one file that are fetched at once, when one connection proves "
             "too slow. Each takes 4 MiB of memory."},
    {.name = "remote.caFile",
     .type = DV_OPTION_PATH,
     .help = "A PEM file of the certificates to trust for HTTPS, if the system's do not do."},
    {.name = "http.headers",
     .type = DV_OPTION_MAP,
     .flags = DV_OPTION_SECRET,
     .fallback = "{}",
     .help = "Headers for http and https URLs, such as Authorization. They do not follow a "
             "redirect to another host."},
    {.name = "s3.endpoint",
     .type = DV_OPTION_TEXT,
     .help = "The URL of a service that is compatible with S3. By default it is AWS_ENDPOINT_URL, "
             "or else that of AWS or OSS for the region."},
    {.name = "s3.region",
     .type = DV_OPTION_TEXT,
     .help = "The bucket's region. By default it is AWS_REGION, the profile's, or what the server "
             "says."},
    {.name = "s3.addressing",
     .type = DV_OPTION_CHOICE,
     .fallback = "auto",
     .choices = addressing_styles,
     .help = "Whether the bucket is named in the path or as a virtual host. auto is virtual for "
             "AWS and OSS, and path for other endpoints."},
    {.name = "s3.profile",
     .type = DV_OPTION_TEXT,
     .help = "The profile in the shared AWS files that gives the keys, region and endpoint."},
    {.name = "s3.accessKeyId",
     .type = DV_OPTION_TEXT,
     .help = "The id of an access key. By default keys are looked for where the AWS tools look."},
    {.name = "s3.secretAccessKey",
     .type = DV_OPTION_TEXT,
     .flags = DV_OPTION_SECRET,
     .help = "The secret of that key."},
    {.name = "s3.sessionToken",
     .type = DV_OPTION_TEXT,
     .flags = DV_OPTION_SECRET,
     .help = "The token that goes with a temporary key."},
    {.name = "hdfs.user",
     .type = DV_OPTION_TEXT,
     .help = "The HDFS user. By default it is HADOOP_USER_NAME, or else the local user."},
    {.name = "hdfs.delegationToken",
     .type = DV_OPTION_TEXT,
     .flags = DV_OPTION_SECRET,
     .help = "A delegation token, for a cluster that uses Kerberos."},
    {.name = "hdfs.httpPort",
     .type = DV_OPTION_INTEGER,
     .min = 1,
     .max = 65535,
     .help = "The name node's HTTP port, for hdfs URLs and webhdfs URLs with no port. By default "
             "it is 9870, or 9871 for swebhdfs."},
    {0},
};

const dv_section dv_input_section = {
    .prefix = "connector",
    .title = "Files",
    .options = options,
};

static const dv_option s3_options[] = {
    {.name = "clientCacheSize",
     .type = DV_OPTION_INTEGER,
     .flags = DV_OPTION_NO_EFFECT,
     .fallback = "20",
     .help = "Has no effect: each bucket keeps its connections for the whole job."},
    {0},
};

const dv_section dv_s3_section = {
    .prefix = "s3",
    .title = "S3",
    .options = s3_options,
};
