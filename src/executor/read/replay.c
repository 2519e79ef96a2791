#include "executor/read/replay.h"

#include <stdio.h>
#include <xxhash.h>

#include "io/url.h"

#define MOST_POSITIONS (UINT64_C(1) << 53)

enum {
    STRATEGY_RESUME,
    STRATEGY_RETRY,
    STRATEGY_RETRY_ALL
};

enum {
    URI,
    COMPLETE,
    PRODUCED,
    SUCCEEDED,
    FAILED,
    FIELD_COUNT
};

static GArray *new_intervals(void)
{
    return g_array_new(FALSE, FALSE, sizeof(dv_interval));
}

static dv_interval *interval_at(const GArray *intervals, size_t index)
{
    return &g_array_index(intervals, dv_interval, index);
}

static uint64_t intervals_size(const GArray *intervals)
{
    uint64_t size = 0;
    for (size_t i = 0; i < intervals->len; i++)
        size += interval_at(intervals, i)->high - interval_at(intervals, i)->low + 1;
    return size;
}

static int by_low(const void *a, const void *b)
{
    uint64_t left = ((const dv_interval *)a)->low, right = ((const dv_interval *)b)->low;
    return (left > right) - (left < right);
}

static void coalesce(GArray *intervals)
{
    g_array_sort(intervals, by_low);
    guint kept = 0;
    for (size_t i = 0; i < intervals->len; i++) {
        dv_interval next = *interval_at(intervals, i);
        dv_interval *last = kept > 0 ? interval_at(intervals, kept - 1) : NULL;
        if (last && next.low <= last->high + 1)
            last->high = MAX(last->high, next.high);
        else if (next.low <= next.high)
            *interval_at(intervals, kept++) = next;
    }
    g_array_set_size(intervals, kept);
}

/* The first that does not end before `position`, or NULL. */
static const dv_interval *reaching(const GArray *intervals, uint64_t position)
{
    size_t low = 0, high = intervals->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (interval_at(intervals, middle)->high < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low < intervals->len ? interval_at(intervals, low) : NULL;
}

static bool holds(const GArray *intervals, uint64_t position)
{
    const dv_interval *found = reaching(intervals, position);
    return found && found->low <= position;
}

uint64_t dv_replayed_run(const dv_replayed *source, uint64_t position, bool *settled)
{
    const dv_interval *next = source ? reaching(source->settled, position) : NULL;
    *settled = next && next->low <= position;
    if (!next)
        return UINT64_MAX;
    return (*settled ? next->high + 1 : next->low) - position;
}

static bool parse_number(const char *text, uint64_t least, uint64_t *number)
{
    return g_ascii_string_to_unsigned(text, 10, least, MOST_POSITIONS, number, NULL);
}

static bool parse_intervals(char *text, GArray *intervals)
{
    for (char *rest = *text ? text : NULL; rest;) {
        char *high = strsep(&rest, ",");
        const char *low = strsep(&high, ":");
        dv_interval interval;
        if (!parse_number(low, 1, &interval.low) ||
            !parse_number(high ? high : low, interval.low, &interval.high))
            return false;
        g_array_append_val(intervals, interval);
    }
    return true;
}

char *dv_replay_uri(const char *source)
{
    if (dv_url_is_standard(source))
        return g_strdup("std:/");
    g_autofree char *escaped = g_uri_escape_string(
        source, dv_url_is_remote(source) ? "%?#[]!$&'()*+,=:@/" : "!$&'()*+,=:@/", FALSE);
    return g_strconcat(dv_url_is_remote(source) ? "" : "file:", escaped, NULL);
}

static char *source_of(const char *uri)
{
    if (dv_url_is_standard(uri))
        return g_strdup("-");
    if (g_str_has_prefix(uri, "jar:"))
        uri += strlen("jar:");
    /* The parameters of an S3 URL say how to reach the object, not which. */
    if (g_str_has_prefix(uri, "s3:"))
        return g_strndup(uri, dv_url_bare_size(uri));
    if (!g_str_has_prefix(uri, "file:/"))
        return g_strdup(uri);
    g_autofree char *path = g_uri_unescape_string(uri + strlen("file:"), NULL);
    return path ? g_canonicalize_filename(path + strspn(path, "/"), "/") : NULL;
}

static void free_replayed(void *pointer)
{
    dv_replayed *source = pointer;
    g_array_unref(source->succeeded);
    g_array_unref(source->failed);
    g_array_unref(source->settled);
    g_free(source);
}

static bool parse_line(dv_replay *replay, char *line)
{
    char *fields[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++)
        fields[i] = strsep(&line, ";");
    uint64_t complete, produced;
    if (line || !fields[FAILED] || !parse_number(fields[COMPLETE], 0, &complete) || complete > 1 ||
        !parse_number(fields[PRODUCED], 0, &produced))
        return false;
    g_autofree char *name = source_of(fields[URI]);
    if (!name)
        return false;
    dv_replayed *source = g_hash_table_lookup(replay->sources, name);
    if (!source) {
        source = g_new(dv_replayed, 1);
        *source = (dv_replayed){new_intervals(), new_intervals(), new_intervals(), 0, false};
        g_hash_table_insert(replay->sources, g_steal_pointer(&name), source);
    }
    source->complete |= complete;
    source->produced += produced;
    return parse_intervals(fields[SUCCEEDED], source->succeeded) &&
           parse_intervals(fields[FAILED], source->failed);
}

/* DSBulk lists a record with the wrong number of fields under the next one's position. So where
 * failures follow a gap, the last of them may be a good record that was never written. */
static void distrust_failures_after_gaps(dv_replayed *source)
{
    for (size_t i = 0; i < source->failed->len; i++) {
        dv_interval *failed = interval_at(source->failed, i);
        failed->high -= failed->low > 1 && !holds(source->succeeded, failed->low - 1);
    }
    coalesce(source->failed);
}

static void apply_strategy(void *name, void *value, void *data)
{
    (void)name;
    dv_replayed *source = value;
    dv_replay *replay = data;
    coalesce(source->succeeded);
    coalesce(source->failed);
    uint64_t succeeded = intervals_size(source->succeeded);
    uint64_t failed = intervals_size(source->failed);
    bool resumes = replay->strategy == STRATEGY_RESUME;
    source->complete &= replay->strategy != STRATEGY_RETRY_ALL && (resumes || failed == 0) &&
                        source->produced == succeeded + failed;
    if (!resumes)
        g_array_set_size(source->failed, 0);
    else if (!source->complete)
        distrust_failures_after_gaps(source);
    failed = intervals_size(source->failed);
    source->produced = succeeded + failed;
    g_array_append_vals(source->settled, source->succeeded->data, source->succeeded->len);
    g_array_append_vals(source->settled, source->failed->data, source->failed->len);
    coalesce(source->settled);
    dv_tally_add(&replay->tally,
                 &(dv_tally){.read = source->produced, .written = succeeded, .rejected = failed});
}

static uint64_t hash_of(GMappedFile *file)
{
    return XXH3_64bits(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
}

bool dv_replay_hash_file(const char *path, uint64_t *hash)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    *hash = file ? hash_of(file) : 0;
    return file != NULL;
}

static bool parse_file(dv_replay *replay, const char *path, dv_error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return dv_fail_errno(err, "cannot read %s", path);
    char *line = NULL;
    size_t room = 0;
    bool ok = true;
    for (size_t number = 1; ok && getline(&line, &room, file) >= 0; number++)
        ok = !*g_strstrip(line) || parse_line(replay, line) ||
             dv_fail(err, "%s, line %zu: expected URI;COMPLETE;PRODUCED;SUCCEEDED;FAILED", path,
                     number);
    ok = ok && ((!ferror(file) && dv_replay_hash_file(path, &replay->content_hash)) ||
                dv_fail(err, "cannot read %s as a plain file", path));
    free(line);
    fclose(file);
    return ok;
}

bool dv_replay_read(const dv_settings *settings, dv_replay **replay, dv_error *err)
{
    const char *path = dv_setting_text(settings, "log.checkpoint.file");
    *replay = NULL;
    if (!path)
        return true;
    *replay = g_new0(dv_replay, 1);
    (*replay)->sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_replayed);
    (*replay)->strategy = dv_setting_choice(settings, "log.checkpoint.replayStrategy");
    if (!parse_file(*replay, path, err))
        return dv_fail_within(err, "log.checkpoint.file");
    g_hash_table_foreach((*replay)->sources, apply_strategy, *replay);
    return true;
}

void dv_replay_free(dv_replay *replay)
{
    if (replay)
        g_hash_table_unref(replay->sources);
    g_free(replay);
}

const dv_replayed *dv_replay_find(const dv_replay *replay, const char *source)
{
    return replay ? g_hash_table_lookup(replay->sources, source) : NULL;
}

static gboolean is_member_of_any(void *name, void *value, void *files)
{
    (void)value;
    const char *member = strstr(name, "!/");
    g_autofree char *archive = member ? g_strndup(name, (size_t)(member - (char *)name)) : NULL;
    return archive && g_strv_contains(files, archive);
}

bool dv_replay_check(const dv_replay *replay, const char *const *files, dv_error *err)
{
    bool any_listed = false, any_left = false;
    for (const char *const *file = files; *file; file++) {
        const dv_replayed *listed = dv_replay_find(replay, *file);
        any_listed |= listed != NULL;
        any_left |= !listed || !listed->complete;
    }
    if (!any_listed && !g_hash_table_find(replay->sources, is_member_of_any, (void *)files))
        return dv_fail(err, "log.checkpoint.file lists none of this load's files, so all would be "
                            "loaded again; if they have moved, change their paths in it");
    return any_left || dv_fail(err, "Nothing to replay: under this log.checkpoint.replayStrategy, "
                                    "log.checkpoint.file has every record as done");
}
