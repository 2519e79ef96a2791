/* tar, zip and 7z archives, read one member after another. */
#pragma once

#include "io/stream.h"

typedef struct dv_archive dv_archive;

bool dv_is_archive(dv_slice start);
/* Borrows `from`, which has not been read from. */
dv_archive *dv_archive_open(dv_feed *from, dv_error *err);
void dv_archive_close(dv_archive *archive);
/* Moves to the next member that is not a directory. *name is a relative path that lasts until the
 * next call, or NULL once the whole archive has been read and checked. */
bool dv_archive_next(dv_archive *archive, const char **name, dv_error *err);
/* After the last member: fails if a zip file lists a name that none of them had. */
bool dv_archive_check_names(dv_archive *archive, dv_error *err);
/* The content of the present member. */
dv_stream *dv_archive_member(dv_archive *archive, dv_error *err);

/* Unix compress, which libarchive alone provides. Borrows `from`. */
dv_stream *dv_uncompress(dv_feed *from);
