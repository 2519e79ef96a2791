#include "store/sqlite/writeback.h"

#include <glib.h>
#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

#include "core/thread.h"

#define INTERVAL_MICROSECONDS 2000

struct dv_writeback {
    int descriptor;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    bool stopping;
};

/* Returns false once it is time to stop. */
static bool rest(dv_writeback *writeback)
{
    pthread_mutex_lock(&writeback->lock);
    if (!writeback->stopping)
        dv_wait_until(&writeback->stopped, &writeback->lock,
                      g_get_monotonic_time() + INTERVAL_MICROSECONDS);
    bool goes_on = !writeback->stopping;
    pthread_mutex_unlock(&writeback->lock);
    return goes_on;
}

static void *run(void *data)
{
    dv_writeback *writeback = data;
    while (rest(writeback))
        fdatasync(writeback->descriptor);
    return NULL;
}

dv_writeback *dv_writeback_start(int descriptor)
{
    dv_writeback *writeback = g_new(dv_writeback, 1);
    *writeback = (dv_writeback){.descriptor = descriptor,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .stopped = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&writeback->thread, NULL, run, writeback) == 0)
        return writeback;
    g_free(writeback);
    return NULL;
}

void dv_writeback_stop(dv_writeback *writeback)
{
    if (!writeback)
        return;
    pthread_mutex_lock(&writeback->lock);
    writeback->stopping = true;
    pthread_cond_signal(&writeback->stopped);
    pthread_mutex_unlock(&writeback->lock);
    pthread_join(writeback->thread, NULL);
    g_free(writeback);
}
