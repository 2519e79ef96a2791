/* Turns the settings of a load into its list of files. */
#pragma once

#include "core/notes.h"
#include "io/descriptor.h"
#include "io/output/manifest.h"
#include "io/selection.h"
#include "io/transport.h"

typedef struct dv_file {
    const char *name;        /* Its transport's origin, then its path. */
    dv_transport *transport; /* NULL for standard input. */
    dv_file_info entry;
    const char *member; /* Of an archive, where only one is wanted. */
    /* The manifest that lists it, and what that says. */
    const dv_manifest *manifest;
    const dv_checksum *checksum;
    dv_spool *spool;  /* Of a pipe that has been opened. */
    size_t base_size; /* Partition directories follow this much of `name`. 0: it has none. */
    bool by_pattern;  /* The selection picked this file, so does not apply to its members. */
} dv_file;

typedef struct dv_file_list {
    GArray *files; /* Of dv_file, in the order that they are read. */
    GString *identity;
    uint64_t passed_over;
    bool may_be_empty;
    dv_selection selection;
    dv_transports *transports;
    GStringChunk *names;
    GPtrArray *manifests;
} dv_file_list;

/* The list must be cleared even when this fails. */
bool dv_file_list_locate(dv_file_list *located, const dv_settings *settings,
                         const char *const *suffixes, bool may_be_empty, dv_notes *notes,
                         dv_error *err);
void dv_file_list_clear(dv_file_list *located);

static inline dv_file *dv_file_list_at(const dv_file_list *located, size_t index)
{
    return &g_array_index(located->files, dv_file, index);
}

static inline const char *dv_file_path(const dv_file *file)
{
    return file->name + strlen(file->transport->origin);
}

/* Takes over the entry's version. */
dv_file *dv_file_list_add(dv_file_list *located, dv_transport *transport, const char *path,
                          dv_file_info *entry);
/* Drops the files that `keep` does not want. */
void dv_file_list_keep(dv_file_list *located, bool (*keep)(dv_file *file, void *data), void *data);
