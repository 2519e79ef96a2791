#include "connector/columnar/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "build_config.h"
#include "core/bounds.h"

/* A program that is in the middle of a long step is ended rather than waited for. */
#define CLOSING_MILLISECONDS 500

struct dv_helper {
    GPid pid; /* 0 once it has been waited for. */
    int requests, replies, complaints;
    size_t unread;
};

static char *locate(dv_error *err)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *beside = g_path_get_dirname(self ? self : "/");
    g_autofree char *moved = g_build_filename(beside, "..", "libexec", PACKAGE, NULL);
    const char *const places[] = {beside, moved, PKGLIBEXECDIR};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(places[i], DV_ARROW_PROGRAM, NULL);
        if (access(path, X_OK) == 0)
            return g_steal_pointer(&path);
    }
    dv_fail(err,
            "Parquet and ORC need the program " DV_ARROW_PROGRAM ", which is neither in %s nor in "
            "%s. Install Apache Arrow (libarrow-dev and libparquet-dev, or conda-forge's libarrow "
            "and libparquet), then build davit again with ./configure --with-arrow=PREFIX; "
            "contrib/quickstart does both where micromamba or conda is present",
            beside, PKGLIBEXECDIR);
    return NULL;
}

/* Ctrl-C reaches it too, but it must go on for as long as davit has files to finish. */
static void ignore_stops(G_GNUC_UNUSED void *data)
{
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
}

static bool spawn(dv_helper *helper, char *path, int input, int output, dv_error *err)
{
    g_auto(GStrv) environment =
        g_environ_setenv(g_get_environ(), "ARROW_DEFAULT_MEMORY_POOL", "system", TRUE);
    g_autoptr(GError) error = NULL;
    fcntl(output, F_SETPIPE_SZ, DV_REPLY_PIPE_BYTES);
    return g_spawn_async_with_fds(NULL, (char *[]){path, DV_ARROW_PROTOCOL, NULL}, environment,
                                  G_SPAWN_DO_NOT_REAP_CHILD, ignore_stops, NULL, &helper->pid,
                                  input, output, helper->complaints, &error) ||
           dv_fail(err, "cannot start %s: %s", path, error->message);
}

dv_helper *dv_helper_start(dv_error *err)
{
    g_autofree char *path = locate(err);
    if (!path)
        return NULL;
    int requests[2] = {-1, -1}, replies[2] = {-1, -1};
    dv_helper *helper = g_new0(dv_helper, 1);
    helper->complaints = memfd_create(DV_ARROW_PROGRAM, MFD_CLOEXEC);
    bool ok = helper->complaints >= 0 && pipe2(replies, O_CLOEXEC) == 0 &&
                      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, requests) == 0
                  ? spawn(helper, path, requests[1], replies[1], err)
                  : dv_fail_errno(err, "cannot start %s", path);
    helper->requests = requests[0];
    helper->replies = replies[0];
    close(requests[1]);
    close(replies[1]);
    if (!ok)
        g_clear_pointer(&helper, dv_helper_free);
    return helper;
}

/* Returns its wait status. */
static int reap(dv_helper *helper)
{
    int status = 0;
    while (helper->pid > 0 && waitpid(helper->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    helper->pid = 0;
    return status;
}

void dv_helper_free(dv_helper *helper)
{
    if (!helper)
        return;
    if (helper->pid > 0)
        kill(helper->pid, SIGKILL);
    reap(helper);
    close(helper->requests);
    close(helper->replies);
    close(helper->complaints);
    g_free(helper);
}

static bool fail_dead(dv_helper *helper, dv_error *err)
{
    int status = reap(helper);
    char said[400] = "";
    if (pread(helper->complaints, said, sizeof said - 1, 0) > 0)
        g_strdelimit(g_strstrip(said), "\n", ' ');
    if (WIFSIGNALED(status))
        dv_fail(err, DV_ARROW_PROGRAM " was ended by signal %d (%s), %s", WTERMSIG(status),
                g_strsignal(WTERMSIG(status)),
                WTERMSIG(status) == SIGKILL ? "perhaps for lack of memory"
                                            : "perhaps because the file is damaged");
    else
        dv_fail(err, DV_ARROW_PROGRAM " ended early, with exit code %d", WEXITSTATUS(status));
    return *said ? dv_fail(err, "%s: %s", err->text, said) : false;
}

static ssize_t send_some(const dv_helper *helper, dv_slice bytes, int fd)
{
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof fd)];
    } control = {.room = {0}};
    struct iovec part = {(char *)bytes.data, bytes.size};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    if (fd >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof fd);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(control.room + CMSG_LEN(0), &fd, sizeof fd);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    return sendmsg(helper->requests, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool dv_helper_send(dv_helper *helper, dv_message_kind kind, dv_slice body, int fd,
                    dv_reply_taker *taker, void *data, dv_error *err)
{
    dv_message message = {.kind = kind, .size = (uint32_t)body.size};
    dv_slice head = {(const char *)&message, sizeof message};
    while (head.size + body.size > 0) {
        dv_slice *next = head.size > 0 ? &head : &body;
        ssize_t sent = send_some(helper, *next, head.size == sizeof message ? fd : -1);
        if (sent >= 0) {
            *next = dv_slice_from(*next, (size_t)sent);
            continue;
        }
        if (errno == EPIPE || errno == ECONNRESET)
            return fail_dead(helper, err);
        if (errno != EAGAIN && errno != EINTR)
            return dv_fail_errno(err, "cannot write to " DV_ARROW_PROGRAM);
        struct pollfd ends[] = {{helper->requests, POLLOUT, 0}, {helper->replies, POLLIN, 0}};
        if (poll(ends, taker ? 2 : 1, -1) > 0 && taker && ends[1].revents && !taker(data, err))
            return false;
    }
    return true;
}

bool dv_helper_has_reply(const dv_helper *helper, int milliseconds)
{
    return poll(&(struct pollfd){helper->replies, POLLIN, 0}, 1, milliseconds) > 0;
}

size_t dv_helper_unread(const dv_helper *helper)
{
    return helper->unread;
}

ssize_t dv_helper_read(dv_helper *helper, char *into, size_t room, dv_error *err)
{
    ssize_t size;
    do
        size = read(helper->replies, into, MIN(room, helper->unread));
    while (size < 0 && errno == EINTR);
    if (size > 0)
        helper->unread -= (size_t)size;
    else if (size == 0)
        fail_dead(helper, err);
    else
        dv_fail_errno(err, "cannot read from " DV_ARROW_PROGRAM);
    return size > 0 ? size : -1;
}

static bool read_rest(dv_helper *helper, char *into, dv_error *err)
{
    for (ssize_t size; helper->unread > 0; into += size)
        if ((size = dv_helper_read(helper, into, SIZE_MAX, err)) < 0)
            return false;
    return true;
}

bool dv_helper_read_all(dv_helper *helper, dv_buffer *body, dv_error *err)
{
    body->size = 0;
    char *into = dv_buffer_reserve(body, helper->unread);
    body->size = helper->unread;
    return read_rest(helper, into, err);
}

bool dv_helper_receive(dv_helper *helper, dv_message *message, dv_error *err)
{
    char spare[16 * DV_KIB];
    while (helper->unread > 0)
        if (dv_helper_read(helper, spare, sizeof spare, err) < 0)
            return false;
    helper->unread = sizeof *message;
    if (!read_rest(helper, (char *)message, err))
        return false;
    helper->unread = message->size;
    if (message->kind != DV_MESSAGE_FAILED)
        return true;
    dv_buffer reason = {0};
    if (dv_helper_read_all(helper, &reason, err))
        dv_fail(err, "%.*s", (int)reason.size, reason.data);
    dv_buffer_clear(&reason);
    return false;
}

bool dv_helper_close_file(dv_helper *helper)
{
    dv_error err;
    dv_message reply = {.kind = DV_MESSAGE_DONE};
    bool ok = helper->pid > 0 && dv_helper_tell(helper, DV_MESSAGE_CLOSE, dv_slice_of(""), &err);
    while (ok && reply.kind != DV_MESSAGE_CLOSED)
        ok = dv_helper_has_reply(helper, CLOSING_MILLISECONDS) &&
             dv_helper_receive(helper, &reply, &err);
    return ok;
}
