/* Reads a stream on a thread of its own, so that decompressing overlaps all that follows it. */
#pragma once

#include "io/stream.h"

/* Owns `from`, whose reads must not wait on a pipe or a server, since closing waits for one to
 * return. A short stream never gets a thread. */
dv_stream *dv_read_ahead(dv_stream *from);
