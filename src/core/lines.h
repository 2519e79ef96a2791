/* Lines of text. */
#pragma once

#include "core/slice.h"

/* How many LF, CRLF and lone CR there are. A CR at the very end counts. */
size_t dv_count_lines(dv_slice text);
