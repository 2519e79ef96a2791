#include "core/file.h"

#include <errno.h>
#include <unistd.h>

bool dv_write_all(int fd, dv_slice bytes)
{
    while (bytes.size > 0) {
        ssize_t written = write(fd, bytes.data, bytes.size);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0)
            bytes = dv_slice_from(bytes, (size_t)written);
    }
    return true;
}
