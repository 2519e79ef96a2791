#include "executor/load/checkpoint.h"

#include <inttypes.h>

static const char *const phase_names[] = {"running", "written", "finished", "forgotten"};

dv_phase dv_saved_phase(dv_state *state)
{
    const char *name = dv_json_text(dv_state_document(state), "phase");
    for (size_t phase = 0; phase < G_N_ELEMENTS(phase_names); phase++)
        if (g_strcmp0(name, phase_names[phase]) == 0)
            return (dv_phase)phase;
    return DV_PHASE_RUNNING;
}

static void clear_marks(dv_checkpoint *checkpoint)
{
    for (size_t lane = 0; lane < checkpoint->lanes; lane++)
        dv_mark_clear(&checkpoint->marks[lane]);
    g_clear_pointer(&checkpoint->marks, g_free);
    checkpoint->lanes = 0;
}

void dv_checkpoint_clear(dv_checkpoint *checkpoint)
{
    clear_marks(checkpoint);
    dv_runs_clear(&checkpoint->runs);
}

static void make_marks(dv_checkpoint *checkpoint, size_t lanes, uint64_t shape)
{
    clear_marks(checkpoint);
    checkpoint->marks = g_new(dv_mark, lanes);
    checkpoint->lanes = lanes;
    for (size_t lane = 0; lane < lanes; lane++)
        checkpoint->marks[lane] = dv_mark_new(lane, lanes, shape);
}

void dv_checkpoint_set_stride(dv_checkpoint *checkpoint, uint64_t stride)
{
    for (size_t lane = 0; lane < checkpoint->lanes; lane++)
        checkpoint->marks[lane].stride = stride;
}

static bool take_mark(dv_checkpoint *checkpoint, const cJSON *json, dv_error *err)
{
    dv_mark mark;
    if (!dv_mark_from_json(json, &mark, err))
        return false;
    if (checkpoint->lanes == 0) {
        make_marks(checkpoint, mark.lanes, mark.shape);
        dv_checkpoint_set_stride(checkpoint, mark.stride);
    }
    if (mark.lanes != checkpoint->lanes || mark.stride != checkpoint->marks[0].stride) {
        dv_mark_clear(&mark);
        return dv_fail(err,
                       "the job's saved progress is damaged; --job.resume never starts afresh");
    }
    dv_mark_clear(&checkpoint->marks[mark.lane]);
    checkpoint->marks[mark.lane] = mark;
    return true;
}

static void put_mark(dv_checkpoint *checkpoint, const dv_mark *mark, cJSON *proposal)
{
    cJSON *document = dv_state_document(checkpoint->state);
    cJSON *marks = cJSON_GetObjectItem(document, "marks");
    g_autofree char *name = g_strdup_printf("%zu", mark->lane);
    cJSON *json = dv_mark_to_json(mark);
    if (proposal)
        dv_json_set(json, "proposal", proposal);
    dv_json_set(marks ? marks : cJSON_AddObjectToObject(document, "marks"), name, json);
}

/* A commit that the store has forgotten leaves the rows that it had in doubt. */
static bool take_saved_mark(dv_checkpoint *checkpoint, const cJSON *json, dv_error *err)
{
    const cJSON *proposal = cJSON_GetObjectItem(json, "proposal");
    const cJSON *next = cJSON_GetObjectItem(proposal, "mark");
    const char *receipt = dv_json_text(proposal, "receipt");
    bool committed = false;
    if (!receipt ||
        (checkpoint->has_receipts && dv_checkpoint_holds(checkpoint, receipt, &committed, err)))
        return take_mark(checkpoint, committed ? next : json, err);
    if (checkpoint->has_receipts && err->fault != DV_UNKNOWN)
        return false;
    g_autoptr(cJSON) doubtful = cJSON_Duplicate(json, true);
    dv_json_set(doubtful, "attempted", cJSON_CreateNumber((double)dv_json_count(next, "records")));
    dv_json_set(doubtful, "place", cJSON_Duplicate(cJSON_GetObjectItem(next, "place"), true));
    return take_mark(checkpoint, doubtful, err);
}

bool dv_checkpoint_read(dv_checkpoint *checkpoint, dv_error *err)
{
    if (!checkpoint->state)
        return true;
    g_autoptr(GPtrArray) stored = g_ptr_array_new_with_free_func(g_free);
    if (checkpoint->in_store && !checkpoint->driver->read_progress(checkpoint->writer, stored, err))
        return false;
    checkpoint->phase = dv_saved_phase(checkpoint->state);
    const char *id = dv_json_text(dv_state_document(checkpoint->state), "load_id");
    checkpoint->load_id = id ? g_ascii_strtoull(id, NULL, 16) : 0;
    if (stored->len > 0 && checkpoint->phase != DV_PHASE_WRITTEN)
        checkpoint->phase = DV_PHASE_RUNNING;
    if (checkpoint->phase == DV_PHASE_FORGOTTEN)
        return true;
    for (size_t i = 0; i < stored->len; i++) {
        g_autoptr(cJSON) json = cJSON_Parse(stored->pdata[i]);
        if (!take_mark(checkpoint, json, err))
            return false;
    }
    if (stored->len > 0)
        return true;
    const cJSON *saved = cJSON_GetObjectItem(dv_state_document(checkpoint->state), "marks");
    for (const cJSON *json = saved ? saved->child : NULL; json; json = json->next)
        if (!take_saved_mark(checkpoint, json, err))
            return false;
    return true;
}

dv_tally dv_checkpoint_totals(const dv_checkpoint *checkpoint)
{
    dv_tally totals = {0};
    for (size_t lane = 0; lane < checkpoint->lanes; lane++)
        dv_tally_add(&totals, &checkpoint->marks[lane].tally);
    return totals;
}

bool dv_checkpoint_restart(dv_checkpoint *checkpoint, size_t lanes, uint64_t shape, dv_error *err)
{
    bool none_settled = checkpoint->lanes == 0 && checkpoint->phase == DV_PHASE_RUNNING;
    make_marks(checkpoint, lanes, shape);
    checkpoint->load_id = (uint64_t)(g_get_real_time() / G_USEC_PER_SEC) << 32 | g_random_int();
    checkpoint->phase = DV_PHASE_RUNNING;
    if (!checkpoint->state)
        return true;
    cJSON *document = dv_state_document(checkpoint->state);
    g_autofree char *id = g_strdup_printf("%016" PRIx64, checkpoint->load_id);
    dv_json_set(document, "load_id", cJSON_CreateString(id));
    cJSON_DeleteItemFromObject(document, "marks");
    /* A run killed before its first commit may have left rejects, which are still to be cut. */
    dv_runs_forget(checkpoint->state,
                   !none_settled || cJSON_IsTrue(cJSON_GetObjectItem(document, "stopped")));
    return !checkpoint->in_store || checkpoint->driver->drop_progress(checkpoint->writer, err);
}

static cJSON *settled_reject_sizes(const dv_checkpoint *checkpoint, const char *run)
{
    cJSON *sizes = cJSON_CreateObject();
    for (const dv_mark *mark = checkpoint->marks; mark < checkpoint->marks + checkpoint->lanes;
         mark++) {
        if (!mark->reject_sizes || g_strcmp0(mark->log_directory, run) != 0)
            continue;
        for (const cJSON *size = mark->reject_sizes->child; size; size = size->next)
            if (size->string && size->valuedouble > (double)dv_json_count(sizes, size->string))
                dv_json_set(sizes, size->string, cJSON_CreateNumber(size->valuedouble));
    }
    return sizes;
}

bool dv_checkpoint_begin(dv_checkpoint *checkpoint, const char *log_directory, dv_error *err)
{
    if (!checkpoint->state)
        return true;
    g_autoptr(cJSON) sizes = settled_reject_sizes(checkpoint, dv_last_run(checkpoint->state));
    if (!dv_runs_begin(&checkpoint->runs, checkpoint->state, log_directory, sizes, err))
        return false;
    cJSON_DeleteItemFromObject(dv_state_document(checkpoint->state), "stopped");
    return dv_save_phase(checkpoint->state, checkpoint->phase, err);
}

static bool save(dv_checkpoint *checkpoint, const dv_mark *mark, cJSON *proposal, dv_error *err)
{
    pthread_mutex_lock(&checkpoint->lock);
    put_mark(checkpoint, mark, proposal);
    bool ok = dv_state_save(checkpoint->state, err);
    pthread_mutex_unlock(&checkpoint->lock);
    return ok;
}

bool dv_checkpoint_save(dv_checkpoint *checkpoint, const dv_mark *mark, dv_error *err)
{
    return !checkpoint->state || checkpoint->in_store || save(checkpoint, mark, NULL, err);
}

bool dv_checkpoint_propose(dv_checkpoint *checkpoint, const dv_mark *mark, const dv_mark *next,
                           const char *receipt, dv_error *err)
{
    if (!checkpoint->state)
        return true;
    cJSON *proposal = cJSON_CreateObject();
    cJSON_AddStringToObject(proposal, "receipt", receipt);
    dv_json_set(proposal, "mark", dv_mark_to_json(next));
    return save(checkpoint, mark, proposal, err);
}

bool dv_checkpoint_holds(dv_checkpoint *checkpoint, const char *proof, bool *held, dv_error *err)
{
    const dv_store_driver *driver = checkpoint->driver;
    g_autoptr(GPtrArray) stored = g_ptr_array_new_with_free_func(g_free);
    pthread_mutex_lock(&checkpoint->lock);
    bool ok = checkpoint->in_store ? driver->read_progress(checkpoint->writer, stored, err)
                                   : driver->was_committed(checkpoint->writer, proof, held, err);
    pthread_mutex_unlock(&checkpoint->lock);
    if (checkpoint->in_store)
        *held = g_ptr_array_find_with_equal_func(stored, proof, g_str_equal, NULL);
    return ok;
}

void dv_checkpoint_stop(dv_checkpoint *checkpoint)
{
    if (!checkpoint->state || dv_checkpoint_totals(checkpoint).read == 0)
        return;
    dv_json_set(dv_state_document(checkpoint->state), "stopped", cJSON_CreateTrue());
    dv_error unreported; /* The reason that the run stopped matters more. */
    dv_state_save(checkpoint->state, &unreported);
}

bool dv_checkpoint_end(dv_checkpoint *checkpoint, dv_error *err)
{
    if (!checkpoint->state)
        return true;
    for (size_t lane = 0; lane < checkpoint->lanes; lane++)
        put_mark(checkpoint, &checkpoint->marks[lane], NULL);
    return dv_save_phase(checkpoint->state, DV_PHASE_WRITTEN, err) &&
           (!checkpoint->in_store || checkpoint->driver->drop_progress(checkpoint->writer, err));
}

bool dv_save_phase(dv_state *state, dv_phase phase, dv_error *err)
{
    dv_json_set(dv_state_document(state), "phase", cJSON_CreateString(phase_names[phase]));
    /* A kill between this and the exit makes the next run a new load, so keep that short. */
    return phase == DV_PHASE_FINISHED ? dv_state_save_last(state, err) : dv_state_save(state, err);
}
