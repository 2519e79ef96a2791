#include "store/cassandra/bulkload/writer.h"

#include <inttypes.h>
#include <xxhash.h>

#include "store/cassandra/bulkload/attach.h"
#include "store/cassandra/bulkload/sstable.h"

enum {
    RECORD_VERSION = 1 /* Of record.h and witness.c, whose bytes outlive a run. */
};

typedef struct bulk_writer {
    dv_sst_layout layout;
    dv_cql_session *session;
    dv_bulk bulk;
    dv_sst_attach attach;
    dv_sst_fileset set;
    int64_t clock;
} bulk_writer;

static const bulk_writer *own(const dv_writer *writer)
{
    return (const bulk_writer *)writer;
}

static const char *encode(const dv_writer *writer, const dv_cell *cells, dv_buffer *out,
                          dv_arena *scratch)
{
    return dv_sst_encode(&own(writer)->layout, cells, out, scratch);
}

static int compare(const dv_writer *writer, const dv_bulk_record *a, const dv_bulk_record *b)
{
    return dv_sst_compare(&own(writer)->layout, (const void *)a, (const void *)b);
}

static bool begin(dv_writer *writer, dv_error *err)
{
    bulk_writer *self = (bulk_writer *)writer;
    self->clock = g_get_real_time();
    return dv_sst_fileset_begin(&self->set, err);
}

static dv_bulk_file *open_file(const dv_writer *writer, size_t index, uint64_t most_partitions,
                               dv_error *err)
{
    const bulk_writer *self = own(writer);
    uint64_t number = dv_sst_number(&self->set, index);
    g_autofree char *prefix = dv_sst_prefix(self->set.directory, number);
    g_autofree char *witnesses = dv_sst_witness_path(&self->set, number);
    return (dv_bulk_file *)dv_sstable_open(&self->layout, prefix, witnesses, self->clock,
                                           most_partitions, err);
}

static bool add(dv_bulk_file *file, const dv_bulk_record *record, dv_error *err)
{
    return dv_sstable_add((dv_sstable *)file, (const void *)record, err);
}

static bool finish_file(dv_bulk_file *file, dv_error *err)
{
    return dv_sstable_finish((dv_sstable *)file, err);
}

static void close_file(dv_bulk_file *file)
{
    dv_sstable_close((dv_sstable *)file);
}

static bool end(dv_writer *writer, dv_error *err)
{
    return dv_sst_fileset_sync(&own(writer)->set, err);
}

static bool has_files(const dv_writer *writer, size_t count)
{
    const bulk_writer *self = own(writer);
    g_autoptr(GArray) numbers = dv_sst_numbers(&self->set, &(dv_error){0});
    bool all = numbers && numbers->len == count;
    for (size_t i = 0; all && i < numbers->len; i++) {
        uint64_t number = g_array_index(numbers, uint64_t, i);
        all &= dv_sst_has_data(self->set.directory, number) ||
               (self->attach == DV_SST_KEEP && dv_sst_has_data(self->set.destination, number));
    }
    return all;
}

static bool hand_over(dv_writer *writer, dv_error *err)
{
    const bulk_writer *self = own(writer);
    if (self->attach != DV_SST_KEEP)
        return dv_sst_attach_files(self->session, &self->layout, self->attach, &self->set, err);
    if (!dv_sst_publish(&self->set, err))
        return false;
    dv_note(self->session->notes, DV_INFO, "The files are in %s%s", self->set.destination,
            self->set.first_round > 0 ? ", beside those that were there" : "");
    return true;
}

static void discard(dv_writer *writer)
{
    dv_sst_fileset_remove(&own(writer)->set);
}

static const dv_bulk_calls calls = {.encode = encode,
                                    .compare = compare,
                                    .begin = begin,
                                    .open_file = open_file,
                                    .add = add,
                                    .finish_file = finish_file,
                                    .close_file = close_file,
                                    .end = end,
                                    .has_files = has_files,
                                    .hand_over = hand_over,
                                    .discard = discard};

/* A mark ends its range, and the first range wraps round. */
static void find_boundaries(bulk_writer *self)
{
    const dv_cql_ring *ring = &self->session->ring;
    const dv_cql_placement *placement = &self->layout.table->placement;
    uint64_t *ranks = dv_arena_new(&self->session->arena, uint64_t, ring->mark_count + 1);
    size_t count = 0;
    for (size_t i = 0; placement->set_count > 1 && i < ring->mark_count; i++)
        if (placement->of_range[i] != placement->of_range[(i + 1) % ring->mark_count])
            ranks[count++] = dv_sst_rank(ring->partitioner, ring->marks[i].token);
    self->bulk.boundaries = ranks;
    self->bulk.boundary_count = count;
}

static const char *signature_of(const bulk_writer *self)
{
    const dv_sst_layout *layout = &self->layout;
    dv_buffer schema = {0};
    dv_sst_put_schema(&schema, layout);
    dv_buffer_add_text(&schema, layout->partitioner->java_class);
    dv_buffer_add(&schema, layout->timings, layout->timing_count * sizeof *layout->timings);
    dv_buffer_add_text(&schema, self->set.directory);
    uint64_t hash = XXH3_64bits_withSeed(schema.data, schema.size, RECORD_VERSION);
    dv_buffer_clear(&schema);
    return dv_arena_printf(&self->session->arena, "%016" PRIx64, hash);
}

static void describe_bulk(bulk_writer *self, const char *job)
{
    const dv_settings *settings = dv_settings_at(self->session->settings, "store.bulkload");
    dv_arena *arena = &self->session->arena;
    const char *directory = dv_setting_text(settings, "dir");
    const char *temporary = dv_setting_text(settings, "tempDir");
    g_autofree char *once = job ? NULL : g_uuid_string_random();
    self->set = dv_sst_fileset_of(directory, job ? job : once, &self->layout.table->table, arena);
    const char *shard = dv_setting_text(self->session->settings, "executor.shard");
    if (shard)
        dv_shard_parse(shard, &self->set.shard);
    g_autofree char *spill_directory =
        g_canonicalize_filename(temporary ? temporary : directory, NULL);
    self->bulk = (dv_bulk){
        .calls = &calls,
        .spill_path = dv_arena_printf(arena, "%s/.sorting-%s", spill_directory, job ? job : once),
        .signature = signature_of(self),
        .file_size = (uint64_t)dv_setting_integer(settings, "fileSize"),
        .sample_percent = (unsigned)dv_setting_integer(settings, "samplePercent")};
    find_boundaries(self);
}

dv_writer *dv_sst_open_writer(dv_cql_session *session, const dv_sst_properties *properties,
                              dv_write_plan *plan, const char *job, dv_write_traits *traits,
                              dv_error *err)
{
    g_autofree bulk_writer *self = g_new0(bulk_writer, 1);
    self->session = session;
    self->layout.partitioner = session->ring.partitioner;
    self->layout.properties = *properties;
    int compression = dv_setting_choice(session->settings, "store.bulkload.compression");
    if (compression != DV_SST_AS_TABLE)
        self->layout.properties.compression = (dv_sst_compression)compression;
    if (!dv_sst_lay_out(&self->layout, plan, &session->arena, err) ||
        !dv_sst_choose_attach(session, &self->layout, &self->attach, err))
        return NULL;
    describe_bulk(self, job);
    *traits = (dv_write_traits){.lanes = 1, .repeatable = true, .bulk = &self->bulk};
    return (dv_writer *)g_steal_pointer(&self);
}

void dv_sst_close_writer(dv_writer *writer)
{
    g_free(writer);
}
