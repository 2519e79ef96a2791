/* Getting rows into a store, and trying again. */
#pragma once

#include "core/notes.h"
#include "store/store.h"

typedef struct dv_sender {
    const dv_store_driver *driver;
    dv_lane *lane;
    const dv_write_traits *traits;
    dv_notes *notes;
    unsigned failures; /* In a row, with nothing achieved between them. */
} dv_sender;

/* Leaves an outcome in each row. In a transactional store, a failure loses the transaction. In
 * another, rows are sent again as far as is safe, and a failure leaves the rest DV_ROW_RETRY. */
bool dv_send(dv_sender *sender, dv_write *write, dv_error *err);
/* Waits and returns true if `err` is worth another try; otherwise makes it final. */
bool dv_back_off(dv_sender *sender, dv_error *err);
