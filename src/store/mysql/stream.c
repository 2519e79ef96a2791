/* LOAD DATA LOCAL drops or alters a bad row with only a warning, and most do not say which row.
 * So once there are warnings, each row gets a surplus field. The server remarks on
 * that too, and those markers divide the list of warnings by row. */
#include <mysqld_error.h>

#include "store/mysql/attempt.h"
#include "store/mysql/statements.h"
#include "store/mysql/values.h"

#define MAX_TRACED_PIECE 1023

typedef struct complaint {
    size_t position;
    unsigned code;
    const char *message;
} complaint;

static bool needs_default(const dv_mysql_writer *writer, const dv_cell *cells)
{
    for (const dv_mysql_target *target = writer->targets; target->name; target++)
        if (target->column->has_default && !target->constant &&
            cells[target->value->slot].tag <= (target->auto_increment ? DV_NULL : DV_UNSET))
            return true;
    return false;
}

/* False if a row needs a default, which a stream cannot ask for. */
static bool encode(dv_mysql_sender *sender, dv_mysql_piece *piece)
{
    dv_buffer *stream = &sender->text;
    bool traced = sender->wary_rows > 0;
    size_t most = traced ? CLAMP(sender->warning_room / 2, 1, MAX_TRACED_PIECE) : SIZE_MAX;
    size_t i = piece->first;
    for (; i < piece->end && stream->size < DV_MYSQL_PIECE_BYTES && sender->sent->len < most; i++) {
        const dv_row *row = &piece->write->rows[i];
        if (row->outcome != DV_ROW_DONE)
            continue;
        if (needs_default(sender->writer, row->cells))
            return false;
        for (const dv_mysql_target *target = sender->writer->targets; target->name; target++)
            if (!target->constant)
                dv_mysql_add_field(stream, &row->cells[target->value->slot]);
        if (traced)
            dv_buffer_add_text(stream, ".\t");
        stream->data[stream->size - 1] = '\n';
        g_array_append_val(sender->sent, i);
    }
    piece->end = i;
    return true;
}

static bool breaks_check(unsigned code)
{
    return code == ER_CONSTRAINT_FAILED || code == DV_MYSQL_CHECK_VIOLATED;
}

static bool lacks_parent(unsigned code)
{
    return code == ER_NO_REFERENCED_ROW || code == ER_NO_REFERENCED_ROW_2;
}

static bool drops_row(unsigned code)
{
    return breaks_check(code) || lacks_parent(code) || code == ER_DUP_ENTRY ||
           code == ER_DUP_ENTRY_WITH_KEY_NAME || code == ER_NO_PARTITION_FOR_GIVEN_VALUE;
}

/* Lists the first warning of each row. False unless rows and drops add up exactly. A row that
 * breaks a check gets no marker, and on some servers neither does an orphan. */
static bool locate(MYSQL_RES *warnings, size_t rows, size_t dropped, bool marks_orphans,
                   GArray *complaints)
{
    size_t position = 0;
    mysql_data_seek(warnings, 0);
    g_array_set_size(complaints, 0);
    for (MYSQL_ROW row; (row = mysql_fetch_row(warnings));) {
        complaint next = {position, (unsigned)g_ascii_strtoull(row[1], NULL, 10), row[2]};
        bool is_marker = next.code == ER_WARN_TOO_MANY_RECORDS;
        position +=
            is_marker || breaks_check(next.code) || (!marks_orphans && lacks_parent(next.code));
        dropped -= drops_row(next.code);
        if (is_marker || dv_mysql_is_advice(next.code))
            continue;
        if (next.position >= rows)
            return false;
        if (complaints->len == 0 ||
            g_array_index(complaints, complaint, complaints->len - 1).position != next.position)
            g_array_append_val(complaints, next);
    }
    return dropped == 0 && position == rows;
}

static dv_mysql_verdict judge(dv_mysql_sender *sender, dv_write *write, dv_error *err)
{
    MYSQL *db = sender->link.db;
    size_t rows = sender->sent->len, dropped = rows - mysql_affected_rows(db);
    size_t warned = mysql_warning_count(db);
    bool traced = sender->wary_rows > 0;
    if (dropped == 0 && warned == (traced ? rows : 0)) {
        sender->wary_rows -= MIN(sender->wary_rows, rows);
        return DV_MYSQL_APPLIED;
    }
    sender->wary_rows = DV_MYSQL_WARY_ROWS;
    if (!traced)
        return DV_MYSQL_AGAIN;
    g_autoptr(MYSQL_RES) warnings = dv_mysql_ask(db, err, "SHOW WARNINGS");
    if (!warnings)
        return DV_MYSQL_FAILED;
    g_autoptr(GArray) complaints = g_array_new(FALSE, FALSE, sizeof(complaint));
    if (mysql_num_rows(warnings) >= sender->warning_room ||
        !(locate(warnings, rows, dropped, true, complaints) ||
          locate(warnings, rows, dropped, false, complaints)))
        return DV_MYSQL_UNCLEAR;

    /* An altered row is in the table, and may be why a later one was dropped. */
    const complaint *first = (const complaint *)complaints->data;
    bool altered = false;
    for (size_t i = 0; i < complaints->len; i++) {
        if (altered && drops_row(first[i].code))
            continue;
        altered |= !drops_row(first[i].code);
        dv_mysql_refuse(write, dv_mysql_sent_row(sender, first[i].position), first[i].code,
                        first[i].message);
    }
    return altered ? DV_MYSQL_AGAIN : DV_MYSQL_APPLIED;
}

static bool forbids_streams(unsigned code)
{
    return code == ER_NOT_ALLOWED_COMMAND || code == ER_LOAD_INFILE_CAPABILITY_DISABLED ||
           code == DV_MYSQL_LOCAL_FILES_DISABLED;
}

dv_mysql_verdict dv_mysql_try_stream(dv_mysql_sender *sender, dv_mysql_piece *piece, dv_error *err)
{
    MYSQL *db = sender->link.db;
    if (!encode(sender, piece))
        return dv_mysql_try_statements(sender, DV_MYSQL_LIST, piece, err);
    /* The library serves a stream only to a query that starts with LOAD. */
    if (!dv_mysql_run(db, DV_MYSQL_SAVEPOINT, err))
        return DV_MYSQL_FAILED;
    sender->link.stream = dv_buffer_slice(&sender->text);
    bool loaded = mysql_query(db, sender->loading) == 0 || dv_mysql_fail(db, err);
    sender->link.stream = (dv_slice){0};
    if (loaded)
        return judge(sender, piece->write, err);
    if (!forbids_streams(mysql_errno(db)))
        return err->fault == DV_BAD_ROW ? DV_MYSQL_UNCLEAR : DV_MYSQL_FAILED;
    sender->method = DV_MYSQL_LIST;
    return DV_MYSQL_AGAIN;
}
