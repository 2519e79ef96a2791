#include "executor/load/failures.h"

#include <inttypes.h>

#include "core/lines.h"

dv_rejected dv_locate(dv_locator *locator, const dv_chunk *chunk, const dv_failure *failure)
{
    const dv_batch *batch = &chunk->batch;
    const dv_origin *origin = chunk->origin;
    size_t row = failure->record - chunk->first;
    if (locator->chunk != chunk)
        *locator = (dv_locator){.chunk = chunk, .line = batch->start.line};
    dv_slice before = {batch->bytes.data, batch->records[row].offset};
    if (locator->line > 0)
        locator->line += dv_count_lines(dv_slice_from(before, locator->offset));
    locator->offset = batch->records[row].offset;
    dv_slice text =
        chunk->haul ? dv_haul_text(chunk->haul, chunk->haul_row + row, (dv_arena *)&batch->arena)
                    : dv_batch_record(batch, row);
    return (dv_rejected){.problem = failure->problem,
                         .source = origin->source.name,
                         .record = batch->start.record + row + 1,
                         .line = locator->line,
                         .number = failure->record,
                         .text = text,
                         .file = &origin->source,
                         .envelope = &origin->envelope,
                         .textual = origin->connector->textual};
}

bool dv_fail_at_record(const dv_rejected *where, const char *text, dv_error *err)
{
    const char *column = where->problem ? where->problem->column : NULL;
    return dv_fail(err, "%s, %s %" PRIu64 "%s%s: %s", where->source,
                   where->line ? "line" : "record", where->line ? where->line : where->record,
                   column ? ", column " : "", column ? column : "", text);
}

bool dv_preflight(const dv_chunk *chunk, dv_error *err)
{
    const dv_batch *batch = &chunk->batch;
    if (chunk->records == 0 || batch->problems < chunk->records)
        return true;
    dv_failure first = {0};
    size_t alike = 0;
    for (size_t row = 0; row < batch->count; row++) {
        const dv_problem *problem = batch->records[row].problem;
        if (!problem->column || problem->stage != DV_STAGE_MAPPING)
            continue;
        if (!first.problem)
            first = (dv_failure){chunk->first + row, problem};
        if (strcmp(problem->column, first.problem->column) != 0)
            return true;
        alike++;
    }
    if (!first.problem || alike <= batch->count / 2)
        return true;
    dv_rejected where = dv_locate(&(dv_locator){0}, chunk, &first);
    g_autofree char *text = g_strdup_printf(
        "%s. Nothing was written, since that column fails in every record at the start of the "
        "input; --job.preflight false rejects such records one by one",
        first.problem->cause);
    return dv_fail_at_record(&where, text, err);
}
