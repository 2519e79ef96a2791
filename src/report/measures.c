#include "report/measures.h"

#include <glib.h>
#include <sys/resource.h>

#include "core/bounds.h"

dv_measured dv_measured_of(const dv_settings *settings, const char *command, dv_ledger *ledger)
{
    return (dv_measured){.ledger = ledger,
                         .reads = g_strv_contains(DV_CHOICES("unload", "count", "verify"), command),
                         .with_bytes = dv_setting_bool(settings, "monitoring.trackBytes"),
                         .most_memory =
                             (uint64_t)dv_setting_integer(settings, "executor.maxMemory")};
}

static uint64_t peak_memory(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_maxrss * DV_KIB;
}

dv_measures dv_measure_now(const dv_measured *run)
{
    /* In this order, so that no total is less than its carried part. */
    dv_tally earlier = dv_ledger_carried(run->ledger);
    dv_tally now = dv_ledger_totals(run->ledger);
    uint64_t failed = now.rejected + now.in_doubt;
#define ROWS(part) (run->reads ? "executor.reads." part : "executor.writes." part)
    return (dv_measures){
        .count = DV_MOST_MEASURES - !run->with_bytes,
        .items = {
            {"records.total", "Records read and not skipped.", DV_COUNTER, now.written + failed, 0},
            {"records.failed", "Records rejected or in doubt.", DV_COUNTER, failed, 0},
            {ROWS("total"), "Rows settled.", DV_TIMER, now.written + failed,
             earlier.read - earlier.skipped},
            {ROWS("successful"), "Rows moved.", DV_COUNTER, now.written, 0},
            {ROWS("failed"), "Rows rejected or in doubt.", DV_COUNTER, failed, 0},
            {"memory.used", "Peak resident MiB.", DV_GAUGE, peak_memory() / DV_MIB, 0},
            {"memory.available", "executor.maxMemory in MiB.", DV_GAUGE, run->most_memory / DV_MIB,
             0},
            {run->reads ? "executor.bytes.received" : "executor.bytes.sent", "Bytes of records.",
             DV_METER, now.bytes, earlier.bytes},
        }};
#undef ROWS
}
