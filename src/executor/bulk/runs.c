#include "executor/bulk/runs.h"

#include <errno.h>
#include <fcntl.h>
#include <isa-l/crc.h>
#include <unistd.h>

#include "core/bounds.h"
#include "core/thread.h"
#include "executor/bulk/order.h"

#define SMALLEST_RUN (8 * DV_MIB)
#define WRITE_SIZE (256 * DV_KIB)

enum {
    MOST_SLOTS = 6,
    READ_AHEAD = 16
};

/* The records of one run, from when they are added until they are written. */
typedef struct slot {
    const dv_sorted *runs;
    dv_buffer records;
    size_t count;
    dv_sorted_run run;
    size_t index; /* Of that in the list. */
    pthread_t thread;
    bool busy;
    dv_error failure;
} slot;

struct dv_sorter {
    dv_sorted *runs;
    slot slots[MOST_SLOTS];
    size_t slot_count, current;
    size_t largest_run, run_memory;
    dv_error failure;
};

/* How far the records or the samples of a run have been written or read. */
typedef struct stretch {
    uint64_t offset;
    uint32_t checksum;
} stretch;

static uint64_t end_of(const dv_sorted *runs)
{
    guint count = runs->list->len;
    return count ? dv_sorted_end(&g_array_index(runs->list, dv_sorted_run, count - 1)) : 0;
}

static bool fail_to_write(const dv_sorted *runs, dv_error *err)
{
    return dv_fail_errno(err, "cannot set rows aside in %s (see store.bulkload.tempDir)",
                         runs->bulk->spill_path);
}

bool dv_sorted_open(dv_sorted *runs, dv_error *err)
{
    g_autofree char *directory = g_path_get_dirname(runs->bulk->spill_path);
    if (g_mkdir_with_parents(directory, 0777) == 0)
        runs->fd = open(runs->bulk->spill_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    /* An empty file is not cut, since ext4 would then write all of it out when it is closed. */
    return (runs->fd >= 0 && (lseek(runs->fd, 0, SEEK_END) == (off_t)end_of(runs) ||
                              ftruncate(runs->fd, (off_t)end_of(runs)) == 0)) ||
           fail_to_write(runs, err);
}

bool dv_sorted_read(const dv_sorted *runs, void *bytes, size_t size, uint64_t offset, dv_error *err)
{
    errno = ENODATA;
    return pread(runs->fd, bytes, size, (off_t)offset) == (ssize_t)size ||
           dv_fail_errno(err, "cannot read the rows set aside in %s", runs->bulk->spill_path);
}

bool dv_sorted_read_samples(const dv_sorted *runs, const dv_sorted_run *run, uint64_t first,
                            size_t count, dv_rank_sample *samples, dv_error *err)
{
    return dv_sorted_read(runs, samples, count * sizeof *samples,
                          run->offset + run->size + first * sizeof *samples, err);
}

static void pass_bytes(stretch *at, const char *bytes, size_t size)
{
    at->checksum = crc32_gzip_refl(at->checksum, (const unsigned char *)bytes, size);
    at->offset += size;
}

static bool read_up_to(int fd, stretch *at, uint64_t end)
{
    g_autofree char *bytes = g_malloc(WRITE_SIZE);
    while (at->offset < end) {
        ssize_t size = pread(fd, bytes, MIN(end - at->offset, WRITE_SIZE), (off_t)at->offset);
        if (size <= 0)
            return false;
        pass_bytes(at, bytes, (size_t)size);
    }
    return true;
}

bool dv_sorted_is_intact(const char *path, const GArray *list)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    bool intact = true;
    for (size_t i = 0; intact && i < list->len; i++) {
        const dv_sorted_run *run = &g_array_index(list, dv_sorted_run, i);
        stretch records = {run->offset, 0}, samples = {run->offset + run->size, 0};
        intact = read_up_to(fd, &records, samples.offset) &&
                 read_up_to(fd, &samples, dv_sorted_end(run)) &&
                 (records.checksum ^ samples.checksum) == run->checksum;
    }
    if (fd >= 0)
        close(fd);
    return intact;
}

bool dv_sorted_fail_damaged(const dv_sorted *runs, dv_error *err)
{
    return dv_fail(err, "%s was changed while it held rows; the same command sorts them again",
                   runs->bulk->spill_path);
}

bool dv_sorted_sync(dv_sorted *runs, dv_error *err)
{
    /* A second try would succeed without having written anything. */
    runs->lost = runs->lost || (runs->fd >= 0 && fdatasync(runs->fd) != 0);
    return !runs->lost || fail_to_write(runs, err);
}

void dv_sorted_remove(dv_sorted *runs)
{
    unlink(runs->bulk->spill_path);
    if (runs->fd >= 0)
        close(runs->fd);
    runs->fd = -1;
    g_array_set_size(runs->list, 0);
}

/* Empties `bytes`, and moves `at` past them. */
static bool write_at(slot *self, dv_buffer *bytes, stretch *at)
{
    for (dv_slice rest = dv_buffer_slice(bytes); rest.size > 0;) {
        ssize_t written = pwrite(self->runs->fd, rest.data, rest.size, (off_t)at->offset);
        if (written < 0)
            return fail_to_write(self->runs, &self->failure);
        pass_bytes(at, rest.data, (size_t)written);
        rest = dv_slice_from(rest, (size_t)written);
    }
    bytes->size = 0;
    return true;
}

static void *write_run(void *argument)
{
    slot *self = argument;
    g_autofree dv_ranked *order = dv_order_records(self->runs->bulk, self->runs->writer,
                                                   dv_buffer_slice(&self->records), self->count);
    dv_buffer out = {0}, samples = {0};
    stretch records_at = {self->run.offset, 0}, samples_at = {self->run.offset + self->run.size, 0};
    bool ok = true;
    for (size_t i = 0, next_sample = 0; ok && i < self->count; i++) {
        if (i + READ_AHEAD < self->count) {
            __builtin_prefetch(order[i + READ_AHEAD].record);
            __builtin_prefetch((const char *)order[i + READ_AHEAD].record + DV_PADDING);
        }
        if (i == next_sample) {
            dv_rank_sample sample = {order[i].rank, records_at.offset + out.size};
            dv_buffer_add(&samples, &sample, sizeof sample);
            next_sample += self->run.stride;
        }
        dv_buffer_add(&out, order[i].record, order[i].record->size);
        if (out.size >= WRITE_SIZE || i + 1 == self->count)
            ok = write_at(self, &out, &records_at) && write_at(self, &samples, &samples_at);
    }
    self->run.checksum = records_at.checksum ^ samples_at.checksum;
    dv_buffer_clear(&out);
    dv_buffer_clear(&samples);
    return NULL;
}

/* Runs start small, where they stay in cache and the last is soon done, and grow so as to be few.
 */
static void size_next_run(dv_sorter *sorter)
{
    sorter->run_memory = MIN(MAX(end_of(sorter->runs) / 8, SMALLEST_RUN), sorter->largest_run);
}

dv_sorter *dv_sorter_new(dv_sorted *runs, size_t threads, size_t memory)
{
    dv_sorter *sorter = g_new0(dv_sorter, 1);
    sorter->runs = runs;
    sorter->slot_count = MIN(2 + threads / 2, MOST_SLOTS);
    sorter->largest_run = memory / sorter->slot_count;
    size_next_run(sorter);
    return sorter;
}

static bool wait_for(dv_sorter *sorter, slot *used, dv_error *err)
{
    if (used->busy) {
        pthread_join(used->thread, NULL);
        if (used->failure.fault)
            sorter->failure = used->failure;
        g_array_index(sorter->runs->list, dv_sorted_run, used->index) = used->run;
        used->busy = false;
        used->records.size = used->count = 0;
    }
    if (sorter->failure.fault)
        *err = sorter->failure;
    return !sorter->failure.fault;
}

static bool start_run(dv_sorter *sorter, dv_error *err)
{
    dv_sorted *runs = sorter->runs;
    slot *full = &sorter->slots[sorter->current];
    if (runs->fd < 0 && !dv_sorted_open(runs, err)) {
        sorter->failure = *err;
        return false;
    }
    uint64_t stride = 100 / runs->bulk->sample_percent;
    full->runs = runs;
    full->run = (dv_sorted_run){end_of(runs), full->records.size,
                                (full->count + stride - 1) / stride, stride, 0};
    full->index = runs->list->len;
    g_array_append_val(runs->list, full->run);
    full->busy = true;
    full->thread = dv_thread_start(write_run, full);
    size_next_run(sorter);
    sorter->current = (sorter->current + 1) % sorter->slot_count;
    return wait_for(sorter, &sorter->slots[sorter->current], err);
}

bool dv_sorter_add(dv_sorter *sorter, dv_slice records, dv_error *err)
{
    slot *filling = &sorter->slots[sorter->current];
    dv_buffer_add(&filling->records, records.data, records.size);
    for (size_t at = 0; at < records.size; filling->count++)
        at += ((const dv_bulk_record *)(records.data + at))->size;
    return filling->records.size + filling->count * DV_ORDER_BYTES < sorter->run_memory ||
           start_run(sorter, err);
}

bool dv_sorter_flush(dv_sorter *sorter, dv_error *err)
{
    if (sorter->slots[sorter->current].count > 0 && !sorter->failure.fault)
        start_run(sorter, err);
    bool ok = true;
    for (size_t i = 0; i < sorter->slot_count; i++)
        ok = wait_for(sorter, &sorter->slots[i], err);
    return ok;
}

void dv_sorter_free(dv_sorter *sorter)
{
    dv_error ignored;
    for (size_t i = 0; i < sorter->slot_count; i++) {
        wait_for(sorter, &sorter->slots[i], &ignored);
        dv_buffer_clear(&sorter->slots[i].records);
    }
    g_free(sorter);
}
