#include "report/causes.h"

#include <inttypes.h>

enum {
    MOST_CAUSES = 50
};

typedef struct cause {
    dv_stage stage;
    char *column, *text, *first_place;
    uint64_t count, kept;
} cause;

struct dv_causes {
    cause known[MOST_CAUSES + 1]; /* The last stands for all that did not fit. */
    size_t count;
};

dv_causes *dv_causes_new(void)
{
    return g_new0(dv_causes, 1);
}

void dv_causes_free(dv_causes *causes)
{
    for (size_t i = 0; i < causes->count; i++) {
        g_free(causes->known[i].column);
        g_free(causes->known[i].text);
        g_free(causes->known[i].first_place);
    }
    g_free(causes);
}

static cause *find(dv_causes *causes, const dv_problem *problem)
{
    for (size_t i = 0; i < causes->count; i++) {
        cause *known = &causes->known[i];
        if (i == MOST_CAUSES ||
            (known->stage == problem->stage && g_strcmp0(known->column, problem->column) == 0 &&
             strcmp(known->text, problem->cause) == 0))
            return known;
    }
    bool fits = causes->count < MOST_CAUSES;
    cause *added = &causes->known[causes->count++];
    added->stage = problem->stage;
    added->column = fits ? g_strdup(problem->column) : NULL;
    added->text = g_strdup(fits ? problem->cause : "other causes");
    return added;
}

void dv_causes_add(dv_causes *causes, const dv_rejected *rejected)
{
    cause *known = find(causes, rejected->problem);
    if (known->count++ > 0)
        return;
    g_free(known->first_place);
    uint64_t number = rejected->line ? rejected->line : rejected->record;
    known->first_place = number ? g_strdup_printf("%s, %s %" PRIu64, rejected->source,
                                                  rejected->line ? "line" : "record", number)
                                : g_strdup(rejected->source);
}

void dv_causes_settle(dv_causes *causes, bool keep)
{
    for (size_t i = 0; i < causes->count; i++) {
        cause *known = &causes->known[i];
        known->count = known->kept = keep ? known->count : known->kept;
    }
}

static int by_count_descending(const void *a, const void *b, void *unused)
{
    (void)unused;
    uint64_t left = ((const cause *)a)->count, right = ((const cause *)b)->count;
    return (left < right) - (left > right);
}

void dv_causes_tell(dv_causes *causes, dv_notes *notes)
{
    g_qsort_with_data(causes->known, (int)causes->count, sizeof(cause), by_count_descending, NULL);
    for (size_t i = 0; i < causes->count && causes->known[i].count > 0; i++) {
        const cause *known = &causes->known[i];
        bool many = known->count > 1;
        dv_note(notes, DV_PROBLEM, "%" PRIu64 " record%s %s, %sat %s%s%s: %s", known->count,
                many ? "s" : "", known->stage == DV_STAGE_IN_DOUBT ? "in doubt" : "rejected",
                many ? "the first " : "", known->first_place, known->column ? ", column " : "",
                known->column ? known->column : "", known->text);
    }
}
