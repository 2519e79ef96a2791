#include "executor/verify/spill.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "core/bounds.h"
#include "core/file.h"
#include "core/stop.h"

typedef struct block {
    off_t offset;
    size_t size;
} block;

typedef struct partition {
    dv_buffer unwritten;
    GArray *blocks;
} partition;

struct dv_spill {
    const char *directory;
    partition *partitions;
    size_t count, block_size;
    int fd;
    off_t size;
};

dv_spill *dv_spill_new(const char *directory, size_t partitions, size_t memory)
{
    dv_spill *spill = g_new(dv_spill, 1);
    *spill = (dv_spill){directory, g_new0(partition, partitions), partitions,
                        MIN(memory / 2 / partitions, DV_MIB), .fd = -1};
    for (size_t i = 0; i < partitions; i++)
        spill->partitions[i].blocks = g_array_new(false, false, sizeof(block));
    return spill;
}

void dv_spill_free(dv_spill *spill)
{
    for (size_t i = 0; i < spill->count; i++) {
        dv_buffer_clear(&spill->partitions[i].unwritten);
        g_array_unref(spill->partitions[i].blocks);
    }
    if (spill->fd >= 0)
        close(spill->fd);
    g_free(spill->partitions);
    g_free(spill);
}

bool dv_spill_add(dv_spill *spill, size_t index, dv_slice record, dv_error *err)
{
    partition *part = &spill->partitions[index];
    dv_buffer_add(&part->unwritten, record.data, record.size);
    if (part->unwritten.size < spill->block_size)
        return true;
    if (spill->fd < 0) {
        g_autofree char *path = g_build_filename(spill->directory, "spill-XXXXXX", NULL);
        spill->fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
        if (spill->fd >= 0)
            unlink(path);
    }
    if (spill->fd < 0 || !dv_write_all(spill->fd, dv_buffer_slice(&part->unwritten)))
        return dv_fail_errno(err, "cannot set rows aside in %s", spill->directory);
    block written = {spill->size, part->unwritten.size};
    g_array_append_val(part->blocks, written);
    spill->size += (off_t)written.size;
    dv_buffer_clear(&part->unwritten);
    return true;
}

bool dv_spill_read(dv_spill *spill, size_t index,
                   bool (*use)(dv_slice records, void *data, dv_error *err), void *data,
                   dv_error *err)
{
    const partition *part = &spill->partitions[index];
    for (size_t i = 0; i < part->blocks->len; i++) {
        block next = g_array_index(part->blocks, block, i);
        g_autofree char *bytes = g_malloc(next.size);
        if (pread(spill->fd, bytes, next.size, next.offset) != (ssize_t)next.size)
            return dv_fail_errno(err, "cannot read the rows set aside in %s", spill->directory);
        if (!dv_keep_going(err) || !use((dv_slice){bytes, next.size}, data, err))
            return false;
    }
    return use(dv_buffer_slice(&part->unwritten), data, err);
}
