/* davit's end of one running Arrow program. One thread uses it at a time. */
#pragma once

#include <sys/types.h>

#include "connector/columnar/protocol.h"
#include "core/buffer.h"
#include "core/error.h"

typedef struct dv_helper dv_helper;

/* Fails with what to install where the program is missing. */
dv_helper *dv_helper_start(dv_error *err);
/* Ends the program. Accepts NULL. */
void dv_helper_free(dv_helper *helper);

/* Takes a reply that arrives while a request is being sent. */
typedef bool dv_reply_taker(void *data, dv_error *err);

/* Passes `fd` along unless it is negative. `taker` may be NULL where the program is listening. */
bool dv_helper_send(dv_helper *helper, dv_message_kind kind, dv_slice body, int fd,
                    dv_reply_taker *taker, void *data, dv_error *err);

static inline bool dv_helper_tell(dv_helper *helper, dv_message_kind kind, dv_slice body,
                                  dv_error *err)
{
    return dv_helper_send(helper, kind, body, -1, NULL, NULL, err);
}

bool dv_helper_has_reply(const dv_helper *helper, int milliseconds);
/* Waits for the next reply, passing over what is left of the last. FAILED becomes the error. */
bool dv_helper_receive(dv_helper *helper, dv_message *message, dv_error *err);
/* How much of that reply is unread. */
size_t dv_helper_unread(const dv_helper *helper);
/* Reads some of it, and returns how much; or -1. */
ssize_t dv_helper_read(dv_helper *helper, char *into, size_t room, dv_error *err);
/* Replaces what `body` holds with all the rest of it. */
bool dv_helper_read_all(dv_helper *helper, dv_buffer *body, dv_error *err);
/* Ends the present file. False if the program cannot take another. */
bool dv_helper_close_file(dv_helper *helper);
