/* Finds the files of directories and globs, and adds them to a list in the order of names. */
#pragma once

#include "io/file_list.h"

/* Fails where the directory has nothing to load, unless its manifest says so. */
bool dv_walk_directory(dv_file_list *located, dv_transport *transport, const char *path,
                       dv_notes *notes, dv_error *err);
/* The first `fixed` bytes of the absolute `glob` stand for themselves. Fails if nothing matches. */
bool dv_walk_glob(dv_file_list *located, dv_transport *transport, const char *glob, size_t fixed,
                  dv_notes *notes, dv_error *err);
