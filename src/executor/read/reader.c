#include "executor/read/reader.h"

#include <inttypes.h>

#include "core/bounds.h"
#include "core/stop.h"
#include "executor/read/digest.h"
#include "executor/read/intake.h"
#include "executor/read/unfold.h"
#include "executor/table/pass.h"

/* With its cells, a chunk should stay in one core's cache. */
#define CHUNK_BYTES (192 * DV_KIB)
#define CHUNK_CELLS (64 * DV_KIB)

#define ASSUMED_RECORD_BYTES DV_KIB

struct dv_reader {
    dv_reading reading;
    dv_digest *digest;
    uint64_t next_record;
    dv_stretches stretches;
    GQueue caught_up; /* Chunks that were read ahead. */

    dv_origin *origin; /* NULL between sources. */
    dv_position position;
    const dv_replayed *replayed;
    dv_dealing dealing;
    size_t file; /* Of the source, from 1. */
    uint64_t member;
    uint64_t to_skip, to_read;
    uint64_t from_offset; /* As a position has it; 0 once it is reached. */
    dv_units units;
    uint64_t settled; /* While it catches up, the records that need not be decoded. */
    dv_intake intake;
    dv_table_pass *pass; /* Of a table. */
};

dv_reader *dv_reader_new(const dv_reading *reading)
{
    dv_reader *reader = g_new0(dv_reader, 1);
    reader->reading = *reading;
    reader->digest = dv_digest_new();
    if (reading->share)
        dv_digest_begin_source(reader->digest, dv_share_plan(reading->share));
    reader->intake = (dv_intake){.input = reading->input, .ledger = reading->ledger};
    dv_stretches_init(&reader->stretches);
    return reader;
}

void dv_reader_free(dv_reader *reader)
{
    if (!reader)
        return;
    g_queue_clear_full(&reader->caught_up, (GDestroyNotify)dv_chunk_free);
    dv_table_pass_stop(reader->pass);
    dv_origin_release(reader->origin);
    dv_units_clear(&reader->units);
    dv_buffer_clear(&reader->intake.buffer);
    dv_digest_free(reader->digest);
    dv_stretches_clear(&reader->stretches);
    g_free(reader);
}

static dv_slice unread(const dv_reader *reader)
{
    return dv_intake_unread(&reader->intake);
}

static bool fail_here(const dv_reader *reader, dv_error *err)
{
    const dv_position *at = &reader->position;
    if (err->fault == DV_INTERRUPTED)
        return false;
    err->fault = DV_FATAL;
    if (at->line > 0)
        return dv_fail_within(err, "%s, line %" PRIu64, at->source, at->line);
    return dv_fail_within(err, "%s, record %" PRIu64, at->source, at->record + 1);
}

/* For a connector that found no whole record. Doubling keeps the rescanning linear. */
static bool fill_more(dv_reader *reader, dv_error *err)
{
    size_t size = unread(reader).size;
    if (reader->intake.failure.fault) {
        *err = reader->intake.failure;
        if (err->fault != DV_INTERRUPTED && reader->position.record > 0)
            dv_fail(err, "%s (after %" PRIu64 " of its records)", err->text,
                    reader->position.record);
        return false;
    }
    if (size > DV_MAX_RECORD_BYTES) {
        dv_fail(err,
                "a record is longer than the limit of %zu MiB for a field or document; look "
                "for a quote or bracket that is never closed",
                DV_MAX_FIELD_BYTES / DV_MIB);
        return fail_here(reader, err);
    }
    if (reader->intake.at_end) {
        dv_fail(err, "the source ends within a record");
        return fail_here(reader, err);
    }
    dv_intake_fill(&reader->intake, CLAMP(2 * size, CHUNK_BYTES, DV_MAX_RECORD_BYTES + 1));
    return dv_keep_going(err);
}

/* How many records from here on go to one shard. */
static uint64_t dealt_run(const dv_reader *reader, bool *own)
{
    return dv_dealt_run(&reader->dealing, reader->position.record, own);
}

static void consume(dv_reader *reader, const dv_frame *frame, size_t skipped_records)
{
    dv_slice bytes = {unread(reader).data, frame->size};
    bool own;
    dealt_run(reader, &own);
    if (reader->units.awaits_proof)
        dv_digest_add_records(reader->digest, bytes, frame->records);
    else if (own)
        dv_digest_add(reader->digest, bytes, skipped_records + frame->blanks);
    else
        dv_digest_pass_over(reader->digest, bytes);
    reader->intake.consumed += frame->size;
    reader->position.offset += frame->size;
    reader->position.record += frame->records;
    if (reader->position.line > 0)
        reader->position.line += frame->lines;
}

static bool read_preamble(dv_reader *reader, const dv_settings *settings, dv_error *err)
{
    dv_origin *origin = reader->origin;
    dv_opening opening = {.settings = settings,
                          .source = &origin->source,
                          .expected = reader->reading.expected,
                          .notes = reader->reading.notes};
    dv_frame preamble = {0};
    for (dv_intake_fill(&reader->intake, CHUNK_BYTES);;) {
        opening.bytes = unread(reader);
        opening.at_end = reader->intake.at_end;
        opening.final = reader->intake.at_end || reader->intake.idle ||
                        reader->intake.failure.fault || opening.bytes.size >= CHUNK_BYTES;
        if (!origin->connector->begin(&opening, &origin->parser, &preamble, err))
            return dv_fail_within(err, "%s", origin->source.name);
        if (origin->parser)
            break;
        if (!fill_more(reader, err))
            return false;
    }
    origin->envelope = origin->connector->envelope(origin->parser);
    preamble.records = 0;
    consume(reader, &preamble, 0);
    return true;
}

/* Once the preamble is read. */
static bool aim_at_offset(dv_reader *reader, const dv_source *source, dv_error *err)
{
    uint64_t offset = (uint64_t)dv_setting_integer(reader->reading.settings, "job.fromOffset");
    if (offset == 0)
        return true;
    const char *const *files = dv_input_files(reader->reading.input);
    if (files[1] || strcmp(files[0], source->name) != 0 || source->encoding)
        return dv_fail(err,
                       "job.fromOffset counts the bytes of one file or pipe, which is in UTF-8 "
                       "and in no archive; connector.skipRecords counts records");
    offset -= MIN(offset, source->bom.size);
    reader->from_offset = offset > reader->position.offset ? offset : 0;
    return true;
}

static void deal_source(dv_reader *reader)
{
    size_t file = dv_input_file_index(reader->reading.input);
    reader->member = reader->file == file + 1 ? reader->member + 1 : 0;
    reader->file = file + 1;
    reader->dealing = dv_share_dealing(reader->reading.share, file, reader->member);
}

/* Leaves `origin` NULL after the last source. */
static bool open_source(dv_reader *reader, dv_error *err)
{
    const dv_reading *reading = &reader->reading;
    const dv_source *source;
    if (!dv_input_next(reading->input, &source, err))
        return false;
    if (!source)
        return true;
    const dv_connector *connector =
        reading->format ? reading->format : reading->recognise(reading->input, source);
    const dv_settings *settings = dv_settings_at(reading->settings, connector->section->prefix);
    if (connector->textual &&
        !dv_input_decode(reading->input, dv_setting_text(settings, "encoding"), err))
        return false;

    int64_t skip = dv_setting_integer(settings, "skipRecords");
    int64_t most = dv_setting_integer(settings, "maxRecords");
    reader->to_skip = (uint64_t)MAX(skip, 0);
    reader->to_read = most < 0 ? UINT64_MAX : (uint64_t)most;
    if (reading->share)
        deal_source(reader);
    dv_units_clear(&reader->units);
    uint64_t settled = reader->settled - MIN(reader->settled, reader->next_record);
    if (connector->unfold &&
        !dv_unfold(reading, connector, source, settled, &reader->dealing, &reader->units, err))
        return false;
    reader->replayed = dv_replay_find(reading->replay, source->name);
    if (reader->replayed && reader->replayed->complete)
        reader->to_read = 0;
    reader->origin = dv_origin_new(source, connector);
    reader->position =
        (dv_position){.source = reader->origin->source.name, .line = connector->textual};
    dv_intake_begin_source(&reader->intake);
    dv_digest_begin_source(reader->digest, source->name);
    return read_preamble(reader, settings, err) && aim_at_offset(reader, source, err);
}

void dv_reader_leave_source(dv_reader *reader)
{
    if (reader->origin)
        dv_digest_end_source(reader->digest);
    g_clear_pointer(&reader->origin, dv_origin_release);
}

/* How many records from here on are all for this run, or are all passed over uncounted. */
static uint64_t next_run(const dv_reader *reader, bool *settled)
{
    bool own;
    uint64_t dealt = dealt_run(reader, &own);
    uint64_t replayed = dv_replayed_run(reader->replayed, reader->position.record + 1, settled);
    *settled |= !own;
    return MIN(dealt, replayed);
}

static size_t record_limit(const dv_reader *reader)
{
    if (reader->from_offset > 0)
        return reader->position.offset + unread(reader).size <= reader->from_offset ? CHUNK_CELLS
                                                                                    : 1;
    bool settled;
    if (reader->to_skip > 0) {
        uint64_t dealt = dealt_run(reader, &settled);
        return MIN(reader->to_skip, dealt);
    }
    uint64_t most = MIN(next_run(reader, &settled), reader->to_read);
    if (settled)
        return most;
    size_t limit = MAX(CHUNK_CELLS / MAX(reader->reading.row_width, 1), 1);
    if (reader->reading.most_records > 0)
        limit = MIN(limit, reader->reading.most_records);
    const dv_position *at = &reader->position;
    size_t record_bytes = at->record ? at->offset / at->record + 1 : ASSUMED_RECORD_BYTES;
    if (reader->reading.throttle) {
        size_t step = dv_throttle_step(reader->reading.throttle, record_bytes);
        limit = MIN(limit, step);
    }
    size_t group = reader->reading.group;
    if (group > 0) {
        size_t likely = MIN(limit, unread(reader).size / record_bytes * 7 / 8);
        size_t to_boundary = group - reader->next_record % group;
        limit = likely < to_boundary ? MIN(limit, to_boundary)
                                     : likely - (likely - to_boundary) % group;
    }
    return MIN(limit, most);
}

/* At the end of a row group or stripe, goes on to the next whose records the source gives. */
static void pass_units(dv_reader *reader)
{
    dv_position *at = &reader->position;
    if (unread(reader).size == 0 && !reader->intake.at_end)
        return;
    for (const dv_unit *unit; (unit = dv_enter_unit(&reader->units, at->record, reader->digest));) {
        if (unit->use == DV_UNIT_PROVED) {
            dv_stretches_add(&reader->stretches,
                             (dv_stretch){at->source, reader->next_record, unit->records,
                                          .position = at->record + 1});
            reader->next_record += unit->records;
        }
        at->record += unit->use == DV_UNIT_READ ? 0 : unit->records;
    }
}

static void emit(dv_reader *reader, const dv_frame *frame, dv_chunk *chunk)
{
    dv_position start = reader->position;
    consume(reader, frame, 0);
    dv_intake_hand_over(&reader->intake, frame->size, &chunk->batch);
    chunk->batch.start = start;
    chunk->origin = g_atomic_rc_box_acquire(reader->origin);
    chunk->first = reader->next_record;
    chunk->records = frame->records;
    reader->next_record += frame->records;
    reader->to_read -= frame->records;
    /* The last unit's proof comes first, in a chunk of its own. */
    bool ended = dv_intake_is_spent(&reader->intake) && !reader->units.awaits_proof;
    if (reader->to_read == 0 || ended)
        dv_reader_leave_source(reader);
    dv_stretches_add(&reader->stretches,
                     (dv_stretch){start.source, chunk->first, chunk->records,
                                  .position = start.record + 1, .ends_source = !reader->origin});
    chunk->end = dv_digest_place(reader->digest);
    chunk->done = dv_input_progress(reader->reading.input);
}

static bool cut_frame(dv_reader *reader, dv_frame *frame, dv_error *err)
{
    const dv_origin *origin = reader->origin;
    *frame = (dv_frame){0};
    pass_units(reader);
    uint64_t unbroken = dv_units_run(&reader->units, reader->position.record, reader->digest);
    size_t limit = record_limit(reader);
    return unread(reader).size == 0 || reader->to_read == 0 ||
           origin->connector->frame(origin->parser, unread(reader), reader->intake.at_end,
                                    MIN(limit, unbroken), frame, err) ||
           fail_here(reader, err);
}

static bool lies_between_records(dv_slice bytes)
{
    size_t i = 0;
    while (i < bytes.size && (g_ascii_isspace(bytes.data[i]) || bytes.data[i] == ','))
        i++;
    return i == bytes.size;
}

/* Passes over the frame, and empties it, if it lies before job.fromOffset. */
static bool approach_offset(dv_reader *reader, dv_frame *frame, dv_error *err)
{
    uint64_t at = reader->position.offset, left = reader->from_offset - at;
    dv_slice bytes = {unread(reader).data, frame->size};
    if (left < frame->size && lies_between_records((dv_slice){bytes.data, left})) {
        reader->from_offset = 0;
        return true;
    }
    if (left < frame->size && !lies_between_records(dv_slice_from(bytes, left))) {
        at += reader->origin->source.bom.size;
        dv_fail(err,
                "job.fromOffset is within a record; give %" PRIu64 " to load it, or %" PRIu64
                " to start after it",
                at, at + frame->size);
        return fail_here(reader, err);
    }
    reader->to_skip -= MIN(reader->to_skip, frame->records);
    consume(reader, frame, frame->records);
    reader->from_offset = left <= frame->size ? 0 : reader->from_offset;
    *frame = (dv_frame){0};
    return true;
}

static bool open_table(dv_reader *reader, dv_error *err)
{
    dv_table_source *table = reader->reading.table;
    if (!(reader->pass = dv_table_pass_start(table, err)))
        return false;
    dv_parser *parser;
    const dv_connector *format = dv_table_source_format(table, &parser);
    reader->origin = dv_origin_new(
        &(dv_source){.name = table->name, .label = table->name, .is_table = true}, format);
    reader->origin->parser = parser;
    reader->position.source = table->name;
    reader->to_read = UINT64_MAX;
    return true;
}

/* A table's digest is of its rows' hashes. Its last chunk is empty, and marks the end. */
static dv_read read_rows(dv_reader *reader, dv_chunk *chunk, dv_error *err)
{
    if (!reader->pass && !open_table(reader, err))
        return DV_READ_ERROR;
    if (!reader->origin)
        return DV_READ_END;
    dv_slice proof = {"", 0};
    size_t bytes = 0;
    dv_read status =
        dv_table_pass_next(reader->pass, record_limit(reader), chunk, &proof, &bytes, err);
    if (status == DV_READ_ERROR || status == DV_READ_NOTHING_YET)
        return status;
    dv_digest_add(reader->digest, proof, 0);
    chunk->batch.start = reader->position;
    chunk->origin = g_atomic_rc_box_acquire(reader->origin);
    chunk->first = reader->next_record;
    reader->position.record = reader->next_record += chunk->records;
    reader->position.offset += bytes;
    if (status == DV_READ_END) {
        dv_reader_leave_source(reader);
        chunk->done = 1;
    }
    chunk->end = dv_digest_place(reader->digest);
    chunk->end.bytes = reader->position.offset;
    return DV_READ_CHUNK;
}

static dv_read read_chunk(dv_reader *reader, dv_chunk *chunk, dv_error *err)
{
    if (reader->reading.table)
        return read_rows(reader, chunk, err);
    if (!reader->origin) {
        reader->reading.ledger->waiting[DV_WAIT_SOURCE]++;
        bool opened = open_source(reader, err);
        reader->reading.ledger->waiting[DV_WAIT_SOURCE]--;
        if (!opened || !reader->origin)
            return opened ? DV_READ_END : DV_READ_ERROR;
    }
    if (unread(reader).size < CHUNK_BYTES / 2 && !reader->intake.idle)
        dv_intake_fill(&reader->intake, CHUNK_BYTES);
    for (bool waited = false;;) {
        dv_frame frame;
        if (!cut_frame(reader, &frame, err))
            return DV_READ_ERROR;
        if (frame.size > 0 && reader->from_offset > 0) {
            if (!approach_offset(reader, &frame, err))
                return DV_READ_ERROR;
            if (frame.size == 0)
                continue;
        }
        bool ended = reader->to_read == 0 || dv_intake_is_spent(&reader->intake);
        bool settled;
        next_run(reader, &settled);
        if (frame.size > 0 && reader->to_skip > 0) {
            reader->to_skip -= frame.records;
            consume(reader, &frame, frame.records);
        } else if (frame.size > 0 && settled) {
            reader->to_read -= frame.records;
            consume(reader, &frame, 0);
        } else if (ended && reader->from_offset > 0) {
            dv_fail(err, "job.fromOffset is past the end of %s", reader->position.source);
            return DV_READ_ERROR;
        } else if (frame.size > 0 || ended) {
            emit(reader, &frame, chunk);
            return DV_READ_CHUNK;
        } else if (waited && reader->intake.idle) {
            return DV_READ_NOTHING_YET;
        } else if (fill_more(reader, err)) {
            waited = true;
        } else {
            return DV_READ_ERROR;
        }
    }
}

dv_read dv_reader_next(dv_reader *reader, dv_chunk *chunk, dv_error *err)
{
    dv_chunk *kept = g_queue_pop_head(&reader->caught_up);
    if (!kept)
        return read_chunk(reader, chunk, err);
    dv_batch_clear(&chunk->batch);
    *chunk = *kept;
    g_free(kept);
    return DV_READ_CHUNK;
}

bool dv_reader_catch_up(dv_reader *reader, uint64_t first, const dv_place *places, size_t count,
                        bool *same, dv_error *err)
{
    dv_digest_expect(reader->digest, places, count);
    /* Where `first` is no record, the last place may be within any unit. */
    reader->settled = first == UINT64_MAX ? 0 : first;
    dv_chunk *chunk = g_new0(dv_chunk, 1);
    dv_read status = DV_READ_NOTHING_YET;
    while (dv_digest_match(reader->digest) == DV_MATCH_OPEN && status != DV_READ_END &&
           status != DV_READ_ERROR) {
        status = dv_keep_going(err) ? read_chunk(reader, chunk, err) : DV_READ_ERROR;
        bool passes_proof = dv_digest_match(reader->digest) == DV_MATCH_SAME;
        if (status == DV_READ_CHUNK && (chunk->first + chunk->records > first || passes_proof)) {
            g_queue_push_tail(&reader->caught_up, chunk);
            chunk = g_new0(dv_chunk, 1);
        }
        dv_chunk_reset(chunk);
    }
    dv_chunk_free(chunk);
    *same = dv_digest_match(reader->digest) == DV_MATCH_SAME;
    dv_digest_expect(reader->digest, NULL, 0);
    reader->settled = 0;
    return status != DV_READ_ERROR;
}

const GArray *dv_reader_stretches(const dv_reader *reader)
{
    return reader->stretches.all;
}

size_t dv_reader_memory(const dv_reader *reader)
{
    return reader->reading.table ? dv_table_pass_memory(reader->reading.table) : 0;
}

uint64_t dv_reader_count(const dv_reader *reader)
{
    return reader->next_record + dv_digest_place(reader->digest).skipped;
}
