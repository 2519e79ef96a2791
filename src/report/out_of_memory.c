/* Running out of memory ends the process, whoever asked. Libraries differ in what they make of a
 * failed allocation: some crash, and some return less than they should. So the program stands in
 * front of the allocator, which may itself be a preloaded one, and none of them ever sees one. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/bounds.h"
#include "report/report.h"

/* Only a damaged file asks for more, which its library can then say. */
#define LARGEST_SANE_REQUEST (2047 * DV_MIB)

/* These run before a sanitizer has started. */
#define UNINSTRUMENTED __attribute__((no_sanitize("address", "thread", "undefined")))

/* Set by the first allocation, before there is a second thread. */
static struct {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
} next;

UNINSTRUMENTED static void find_allocator(void)
{
    if (next.malloc)
        return;
    next.calloc = dlsym(RTLD_NEXT, "calloc");
    next.realloc = dlsym(RTLD_NEXT, "realloc");
    next.aligned_alloc = dlsym(RTLD_NEXT, "aligned_alloc");
    next.posix_memalign = dlsym(RTLD_NEXT, "posix_memalign");
    next.malloc = dlsym(RTLD_NEXT, "malloc");
}

UNINSTRUMENTED static void *granted(void *memory, size_t size)
{
    if (memory || size == 0 || size > LARGEST_SANE_REQUEST)
        return memory;
    (void)!write(STDERR_FILENO, DV_OUT_OF_MEMORY, sizeof DV_OUT_OF_MEMORY - 1);
    _exit(DV_EXIT_INTERNAL);
}

UNINSTRUMENTED void *malloc(size_t size)
{
    find_allocator();
    return granted(next.malloc(size), size);
}

UNINSTRUMENTED void *calloc(size_t count, size_t size)
{
    find_allocator();
    return granted(next.calloc(count, size), count * size);
}

UNINSTRUMENTED void *realloc(void *memory, size_t size)
{
    find_allocator();
    return granted(next.realloc(memory, size), size);
}

UNINSTRUMENTED void *aligned_alloc(size_t alignment, size_t size)
{
    find_allocator();
    return granted(next.aligned_alloc(alignment, size), size);
}

UNINSTRUMENTED int posix_memalign(void **memory, size_t alignment, size_t size)
{
    find_allocator();
    int failure = next.posix_memalign(memory, alignment, size);
    if (failure == ENOMEM)
        granted(NULL, size);
    return failure;
}
