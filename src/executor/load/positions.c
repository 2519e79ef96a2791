#include "executor/load/positions.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "report/reject_index.h"

enum {
    WORD_BITS = 64
};

/* One bit a record. Pages with no bit set are never touched, and take no memory. */
typedef struct outcomes {
    uint64_t *failed, *unwritten;
    uint64_t end, rejected;
} outcomes;

/* One line of the file. */
typedef struct resource {
    const dv_replayed *earlier; /* May be NULL. */
    const dv_stretch *stretches;
    size_t count;
} resource;

/* Prints ascending intervals, joining those that touch. */
typedef struct list {
    FILE *file;
    dv_interval open;
    bool any_printed;
} list;

static void set_bit(const outcomes *all, uint64_t *bits, uint64_t record)
{
    if (record < all->end)
        bits[record / WORD_BITS] |= UINT64_C(1) << record % WORD_BITS;
}

/* The first record from `from` on whose bit is `value`, or `end`. */
static uint64_t find_bit(const uint64_t *bits, bool value, uint64_t from, uint64_t end)
{
    for (; from < end; from += WORD_BITS - from % WORD_BITS) {
        uint64_t word = bits[from / WORD_BITS];
        word = (value ? word : ~word) >> from % WORD_BITS;
        if (word)
            return MIN(from + (uint64_t)__builtin_ctzll(word), end);
    }
    return end;
}

static bool note_reject(const dv_indexed *entry, const char *directory, void *data, dv_error *err)
{
    (void)directory;
    (void)err;
    outcomes *all = data;
    set_bit(all, all->failed, entry->number);
    set_bit(all, all->unwritten, entry->number);
    all->rejected++;
    return true;
}

static void flush(list *out)
{
    if (out->open.low == 0)
        return;
    fprintf(out->file, "%s%" PRIu64, out->any_printed ? "," : "", out->open.low);
    if (out->open.high > out->open.low)
        fprintf(out->file, ":%" PRIu64, out->open.high);
    out->any_printed = true;
}

static void add(list *out, dv_interval interval)
{
    if (out->open.low > 0 && interval.low == out->open.high + 1) {
        out->open.high = interval.high;
        return;
    }
    flush(out);
    out->open = interval;
}

/* Adds the earlier run's intervals from *next on that start before `position`. */
static void add_earlier(list *out, const GArray *earlier, size_t *next, uint64_t position)
{
    for (; earlier && *next < earlier->len; ++*next) {
        if (g_array_index(earlier, dv_interval, *next).low >= position)
            return;
        add(out, g_array_index(earlier, dv_interval, *next));
    }
}

static void print_list(FILE *file, const resource *line, const outcomes *all, bool failures)
{
    const uint64_t *bits = failures ? all->failed : all->unwritten;
    const GArray *earlier = NULL;
    if (line->earlier)
        earlier = failures ? line->earlier->failed : line->earlier->succeeded;
    list out = {.file = file};
    size_t next = 0;
    for (size_t i = 0; i < line->count; i++) {
        const dv_stretch *stretch = &line->stretches[i];
        add_earlier(&out, earlier, &next, stretch->position);
        uint64_t end = MIN(stretch->first + stretch->count, all->end);
        uint64_t shift = stretch->position - stretch->first;
        for (uint64_t at = stretch->first; (at = find_bit(bits, failures, at, end)) < end;) {
            uint64_t after = find_bit(bits, !failures, at, end);
            add(&out, (dv_interval){at + shift, after - 1 + shift});
            at = after;
        }
    }
    add_earlier(&out, earlier, &next, UINT64_MAX);
    flush(&out);
}

static void print_line(FILE *file, const char *uri, const resource *line, const outcomes *all)
{
    uint64_t produced = line->earlier ? line->earlier->produced : 0;
    bool complete = line->earlier && line->earlier->complete;
    for (size_t i = 0; i < line->count; i++) {
        produced += line->stretches[i].count;
        complete |= line->stretches[i].ends_source;
    }
    fprintf(file, "%s;%d;%" PRIu64 ";", uri, complete, produced);
    print_list(file, line, all, false);
    fputc(';', file);
    print_list(file, line, all, true);
    fputc('\n', file);
}

static resource *line_for(GTree *lines, const char *source)
{
    char *uri = dv_replay_uri(source);
    resource *line = g_tree_lookup(lines, uri);
    if (line)
        g_free(uri);
    else
        g_tree_insert(lines, uri, line = g_new0(resource, 1));
    return line;
}

static void add_replayed(void *source, void *earlier, void *lines)
{
    line_for(lines, source)->earlier = earlier;
}

static bool list_lines(const dv_positions *positions, GTree *lines, dv_error *err)
{
    if (positions->replay)
        g_hash_table_foreach(positions->replay->sources, add_replayed, lines);
    resource *line = NULL;
    for (size_t i = 0; i < positions->stretches->len; i++) {
        const dv_stretch *stretch = &g_array_index(positions->stretches, dv_stretch, i);
        if (!line || stretch[-1].ends_source) {
            line = line_for(lines, stretch->source);
            if (line->stretches)
                return dv_fail(err, "two sources are named %s", stretch->source);
            line->stretches = stretch;
        }
        line->count++;
    }
    return true;
}

static bool print_file(const char *path, GTree *lines, const outcomes *all, dv_error *err)
{
    g_autofree char *partial = g_strconcat(path, ".part", NULL);
    FILE *file = fopen(partial, "we");
    if (!file)
        return dv_fail_errno(err, "cannot write %s", partial);
    for (GTreeNode *node = g_tree_node_first(lines); node; node = g_tree_node_next(node))
        print_line(file, g_tree_node_key(node), g_tree_node_value(node), all);
    bool written = !ferror(file);
    if (fclose(file) == 0 && written && rename(partial, path) == 0)
        return true;
    dv_fail_errno(err, "cannot write %s", path);
    unlink(partial);
    return false;
}

static int by_text(const void *a, const void *b, void *unused)
{
    (void)unused;
    return strcmp(a, b);
}

bool dv_write_positions(const dv_positions *positions, const char *path, dv_error *err)
{
    const dv_standing *standing = positions->standing;
    size_t words = standing->reached / WORD_BITS + 1;
    g_autofree uint64_t *failed = g_new0(uint64_t, words);
    g_autofree uint64_t *unwritten = g_new0(uint64_t, words);
    outcomes all = {failed, unwritten, standing->reached, 0};
    for (size_t i = 0; i < standing->unsettled->len; i++)
        set_bit(&all, unwritten, g_array_index(standing->unsettled, uint64_t, i));
    if (!dv_each_indexed(positions->log_directories, note_reject, &all, err))
        return false;
    if (all.rejected != positions->rejected)
        return dv_fail(err, "the log directory of an earlier run of this job is gone");
    g_autoptr(GTree) lines = g_tree_new_full(by_text, NULL, g_free, g_free);
    return list_lines(positions, lines, err) && print_file(path, lines, &all, err);
}
