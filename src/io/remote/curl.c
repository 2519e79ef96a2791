#include "io/remote/curl.h"

#include <dlfcn.h>

#define LIBRARY "libcurl.so.4"

/* The library stays loaded, and since 7.84 any thread may start it. */
bool dv_curl_load(dv_curl *curl, dv_error *err)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    bool found = library != NULL;
#define FIND(name) found = found && (*(void **)&curl->name = dlsym(library, "curl_" #name));
    DV_CURL_FUNCTIONS(FIND)
#undef FIND
    if (!found)
        return dv_fail(err, "remote files need libcurl 7.84 or later; install it (%s)", dlerror());
    return curl->global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ||
           dv_fail(err, "libcurl could not be started");
}
