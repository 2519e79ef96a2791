#include "executor/state.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "executor/context.h"
#include "executor/lease.h"
#include "io/url.h"

enum {
    FORMAT_VERSION = 1,
    ID_DIGITS = 24
};

static const dv_option options[] = {
    {.name = "name",
     .type = DV_OPTION_TEXT,
     .help = "The name under which the job's progress is kept. Unset, a job is known by its "
             "sources and its target."},
    {.name = "state",
     .type = DV_OPTION_PATH,
     .help = "The directory that keeps progress between runs. Unset, it is `state` in "
             "log.directory. An s3, oss or webhdfs URL also gets the rejects, so that the job can "
             "go on from another machine. The word `store` keeps a PostgreSQL load's progress in "
             "the database, as SQLite and MySQL always do, for machines whose disk does not last."},
    {0},
};

const dv_section dv_state_section = {.prefix = "job", .title = "Jobs", .options = options};

struct dv_state {
    char *id, *path;
    int lock;
    dv_shelf *shelf; /* With the lease, in place of the lock, where job.state is a URL. */
    dv_lease *lease;
    cJSON *document;
};

char *dv_state_directory(const dv_settings *settings)
{
    const char *given = dv_setting_text(settings, "job.state");
    return given && strcmp(given, "store") != 0
               ? g_strdup(given)
               : g_build_filename(dv_setting_text(settings, "log.directory"), "state", NULL);
}

/* The lock file is never removed: a run could otherwise lock a file that has lost its name. */
static bool take_lock(dv_state *state, const char *directory, dv_error *err)
{
    g_autofree char *path = g_strdup_printf("%s/%s.lock", directory, state->id);
    if (g_mkdir_with_parents(directory, 0777) != 0 ||
        (state->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) < 0)
        return dv_fail_errno(err, "cannot keep progress in %s (job.state)", directory);
    if (flock(state->lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return dv_fail_errno(err, "cannot lock %s (job.state)", path);
    return dv_fail_held(path, err);
}

/* `text` is NULL where nothing was saved. */
static bool parse_document(dv_state *state, const char *text, dv_error *err)
{
    if (!text) {
        dv_state_reset(state);
        return true;
    }
    state->document = cJSON_Parse(text);
    uint64_t version = dv_json_count(state->document, "version");
    if (version != FORMAT_VERSION)
        return dv_fail(err, "the job's progress in %s %s; remove that to start afresh", state->path,
                       version ? "was saved by a later davit" : "is damaged");
    cJSON_DeleteItemFromObject(state->document, "version");
    return true;
}

static bool open_local(dv_state *state, const char *directory, char **text, dv_error *err)
{
    state->path = g_strdup_printf("%s/%s.json", directory, state->id);
    g_autoptr(GError) failure = NULL;
    return take_lock(state, directory, err) &&
           (g_file_get_contents(state->path, text, NULL, &failure) ||
            g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT) ||
            dv_fail(err, "cannot read the job's progress: %s", failure->message));
}

static bool open_remote(dv_state *state, const dv_settings *settings, const char *url, char **text,
                        dv_error *err)
{
    state->shelf = dv_shelf_open(settings, url, NULL, err);
    if (state->shelf) {
        state->path = dv_shelf_url(state->shelf, state->id);
        state->lease = dv_lease_take(state->shelf, state->id, text, err);
    }
    return state->lease || dv_fail_within(err, "job.state");
}

dv_state *dv_state_open(const dv_settings *settings, const char *kind, const char *identity,
                        dv_error *err)
{
    const char *name = dv_setting_text(settings, "job.name");
    g_autofree char *digest =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, name ? name : identity, -1);
    g_autofree char *directory = dv_state_directory(settings);
    dv_state *state = g_new0(dv_state, 1);
    state->lock = -1;
    dv_shard shard = dv_shard_of(settings);
    g_autofree char *suffix =
        shard.count ? g_strdup_printf("-%u-of-%u", shard.index, shard.count) : NULL;
    state->id = g_strdup_printf("%s-%.*s%s", kind, ID_DIGITS, digest, suffix ? suffix : "");
    g_autofree char *text = NULL;
    bool opened = dv_url_is_remote(directory) ? open_remote(state, settings, directory, &text, err)
                                              : open_local(state, directory, &text, err);
    if (opened && parse_document(state, text, err))
        return state;
    dv_state_close(state);
    return NULL;
}

void dv_state_close(dv_state *state)
{
    if (!state)
        return;
    if (state->lock >= 0)
        close(state->lock);
    dv_lease_release(state->lease);
    dv_shelf_close(state->shelf);
    cJSON_Delete(state->document);
    g_free(state->id);
    g_free(state->path);
    g_free(state);
}

dv_shelf *dv_state_shelf(const dv_state *state)
{
    return state->shelf;
}

const char *dv_state_id(const dv_state *state)
{
    return state->id;
}

cJSON *dv_state_document(dv_state *state)
{
    return state->document;
}

void dv_state_reset(dv_state *state)
{
    if (!state->document)
        state->document = cJSON_CreateObject();
    while (state->document->child)
        cJSON_DeleteItemFromArray(state->document, 0);
}

static bool save(dv_state *state, GFileSetContentsFlags flags, dv_error *err)
{
    cJSON_AddNumberToObject(state->document, "version", FORMAT_VERSION);
    g_autofree char *text = cJSON_PrintUnformatted(state->document);
    cJSON_DeleteItemFromObject(state->document, "version");
    if (state->lease)
        return dv_lease_save(state->lease, text, err) ||
               dv_fail_within(err, "cannot save the job's progress (job.state)");
    g_autoptr(GError) failure = NULL;
    return g_file_set_contents_full(state->path, text, -1, flags, 0600, &failure) ||
           dv_fail(err, "cannot save the job's progress (job.state): %s", failure->message);
}

bool dv_state_save(dv_state *state, dv_error *err)
{
    return save(state, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, err);
}

bool dv_state_save_last(dv_state *state, dv_error *err)
{
    return save(state, G_FILE_SET_CONTENTS_CONSISTENT, err);
}

bool dv_state_remove(dv_state *state, dv_error *err)
{
    dv_state_reset(state);
    /* An empty document stays, to outrank whatever a run that was taken for dead still saves. */
    if (state->lease)
        return dv_state_save(state, err);
    return unlink(state->path) == 0 || errno == ENOENT ||
           dv_fail_errno(err, "cannot remove %s", state->path);
}
