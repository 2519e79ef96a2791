#include "io/output/draft.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/output/disk.h"

typedef struct local_draft {
    dv_draft base;
    char *path, *hidden;
    int fd;
    bool replace, published;
} local_draft;

/* The hidden name is the same in every run, so that what a killed run left is used up. */
static bool claim_hidden(local_draft *draft, dv_error *err)
{
    int flags = O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    int stale = open(draft->hidden, flags);
    if (stale >= 0) {
        bool abandoned = dv_lock_out_others(stale, draft->path, err);
        if (abandoned)
            unlink(draft->hidden);
        close(stale);
        if (!abandoned)
            return false;
    }
    /* A file that is replaced keeps its permissions. */
    struct stat old;
    bool replaces = stat(draft->path, &old) == 0;
    draft->fd = open(draft->hidden, flags | O_CREAT | O_EXCL, replaces ? 0600 : 0666);
    if (draft->fd < 0)
        return dv_fail_errno(err, "cannot create %s", draft->hidden);
    if (replaces)
        fchmod(draft->fd, old.st_mode & 0777);
    return dv_lock_out_others(draft->fd, draft->path, err);
}

static dv_sink *draft_sink(dv_draft *base, dv_error *err)
{
    local_draft *draft = (local_draft *)base;
    int fd = dup(draft->fd);
    if (fd < 0) {
        dv_fail_errno(err, "cannot write to %s", draft->path);
        return NULL;
    }
    return dv_file_sink(fd, draft->hidden, draft->path);
}

static bool draft_publish(dv_draft *base, dv_error *err)
{
    local_draft *draft = (local_draft *)base;
    if (!draft->replace && !dv_rename_to_new(draft->hidden, draft->path, err))
        return false;
    if (draft->replace && rename(draft->hidden, draft->path) != 0)
        return dv_fail_errno(err, "cannot replace %s", draft->path);
    draft->published = true;
    g_autofree char *parent = g_path_get_dirname(draft->path);
    return dv_sync_directory(parent, err);
}

static void draft_close(dv_draft *base)
{
    local_draft *draft = (local_draft *)base;
    if (draft->fd >= 0) {
        if (!draft->published)
            unlink(draft->hidden);
        close(draft->fd);
    }
    g_free(draft->path);
    g_free(draft->hidden);
    g_free(draft);
}

dv_draft *dv_local_draft_open(const char *path, bool replace, dv_error *err)
{
    if (!replace && dv_size_on_disk(path) >= 0) {
        dv_fail(err, "%s exists; choose another name, or set connector.ifExists = replace", path);
        return NULL;
    }
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    local_draft *draft = g_new(local_draft, 1);
    *draft =
        (local_draft){.base = {.sink = draft_sink, .publish = draft_publish, .close = draft_close},
                      .path = g_strdup(path),
                      .hidden = g_strdup_printf("%s/.%.240s.unfinished", parent, name),
                      .fd = -1,
                      .replace = replace};
    if (dv_make_directory(parent, err) && claim_hidden(draft, err))
        return &draft->base;
    draft_close(&draft->base);
    return NULL;
}
