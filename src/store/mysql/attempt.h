/* One round trip's worth of rows, which a savepoint can take back. */
#pragma once

#include "core/bounds.h"
#include "core/buffer.h"
#include "store/mysql/writer.h"

#define DV_MYSQL_SAVEPOINT "SAVEPOINT davit"
/* A piece ends with the row that passes this. */
#define DV_MYSQL_PIECE_BYTES DV_MIB
/* After a bad row, this many go in the ways that can tell which is bad. */
#define DV_MYSQL_WARY_ROWS 100000

typedef enum dv_mysql_verdict {
    DV_MYSQL_APPLIED, /* Each row has its outcome. */
    DV_MYSQL_UNCLEAR, /* Some row is bad. To be taken back, and tried in smaller pieces. */
    DV_MYSQL_AGAIN,   /* To be taken back, and tried again without the rows now refused. */
    DV_MYSQL_FAILED,
} dv_mysql_verdict;

/* Rows of a write, of which those that are DV_ROW_DONE are to be sent. */
typedef struct dv_mysql_piece {
    dv_write *write;
    size_t first, end; /* An attempt lowers `end` to what it took. */
} dv_mysql_piece;

/* What a lane keeps between attempts. */
typedef struct dv_mysql_sender {
    dv_mysql_writer *writer;
    dv_mysql_link link;
    dv_mysql_method method;
    dv_buffer text;
    dv_arena arena;
    GArray *sent; /* size_t: the rows in `text`. */
    char *loading;
    bool tries_bulk;
    char *bulk_text;     /* Of the link's `bulk`. */
    size_t warning_room; /* The warnings that the server keeps for a statement. */
    size_t wary_rows;    /* How many more are to go in those ways. */
} dv_mysql_sender;

static inline size_t dv_mysql_sent_row(const dv_mysql_sender *sender, size_t position)
{
    return g_array_index(sender->sent, size_t, position);
}

/* These start with a row that is to be sent. The first returns false where it leaves the
 * piece to the others. */
bool dv_mysql_try_bulk(dv_mysql_sender *sender, dv_mysql_piece *piece, dv_mysql_verdict *verdict,
                       dv_error *err);
dv_mysql_verdict dv_mysql_try_stream(dv_mysql_sender *sender, dv_mysql_piece *piece, dv_error *err);
dv_mysql_verdict dv_mysql_try_statements(dv_mysql_sender *sender, dv_mysql_method method,
                                         dv_mysql_piece *piece, dv_error *err);
