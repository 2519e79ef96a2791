#include "executor/lease.h"

#include <inttypes.h>

#include "core/bounds.h"
#include "core/stop.h"
#include "core/thread.h"
#include "io/url.h"

#define RENEWAL (1 * G_TIME_SPAN_SECOND)
#define TERM (8 * G_TIME_SPAN_SECOND)
#define MAX_DOCUMENT_BYTES (1024 * DV_MIB)
#define LOCK ".lock"
#define DOCUMENT ".json"
/* Its time of writing is the server's clock. */
#define CLOCK "clock"

struct dv_lease {
    dv_shelf *shelf;
    char *directory;
    char *claim; /* A number of fixed width, then random digits that break a tie. */
    pthread_t renewer;
    pthread_mutex_t lock;
    pthread_cond_t ended;
    bool renewing;
};

static bool put(const dv_lease *lease, const char *stem, const char *suffix, const char *text,
                dv_error *err)
{
    g_autofree char *name = g_strconcat(lease->directory, "/", stem, suffix, NULL);
    return dv_shelf_put(lease->shelf, name, dv_slice_of(text), err);
}

/* What is left over is harmless, and the next run tries again. */
static void discard(const dv_lease *lease, const char *stem, const char *suffix)
{
    g_autofree char *name = g_strconcat(lease->directory, "/", stem, suffix, NULL);
    dv_shelf_remove(lease->shelf, name, &(dv_error){0});
}

static bool renew(const dv_lease *lease, dv_error *err)
{
    g_autofree char *text = g_strdup_printf("%s %" PRId64, g_get_host_name(), g_get_real_time());
    return put(lease, lease->claim, LOCK, text, err);
}

/* The last of a sorted listing with this suffix, or NULL. */
static const dv_file_info *highest(const GArray *entries, const char *suffix)
{
    for (guint i = entries->len; i-- > 0;) {
        const dv_file_info *entry = &g_array_index(entries, dv_file_info, i);
        if (g_ascii_isdigit(entry->name[0]) && g_str_has_suffix(entry->name, suffix))
            return entry;
    }
    return NULL;
}

static int64_t clock_of(const GArray *entries)
{
    for (guint i = 0; i < entries->len; i++)
        if (strcmp(g_array_index(entries, dv_file_info, i).name, CLOCK) == 0)
            return g_array_index(entries, dv_file_info, i).modified;
    return 0;
}

/* contrib/spark/submit.py waits and tries again when it sees the first words. */
bool dv_fail_held(const char *place, dv_error *err)
{
    return dv_fail(err,
                   "another run of this job is under way, and holds %s; wait for it to end, or "
                   "give this run a job.name of its own if it is another job",
                   place);
}

static bool fail_held(const dv_lease *lease, dv_error *err)
{
    g_autofree char *url = dv_shelf_url(lease->shelf, lease->directory);
    return dv_fail_held(url, err);
}

static bool is_same(const dv_file_info *a, const dv_file_info *b)
{
    return strcmp(a->name, b->name) == 0 && a->modified == b->modified &&
           g_strcmp0(a->version, b->version) == 0;
}

static bool wait_for_lapse(const dv_lease *lease, const dv_file_info *held, dv_error *err)
{
    for (int64_t deadline = g_get_monotonic_time() + TERM;;) {
        g_autoptr(GArray) entries = put(lease, CLOCK, "", "", err)
                                        ? dv_shelf_list(lease->shelf, lease->directory, err)
                                        : NULL;
        if (!entries)
            return false;
        const dv_file_info *now = highest(entries, LOCK);
        if (now && !is_same(now, held))
            return fail_held(lease, err);
        if (!now || g_get_monotonic_time() > deadline ||
            (now->modified && clock_of(entries) - now->modified > TERM))
            return true;
        if (!dv_pause(RENEWAL / 2, err))
            return false;
    }
}

static bool claim(dv_lease *lease, dv_error *err)
{
    g_autoptr(GArray) entries = dv_shelf_list(lease->shelf, lease->directory, err);
    if (!entries)
        return false;
    const dv_file_info *held = highest(entries, LOCK), *last = highest(entries, "");
    if (held && !wait_for_lapse(lease, held, err))
        return false;
    guint64 number = last ? g_ascii_strtoull(last->name, NULL, 10) : 0;
    lease->claim = g_strdup_printf("%012" PRIu64 "-%08x", number + 1, g_random_int());
    return renew(lease, err);
}

static bool is_ours(const dv_lease *lease, const dv_file_info *entry)
{
    return entry && g_str_has_prefix(entry->name, lease->claim);
}

static bool read_document(const dv_lease *lease, char **document, dv_error *err)
{
    g_autoptr(GArray) entries = dv_shelf_list(lease->shelf, lease->directory, err);
    if (!entries)
        return false;
    if (!is_ours(lease, highest(entries, "")))
        return fail_held(lease, err);
    const dv_file_info *last = highest(entries, DOCUMENT);
    if (!last)
        return true;
    g_autofree char *name = dv_path_join(lease->directory, last->name);
    dv_buffer text = {0};
    bool ok = dv_shelf_get(lease->shelf, name, MAX_DOCUMENT_BYTES, &text, err);
    *document = ok ? g_strndup(text.size ? text.data : "", text.size) : NULL;
    dv_buffer_clear(&text);
    return ok;
}

/* A renewal that fails can only let another run take over, which the next save finds out. */
static void *keep_renewing(void *argument)
{
    dv_lease *lease = argument;
    pthread_mutex_lock(&lease->lock);
    while (lease->renewing) {
        if (dv_wait_until(&lease->ended, &lease->lock, g_get_monotonic_time() + RENEWAL))
            continue;
        pthread_mutex_unlock(&lease->lock);
        renew(lease, &(dv_error){0});
        pthread_mutex_lock(&lease->lock);
    }
    pthread_mutex_unlock(&lease->lock);
    return NULL;
}

dv_lease *dv_lease_take(dv_shelf *shelf, const char *directory, char **document, dv_error *err)
{
    dv_lease *lease = g_new(dv_lease, 1);
    *lease = (dv_lease){.shelf = shelf,
                        .directory = g_strdup(directory),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .ended = PTHREAD_COND_INITIALIZER};
    *document = NULL;
    if (!claim(lease, err) || !read_document(lease, document, err)) {
        dv_lease_release(lease);
        return NULL;
    }
    lease->renewing = true;
    lease->renewer = dv_thread_start(keep_renewing, lease);
    return lease;
}

bool dv_lease_save(dv_lease *lease, const char *document, dv_error *err)
{
    g_autoptr(GArray) entries = put(lease, lease->claim, DOCUMENT, document, err)
                                    ? dv_shelf_list(lease->shelf, lease->directory, err)
                                    : NULL;
    if (!entries)
        return false;
    if (!is_ours(lease, highest(entries, "")))
        return dv_fail(err, "another run has taken this job over");
    for (guint i = 0; i < entries->len; i++) {
        const dv_file_info *entry = &g_array_index(entries, dv_file_info, i);
        if (!is_ours(lease, entry) && entry->name[0] != '.')
            discard(lease, entry->name, "");
    }
    return true;
}

void dv_lease_release(dv_lease *lease)
{
    if (!lease)
        return;
    if (lease->renewing) {
        pthread_mutex_lock(&lease->lock);
        lease->renewing = false;
        pthread_mutex_unlock(&lease->lock);
        pthread_cond_signal(&lease->ended);
        pthread_join(lease->renewer, NULL);
    }
    if (lease->claim)
        discard(lease, lease->claim, LOCK);
    g_free(lease->claim);
    g_free(lease->directory);
    g_free(lease);
}
