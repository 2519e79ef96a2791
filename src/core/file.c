#include "core/file.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

bool dv_write_all(int fd, dv_slice bytes)
{
    while (bytes.size > 0) {
        ssize_t written = write(fd, bytes.data, bytes.size);
        /* A parent may have left standard output non-blocking. */
        if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (written < 0 && errno != EINTR)
            return false;
        if (written > 0)
            bytes = dv_slice_from(bytes, (size_t)written);
    }
    return true;
}
