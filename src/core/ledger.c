#include "core/ledger.h"

static void add_times(dv_tally *sum, const dv_tally *part, uint64_t times)
{
    sum->read += times * part->read;
    sum->written += times * part->written;
    sum->rejected += times * part->rejected;
    sum->skipped += times * part->skipped;
    sum->in_doubt += times * part->in_doubt;
    sum->bytes += times * part->bytes;
    sum->unset += times * part->unset;
    sum->files_passed_over += times * part->files_passed_over;
    sum->overwritten += times * part->overwritten;
    sum->minted += times * part->minted;
    sum->nulled += times * part->nulled;
}

void dv_tally_add(dv_tally *sum, const dv_tally *part)
{
    add_times(sum, part, 1);
}

bool dv_tally_balances(const dv_tally *tally)
{
    return tally->read == tally->written + tally->rejected + tally->skipped + tally->in_doubt;
}

void dv_ledger_settle(dv_ledger *ledger, const dv_tally *part)
{
    pthread_mutex_lock(&ledger->lock);
    dv_tally_add(&ledger->settled, part);
    pthread_mutex_unlock(&ledger->lock);
}

void dv_ledger_carry(dv_ledger *ledger, const dv_tally *earlier)
{
    pthread_mutex_lock(&ledger->lock);
    dv_tally_add(&ledger->settled, earlier);
    dv_tally_add(&ledger->carried, earlier);
    pthread_mutex_unlock(&ledger->lock);
}

static dv_tally read_locked(dv_ledger *ledger, const dv_tally *tally)
{
    pthread_mutex_lock(&ledger->lock);
    dv_tally copy = *tally;
    pthread_mutex_unlock(&ledger->lock);
    return copy;
}

dv_tally dv_ledger_totals(dv_ledger *ledger)
{
    return read_locked(ledger, &ledger->settled);
}

dv_tally dv_ledger_carried(dv_ledger *ledger)
{
    return read_locked(ledger, &ledger->carried);
}

dv_tally dv_ledger_since(dv_ledger *ledger, const dv_tally *start)
{
    dv_tally totals = dv_ledger_totals(ledger);
    add_times(&totals, start, (uint64_t)-1);
    return totals;
}
