#include "store/cassandra/bulkload/fileset.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "io/transport.h"

#define VERSION "nb-"
#define WITNESSES ".rows"
#define DATA "Data.db"

dv_sst_fileset dv_sst_fileset_of(const char *base, const char *job, const dv_table *table,
                                 dv_arena *arena)
{
    g_autofree char *absolute = g_canonicalize_filename(base, NULL);
    const char *root = dv_arena_printf(arena, "%s/.unfinished-%s", absolute, job);
    return (dv_sst_fileset){
        .root = root,
        .directory = dv_arena_printf(arena, "%s/%s/%s", root, table->keyspace, table->name),
        .destination = dv_arena_printf(arena, "%s/%s/%s", absolute, table->keyspace, table->name)};
}

/* A directory that is missing has no entries. */
static GArray *list(const char *directory, dv_error *err)
{
    dv_transport *disk = dv_local_transport_new();
    g_autoptr(GArray) entries = dv_listing_new();
    dv_file_info found;
    bool ok = disk->stat(disk, directory, &found, err) &&
              (found.kind != DV_DIRECTORY || disk->list(disk, directory, entries, err));
    disk->free(disk);
    return ok || dv_fail_within(err, "%s", directory) ? g_steal_pointer(&entries) : NULL;
}

static const char *name_at(const GArray *entries, size_t index)
{
    return g_array_index(entries, dv_file_info, index).name;
}

void dv_sst_remove_tree(const char *path)
{
    if (remove(path) == 0)
        return;
    g_autoptr(GArray) names = list(path, &(dv_error){0});
    for (size_t i = 0; names && i < names->len; i++) {
        g_autofree char *child = g_build_filename(path, name_at(names, i), NULL);
        if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            dv_sst_remove_tree(child);
    }
    rmdir(path);
}

void dv_sst_fileset_remove(const dv_sst_fileset *set)
{
    dv_sst_remove_tree(set->root);
}

static bool make_directory(const char *path, dv_error *err)
{
    return g_mkdir_with_parents(path, 0777) == 0 ||
           dv_fail_errno(err, "cannot create %s (see store.bulkload.dir)", path);
}

bool dv_sst_fileset_begin(dv_sst_fileset *set, dv_error *err)
{
    g_autoptr(GArray) names = list(set->destination, err);
    if (!names)
        return false;
    uint64_t last = 0, shards = MAX(set->shard.count, 1);
    for (size_t i = 0; i < names->len; i++) {
        const char *name = name_at(names, i);
        if (g_str_has_prefix(name, VERSION))
            last = MAX(last, g_ascii_strtoull(name + strlen(VERSION), NULL, 10));
    }
    set->first_round = (last + shards - 1) / shards;
    dv_sst_fileset_remove(set);
    if (g_file_test(set->root, G_FILE_TEST_EXISTS))
        return dv_fail(err, "cannot remove the unfinished files in %s", set->root);
    return make_directory(set->directory, err);
}

/* A directory, and that many of those above it. */
static bool sync_directories(const char *lowest, int above, dv_error *err)
{
    int fd = open(lowest, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = (fd >= 0 && fsync(fd) == 0) || dv_fail_errno(err, "cannot write %s", lowest);
    if (fd >= 0)
        close(fd);
    g_autofree char *parent = g_path_get_dirname(lowest);
    return ok && (above == 0 || sync_directories(parent, above - 1, err));
}

bool dv_sst_fileset_sync(const dv_sst_fileset *set, dv_error *err)
{
    return sync_directories(set->directory, 3, err);
}

uint64_t dv_sst_number(const dv_sst_fileset *set, size_t index)
{
    return (set->first_round + index) * MAX(set->shard.count, 1) + set->shard.index + 1;
}

char *dv_sst_prefix(const char *directory, uint64_t number)
{
    return g_strdup_printf("%s/" VERSION "%" PRIu64 "-big-", directory, number);
}

char *dv_sst_witness_path(const dv_sst_fileset *set, uint64_t number)
{
    return g_strdup_printf("%s/%" PRIu64 WITNESSES, set->root, number);
}

GArray *dv_sst_numbers(const dv_sst_fileset *set, dv_error *err)
{
    g_autoptr(GArray) names = list(set->root, err);
    GArray *numbers = names ? g_array_new(FALSE, FALSE, sizeof(uint64_t)) : NULL;
    for (size_t i = 0; names && i < names->len; i++)
        if (g_str_has_suffix(name_at(names, i), WITNESSES))
            g_array_append_vals(numbers, &(uint64_t){g_ascii_strtoull(name_at(names, i), NULL, 10)},
                                1);
    return numbers;
}

bool dv_sst_has_data(const char *directory, uint64_t number)
{
    g_autofree char *prefix = dv_sst_prefix(directory, number);
    g_autofree char *path = g_strconcat(prefix, DATA, NULL);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

/* Asked before any is moved, so that no component comes to lie among another job's. */
static bool names_are_free(const dv_sst_fileset *set, const GArray *names, dv_error *err)
{
    for (size_t i = 0; i < names->len; i++) {
        g_autofree char *to = g_build_filename(set->destination, name_at(names, i), NULL);
        if (g_file_test(to, G_FILE_TEST_EXISTS))
            return dv_fail(err, "another job has made %s meanwhile; move its files away", to);
    }
    return true;
}

static bool move_all(const dv_sst_fileset *set, const GArray *names, bool data, dv_error *err)
{
    for (size_t i = 0; i < names->len; i++) {
        g_autofree char *from = g_build_filename(set->directory, name_at(names, i), NULL);
        g_autofree char *to = g_build_filename(set->destination, name_at(names, i), NULL);
        if ((bool)g_str_has_suffix(from, DATA) == data && rename(from, to) != 0)
            return dv_fail_errno(err, "cannot move a finished file to %s", to);
    }
    return sync_directories(set->destination, 2, err);
}

bool dv_sst_publish(const dv_sst_fileset *set, dv_error *err)
{
    g_autoptr(GArray) names = list(set->directory, err);
    return names && make_directory(set->destination, err) && names_are_free(set, names, err) &&
           move_all(set, names, false, err) && move_all(set, names, true, err);
}
