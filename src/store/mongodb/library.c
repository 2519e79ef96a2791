#include "store/mongodb/library.h"

#include <dlfcn.h>

#define LIBRARY "libmongoc-1.0.so.0"

/* The library stays loaded, and starts only once. */
bool dv_mongoc_load(dv_mongoc *mongoc, dv_error *err)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    bool found = library != NULL;
#define FIND(name) found = found && (*(void **)&mongoc->name = dlsym(library, "mongoc_" #name));
    DV_MONGOC_FUNCTIONS(FIND)
#undef FIND
    if (!found)
        return dv_fail(err, "MongoDB needs libmongoc 1.23 or later; install it (%s)", dlerror());
    mongoc->log_set_handler(NULL, NULL);
    mongoc->init();
    return true;
}
