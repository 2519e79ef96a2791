#include "report/scrapes.h"

#include <netdb.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/thread.h"
#include "report/prometheus.h"

#define PULL "monitoring.prometheus.pull."

enum {
    MOST_REQUEST_BYTES = 16384,
    REQUEST_MICROSECONDS = 2000000
};

struct dv_scrapes {
    const dv_measured *run;
    const char *labels;
    int listener, stop;
    pthread_t thread;
};

/* Returns false at the deadline (0: none), or once the run has ended. */
static bool wait_for_input(const dv_scrapes *scrapes, int fd, int64_t deadline)
{
    struct pollfd ends[] = {{fd, POLLIN, 0}, {scrapes->stop, POLLIN, 0}};
    int ready;
    do {
        int64_t left = MAX(deadline - g_get_monotonic_time(), 0) / 1000;
        ready = poll(ends, G_N_ELEMENTS(ends), deadline ? (int)left : -1);
    } while (ready < 0 && errno == EINTR);
    return ready > 0 && !ends[1].revents;
}

static void answer(const dv_scrapes *scrapes, int peer)
{
    char request[MOST_REQUEST_BYTES] = "";
    int64_t deadline = g_get_monotonic_time() + REQUEST_MICROSECONDS;
    for (size_t size = 0; !strstr(request, "\r\n\r\n");) {
        ssize_t count = wait_for_input(scrapes, peer, deadline)
                            ? recv(peer, request + size, sizeof request - 1 - size, MSG_DONTWAIT)
                            : 0;
        if (count <= 0)
            return;
        size += (size_t)count;
    }
    dv_measures measures = dv_measure_now(scrapes->run);
    g_autoptr(GString) text = dv_prometheus_text(&measures, scrapes->labels);
    g_autofree char *reply =
        g_strdup_printf("HTTP/1.1 200 OK\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8"
                        "\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n%s",
                        text->len, g_str_has_prefix(request, "HEAD ") ? "" : text->str);
    struct timeval patience = {.tv_sec = REQUEST_MICROSECONDS / G_USEC_PER_SEC};
    setsockopt(peer, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    send(peer, reply, strlen(reply), MSG_NOSIGNAL);
}

static void *serve(void *argument)
{
    const dv_scrapes *scrapes = argument;
    while (wait_for_input(scrapes, scrapes->listener, 0)) {
        int peer = accept4(scrapes->listener, NULL, NULL, SOCK_CLOEXEC);
        if (peer >= 0) {
            answer(scrapes, peer);
            close(peer);
        }
    }
    return NULL;
}

static int listen_at(const char *host, const char *port, dv_error *err)
{
    struct addrinfo *address;
    int failure = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &address);
    if (failure) {
        dv_fail(err, "cannot find %s (" PULL "hostname): %s", host, gai_strerror(failure));
        return -1;
    }
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, address->ai_addr, address->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0) {
        dv_fail_errno(err, "cannot serve metrics on %s:%s (" PULL "port)", host, port);
        if (fd >= 0)
            close(fd);
        fd = -1;
    }
    freeaddrinfo(address);
    return fd;
}

dv_scrapes *dv_scrapes_start(const dv_settings *settings, const dv_measured *run,
                             const char *labels, dv_notes *notes, dv_error *err)
{
    const char *host = dv_setting_text(settings, PULL "hostname");
    const char *port = dv_setting_text(settings, PULL "port");
    host = host && *host ? host : "127.0.0.1";
    int listener = listen_at(host, port, err);
    if (listener < 0)
        return NULL;
    int stop = eventfd(0, EFD_CLOEXEC);
    if (stop < 0) {
        dv_fail_errno(err, "cannot serve metrics");
        close(listener);
        return NULL;
    }
    dv_scrapes *scrapes = g_new(dv_scrapes, 1);
    *scrapes = (dv_scrapes){.run = run, .labels = labels, .listener = listener, .stop = stop};
    scrapes->thread = dv_thread_start(serve, scrapes);
    dv_note(notes, DV_INFO, "Serving metrics on %s:%s", host, port);
    return scrapes;
}

void dv_scrapes_stop(dv_scrapes *scrapes)
{
    if (!scrapes)
        return;
    eventfd_write(scrapes->stop, 1);
    pthread_join(scrapes->thread, NULL);
    close(scrapes->listener);
    close(scrapes->stop);
    g_free(scrapes);
}
