/* The list of members at the end of a zip file. libarchive takes each name from the member's own
 * header, and no checksum covers that, so this second copy is all that shows damage to it. */
#pragma once

#include "io/stream.h"

/* Appends the names that can be compared, those of only printable ASCII with no other spelling
 * beside them, to an array that frees them. `zip` can seek. */
bool dv_zip_names(dv_stream *zip, GPtrArray *names, dv_error *err);
