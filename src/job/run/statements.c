#include "job/run/statements.h"

#include "job/endpoints.h"

/* MySQL runs what is in a comment that starts with an exclamation mark. */
#define BLANKS "(?:\\s|--[^\\n]*|/\\*(?!M?!).*?\\*/)*+"
#define PLAIN_WORDS                                                                            \
    "insert|update|delete|merge|replace|with|create|alter|drop|truncate|rename|comment|grant|" \
    "revoke|analyze|vacuum|reindex|refresh|optimize|begin|start|commit|end|apply"
#define SESSION_WORDS "temp|temporary|pg_temp|set_config|currval|lastval|last_insert_(?:row)?id"

/* False for text that may leave a setting, variable or temporary table that later statements depend
 * on; and so for any that is not plainly a change to rows or schema. A semicolon or such a word
 * within a string errs on the safe side. MongoDB's commands are JSON. Stores refuse text that
 * leaves a transaction open. */
static bool leaves_session_alone(const char *statements)
{
    return !g_regex_match_simple("(?:^|;)" BLANKS "(?!(?:" PLAIN_WORDS ")\\b|[{;]|\\z)|"
                                 "\\b(?:" SESSION_WORDS ")\\b|:=",
                                 statements, G_REGEX_CASELESS | G_REGEX_DOTALL | G_REGEX_RAW, 0);
}

/* Of the statements up to this one, so that they are passed over only while they are the same. */
static char *digest_of(const char *const *statements, size_t count)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    for (size_t i = 0; i < count; i++)
        g_checksum_update(checksum, (const guchar *)statements[i],
                          (gssize)strlen(statements[i]) + 1);
    return g_strdup(g_checksum_get_string(checksum));
}

static size_t count_done(const cJSON *progress, const char *const *statements)
{
    size_t done = dv_json_count(progress, "done");
    g_autofree char *digest =
        done <= g_strv_length((char **)statements) ? digest_of(statements, done) : NULL;
    return digest && g_strcmp0(dv_json_text(progress, "digest"), digest) == 0 ? done : 0;
}

static cJSON *progress_at(const char *const *statements, size_t done)
{
    g_autofree char *digest = digest_of(statements, done);
    cJSON *progress = cJSON_CreateObject();
    cJSON_AddNumberToObject(progress, "done", (double)done);
    cJSON_AddStringToObject(progress, "digest", digest);
    return progress;
}

bool dv_run_statements(const dv_context *context, const char *path, dv_journal *journal,
                       cJSON *entry, bool *ran, dv_error *err)
{
    const char *const *statements = dv_setting_list(context->settings, path);
    bool is_dry = dv_setting_bool(context->settings, "engine.dryRun");
    if (*statements && is_dry)
        dv_note(context->notes, DV_INFO, "A dry run leaves out the statements of %s", path);
    if (!*statements || is_dry)
        return true;
    g_autofree char *name = g_strconcat(path, " so far", NULL);
    const cJSON *progress = cJSON_GetObjectItem(entry, name);
    size_t first = count_done(progress, statements);
    if (progress && statements[first])
        dv_note(context->notes, DV_INFO, "Going on from statement %zu of %s", first + 1, path);
    dv_store *store = dv_open_store(context, DV_ACCESS_WRITE, err);
    bool done = store != NULL, lasting = true;
    for (size_t i = first; done && statements[i]; i++) {
        done = store->driver->execute(store, statements[i], err) || dv_fail_within(err, "%s", path);
        *ran |= done;
        lasting = lasting && leaves_session_alone(statements[i]);
        if (done && lasting) {
            dv_json_set(entry, name, progress_at(statements, i + 1));
            done = dv_journal_save(journal, err);
        }
    }
    dv_close_store(store);
    return done;
}
