#include "executor/load/send.h"

#include "core/stop.h"

enum {
    FIRST_PAUSE_MICROSECONDS = 50000,
    MOST_DOUBLINGS = 7
};

bool dv_back_off(dv_sender *sender, dv_error *err)
{
    if (err->fault != DV_TRANSIENT && err->fault != DV_UNKNOWN)
        return false;
    if (sender->failures >= sender->traits->max_retries) {
        dv_fail(err, "%s; gave up after %u tries. The same command goes on from here", err->text,
                sender->failures + 1);
        err->trouble = DV_TROUBLE_LOST_REPLY;
        return false;
    }
    dv_note(sender->notes, DV_WARNING, "%s; trying again", err->text);
    unsigned doublings = MIN(sender->failures, MOST_DOUBLINGS);
    sender->failures++;
    return dv_pause((int64_t)FIRST_PAUSE_MICROSECONDS << doublings, err);
}

static bool write_rows(dv_sender *sender, dv_write *write, dv_error *err)
{
    for (size_t i = 0; i < write->count; i++) {
        write->rows[i].outcome = DV_ROW_DONE;
        write->rows[i].problem = NULL;
    }
    if (write->count == 0 || sender->driver->write(sender->lane, write, err))
        return true;
    /* A store finds its own bad rows, so this one is none of the input's. */
    if (err->fault == DV_BAD_ROW)
        err->fault = DV_FATAL;
    return false;
}

/* Collects where the rows to be sent again are. */
static void find_unsent(const dv_sender *sender, dv_write *write, GArray *indexes)
{
    g_array_set_size(indexes, 0);
    for (size_t i = 0; i < write->count; i++) {
        dv_row *row = &write->rows[i];
        if (row->outcome == DV_ROW_UNKNOWN && dv_can_resend(sender->traits))
            row->outcome = DV_ROW_RETRY;
        if (row->outcome == DV_ROW_RETRY)
            g_array_append_val(indexes, i);
    }
}

static bool send_again(dv_sender *sender, dv_write *write, const GArray *indexes, dv_error *err)
{
    g_autofree dv_row *rows = g_new(dv_row, indexes->len);
    for (size_t i = 0; i < indexes->len; i++)
        rows[i] = write->rows[g_array_index(indexes, size_t, i)];
    dv_write again = *write;
    again.rows = rows;
    again.count = indexes->len;
    again.sent_before = UINT64_MAX;
    bool ok = write_rows(sender, &again, err);
    for (size_t i = 0; i < indexes->len; i++)
        write->rows[g_array_index(indexes, size_t, i)] = rows[i];
    return ok;
}

bool dv_send(dv_sender *sender, dv_write *write, dv_error *err)
{
    bool ok = write_rows(sender, write, err);
    if (sender->traits->transactional)
        return ok;
    g_autoptr(GArray) unsent = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t tried = write->count;; tried = unsent->len) {
        find_unsent(sender, write, unsent);
        if (!ok || unsent->len == 0)
            return ok;
        if (unsent->len < tried)
            sender->failures = 0;
        const dv_problem *problem = write->rows[g_array_index(unsent, size_t, 0)].problem;
        dv_fail_as(err, DV_TRANSIENT, "%s", problem->cause);
        if (!dv_back_off(sender, err))
            return false;
        ok = send_again(sender, write, unsent, err);
    }
}
