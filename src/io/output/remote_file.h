/* Output files on a server, which go up in parts. */
#pragma once

#include "core/notes.h"
#include "io/output/sink.h"
#include "io/transport.h"

/* Where an unload's URL leads. */
typedef struct dv_destination dv_destination;

/* `settings` is the view at "connector.NAME". Fails for a server that takes no files. */
dv_destination *dv_destination_open(const dv_settings *settings, const char *url, dv_error *err);
/* After its files. Accepts NULL. */
void dv_destination_close(dv_destination *destination);
/* With no slash at its end, unless it is the root. */
const char *dv_destination_path(const dv_destination *destination);
/* For one thread at a time. Files have transports of their own. */
dv_transport *dv_destination_transport(const dv_destination *destination);
/* On that transport: removes the parts that killed runs left, as dv_writing.sweep does. */
void dv_destination_sweep(const dv_destination *destination, const char *path, dv_notes *notes);

/* Any thread may call it. The file appears when the sink is finished, and its parts are removed
 * if the sink is freed before that. */
dv_sink *dv_remote_sink(dv_destination *destination, const char *path, dv_notes *notes);
/* The same for a file whose bytes are all at hand. */
bool dv_remote_put(dv_destination *destination, const char *path, dv_slice bytes, dv_notes *notes,
                   dv_error *err);
