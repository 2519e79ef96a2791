#include "config/files.h"

#include <stdlib.h>
#include <unistd.h>

#include "config/cfg.h"
#include "config/mask.h"
#include "config/origin.h"
#include "config/properties.h"
#include "core/bounds.h"

/* So that includes which multiply reach the size limit soon, however small they are. */
#define LEAST_FILE_BYTES (4 * DV_KIB)

bool dv_read_small_file(const char *path, GString *content, dv_error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return dv_fail_errno(err, "cannot read %s", path);
    char block[16384];
    while (!feof(file) && !ferror(file) && content->len <= DV_MAX_CONFIG_BYTES)
        g_string_append_len(content, block, (gssize)fread(block, 1, sizeof block, file));
    bool read = !ferror(file) || dv_fail_errno(err, "cannot read %s", path);
    fclose(file);
    return read;
}

/* Makes the content the document's text: UTF-8 with no byte order mark. */
static bool take_text(dv_files *files, dv_document *document, dv_slice content, dv_error *err)
{
    files->bytes += MAX(content.size, LEAST_FILE_BYTES);
    if (files->bytes > DV_MAX_CONFIG_BYTES)
        return dv_fail(err, "%s: a configuration with its includes is limited to 16 MiB",
                       document->name);
    g_autofree char *decoded = NULL;
    size_t size = 0;
    if (dv_slice_starts_with(content, dv_slice_of("\xff\xfe")) ||
        dv_slice_starts_with(content, dv_slice_of("\xfe\xff")))
        decoded =
            g_convert(content.data, (gssize)content.size, "UTF-8", "UTF-16", NULL, &size, NULL);
    if (decoded)
        content = (dv_slice){decoded, size};
    if (dv_slice_starts_with(content, dv_slice_of("\xef\xbb\xbf")))
        content = dv_slice_from(content, 3);
    char *text = dv_arena_copy(&files->pool->arena, content);
    for (size_t i = 0; i < content.size; i++)
        if (text[i] == '\r' && text[i + 1] != '\n')
            text[i] = '\n';
    document->text = text;
    const char *invalid = NULL;
    return g_utf8_validate_len(text, content.size, &invalid) ||
           dv_fail_at(err, (dv_origin){document, (size_t)(invalid - text)},
                      "this is not UTF-8 text; save the file as UTF-8");
}

static dv_value *parse(dv_files *files, dv_document template, dv_slice content, dv_mount mount,
                       dv_error *err)
{
    dv_document *document = dv_arena_new(&files->pool->arena, dv_document, 1);
    *document = template;
    document->name = dv_arena_copy(&files->pool->arena, dv_slice_of(template.name));
    if (!take_text(files, document, content, err))
        return NULL;
    if (g_str_has_suffix(document->name, ".properties"))
        return dv_parse_properties(files->pool, document, !mount.keys, err);
    if (g_str_has_suffix(document->name, ".cfg")) {
        g_autofree char *directory = g_path_get_dirname(document->name);
        return dv_parse_cfg(files->pool, document, directory, !mount.keys, err);
    }
    return dv_parse_hocon(files->pool, document, mount, &files->includer, err);
}

static bool is_remote(const char *name)
{
    return g_str_has_prefix(name, "http://") || g_str_has_prefix(name, "https://");
}

static bool may_open(dv_files *files, const char *identity, const dv_include *include,
                     dv_error *err)
{
    if (g_ptr_array_find_with_equal_func(files->open, identity, g_str_equal, NULL))
        return dv_fail_at(err, include->origin, "this include is a cycle: that file is being read");
    return files->open->len <= DV_MAX_INCLUDE_DEPTH ||
           dv_fail_at(err, include->origin, "includes are limited to %d deep",
                      DV_MAX_INCLUDE_DEPTH);
}

/* `include` is NULL for a job file itself. */
static dv_value *read_file(dv_files *files, dv_document template, const dv_include *include,
                           dv_error *err)
{
    const char *path = template.name;
    bool remote = include && is_remote(path);
    g_autofree char *real = remote ? NULL : realpath(path, NULL);
    const char *identity = real ? real : path;
    g_autoptr(GString) content = g_string_new(NULL);
    if ((include && !may_open(files, identity, include, err)) ||
        !(remote ? files->fetch : dv_read_small_file)(path, content, err))
        return NULL;
    g_autofree char *shown = dv_mask_urls(path, NULL);
    template.name = shown;
    g_ptr_array_add(files->open, (char *)identity);
    dv_value *root = parse(files, template, (dv_slice){content->str, content->len},
                           include ? include->mount : (dv_mount){0}, err);
    g_ptr_array_remove_index(files->open, files->open->len - 1);
    return root;
}

/* Reads the file, or with no known suffix each syntax of it, into `root`. Counts them. */
static bool read_syntaxes(dv_files *files, const char *path, const dv_include *include,
                          dv_value *root, int *found, dv_error *err)
{
    static const char *const suffixes[] = {"", ".properties", ".json", ".cfg", ".conf"};
    size_t count = is_remote(path) ? 1 : G_N_ELEMENTS(suffixes);
    for (size_t i = 1; i < G_N_ELEMENTS(suffixes); i++)
        if (g_str_has_suffix(path, suffixes[i]))
            count = 1;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *name = g_strconcat(path, suffixes[i], NULL);
        if (!is_remote(name) && (access(name, F_OK) != 0 || g_file_test(name, G_FILE_TEST_IS_DIR)))
            continue;
        dv_document template = *include->origin.document;
        template.name = name;
        dv_value *part = read_file(files, template, include, err);
        if (!part)
            return false;
        dv_object_assign_all(files->pool, root, part);
        ++*found;
    }
    return true;
}

/* The paths to try, in order. */
static bool list_places(dv_files *files, const dv_include *include, GPtrArray *places,
                        dv_error *err)
{
    const char *name = include->name;
    const char *from = include->origin.document->name;
    bool nearby = include->kind == DV_INCLUDE_NEARBY;
    bool is_url = is_remote(name) || g_str_has_prefix(name, "file:");
    if (include->kind == DV_INCLUDE_URL || is_url || (nearby && is_remote(from))) {
        if (!files->fetch)
            return dv_fail_at(err, include->origin,
                              "including a URL needs --allowUrlIncludes true on the command line");
        g_autofree char *url =
            g_uri_resolve_relative(is_remote(from) ? from : NULL, name, G_URI_FLAGS_ENCODED, NULL);
        char *place = url && !is_remote(url) ? g_filename_from_uri(url, NULL, NULL) : g_strdup(url);
        if (!place)
            return dv_fail_at(err, include->origin, "expected an http, https or file URL");
        g_ptr_array_add(places, place);
        return true;
    }
    if (include->kind == DV_INCLUDE_FILE || (nearby && g_path_is_absolute(name))) {
        g_ptr_array_add(places, g_strdup(name));
        return true;
    }
    g_autofree char *directory = g_path_get_dirname(from);
    if (nearby)
        g_ptr_array_add(places, g_build_filename(strchr(from, '/') ? directory : "", name, NULL));
    for (const char *const *conf = files->directories; conf && *conf; conf++)
        g_ptr_array_add(places, g_build_filename(*conf, name, NULL));
    return true;
}

static dv_value *read_include(dv_includer *includer, const dv_include *include, dv_error *err)
{
    dv_files *files = (dv_files *)includer;
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    if (!list_places(files, include, places, err))
        return NULL;
    dv_value *root = dv_value_new(files->pool, DV_VALUE_OBJECT, include->origin);
    int found = 0;
    for (size_t i = 0; i < places->len && found == 0; i++)
        if (!read_syntaxes(files, places->pdata[i], include, root, &found, err))
            return NULL;
    if (found > 0)
        return root;
    dv_fail_at(err, include->origin, "this include finds no file at %s",
               places->len > 0 ? (const char *)places->pdata[0] : include->name);
    if (include->required)
        return NULL;
    if (files->absent->len < 100)
        g_ptr_array_add(files->absent, g_strdup(err->text));
    err->fault = DV_NO_FAULT;
    return root;
}

dv_value *dv_read_job_file(dv_files *files, const char *path, int layer, dv_error *err)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *directory = g_path_get_dirname(absolute);
    const char *home = dv_arena_copy(&files->pool->arena, dv_slice_of(directory));
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    files->open = open;
    files->includer.read = read_include;
    dv_value *root =
        read_file(files, (dv_document){.name = path, .home = home, .layer = layer}, NULL, err);
    files->open = NULL;
    return root;
}

dv_value *dv_read_job_text(dv_files *files, const char *name, const char *text, int layer,
                           dv_error *err)
{
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    files->open = open;
    files->includer.read = read_include;
    dv_value *root = parse(files, (dv_document){.name = name, .layer = layer}, dv_slice_of(text),
                           (dv_mount){0}, err);
    files->open = NULL;
    return root;
}

const char *dv_find_conf_file(dv_files *files, const char *name)
{
    for (const char *const *conf = files->directories; conf && *conf; conf++) {
        const char *path = dv_arena_printf(&files->pool->arena, "%s/%s", *conf, name);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return path;
    }
    return NULL;
}
