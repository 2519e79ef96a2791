/* File descriptors. */
#pragma once

#include "core/slice.h"

/* Fails with errno set. */
bool dv_write_all(int fd, dv_slice bytes);
