/* Changes to names on this machine's disks. */
#pragma once

#include <stdint.h>

#include "core/error.h"

/* Makes its entries durable. */
bool dv_sync_directory(const char *path, dv_error *err);
/* Makes a directory and those above it, durably. */
bool dv_make_directory(const char *path, dv_error *err);
/* Keeps other unloads from `path` for as long as `fd` is open. */
bool dv_lock_out_others(int fd, const char *path, dv_error *err);
/* Fails if `to` exists. */
bool dv_rename_to_new(const char *from, const char *to, dv_error *err);
/* Negative where there is nothing, not even a link. */
int64_t dv_size_on_disk(const char *path);
