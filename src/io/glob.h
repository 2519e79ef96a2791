/* Globs in Java's syntax: * ** ? [a-z] [!a] {a,b} and backslash. */
#pragma once

#include "core/error.h"

GRegex *dv_glob_compile(const char *glob, dv_error *err);
bool dv_glob_matches(const GRegex *glob, const char *path);
bool dv_is_glob(const char *text);
