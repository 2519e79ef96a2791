#include "connector/columnar/source.h"

#include <unistd.h>

#include "connector/columnar/decode.h"
#include "connector/columnar/helper.h"
#include "connector/unfolding.h"
#include "core/stop.h"

/* Under this name an input keeps the program between sources, since it is slow to start. */
#define IDLE_HELPER "columnar helper"

typedef struct source {
    dv_stream stream;
    dv_input *input;
    dv_helper *helper;
    dv_whole whole;
    dv_buffer heading, body;
    size_t heading_sent;
    int64_t rows_received, rows_wanted;
    bool stores_fields_apart; /* Otherwise a proof takes in the whole unit. */
    bool reads_all;
    GArray *proofs; /* NULL where none are wanted. */
} source;

static bool supply_bytes(source *self, int64_t offset, dv_error *err)
{
    dv_stream *from = self->whole.stream;
    int64_t size;
    if (!dv_helper_read_all(self->helper, &self->body, err))
        return false;
    memcpy(&size, self->body.data, sizeof size);
    from->seek(from, offset);
    self->body.size = 0;
    char *into = dv_buffer_reserve(&self->body, (size_t)size);
    while (self->body.size < (size_t)size) {
        ssize_t count =
            dv_stream_wait(from, into + self->body.size, (size_t)size - self->body.size, err);
        if (count <= 0)
            return count == 0 && dv_fail(err, "it became shorter while it was being read");
        self->body.size += (size_t)count;
    }
    return dv_helper_tell(self->helper, DV_MESSAGE_BYTES, dv_buffer_slice(&self->body), err);
}

static bool receive(source *self, dv_message *reply, dv_error *err)
{
    return dv_keep_going(err) && dv_helper_receive(self->helper, reply, err) &&
           (reply->kind != DV_MESSAGE_NEED || supply_bytes(self, reply->number, err));
}

static ssize_t read_rows(dv_stream *stream, char *into, size_t room, dv_error *err)
{
    source *self = (source *)stream;
    size_t size = MIN(room, self->heading.size - self->heading_sent);
    if (size > 0) {
        memcpy(into, self->heading.data + self->heading_sent, size);
        self->heading_sent += size;
        return (ssize_t)size;
    }
    while (dv_helper_unread(self->helper) == 0) {
        dv_message reply;
        if (!dv_helper_has_reply(self->helper, DV_IDLE_MILLISECONDS))
            return dv_keep_going(err) ? DV_READ_IDLE : DV_READ_FAILED;
        if (!receive(self, &reply, err))
            return DV_READ_FAILED;
        if (reply.kind == DV_MESSAGE_DONE)
            return 0;
        if (reply.kind == DV_MESSAGE_PROOF)
            g_array_append_val(self->proofs, reply.number);
        if (reply.kind == DV_MESSAGE_ROWS && self->whole.progress) {
            self->rows_received += reply.number;
            double share = (double)self->rows_received / (double)MAX(self->rows_wanted, 1);
            *self->whole.progress = (int64_t)(share * (double)self->whole.size);
        }
    }
    return dv_helper_read(self->helper, into, room, err);
}

static void close_source(dv_stream *stream)
{
    source *self = (source *)stream;
    if (self->helper && dv_helper_close_file(self->helper))
        g_datalist_set_data_full(dv_input_belongings(self->input), IDLE_HELPER, self->helper,
                                 (GDestroyNotify)dv_helper_free);
    else
        dv_helper_free(self->helper);
    if (self->whole.fd >= 0)
        close(self->whole.fd);
    if (self->proofs)
        g_array_unref(self->proofs);
    dv_buffer_clear(&self->heading);
    dv_buffer_clear(&self->body);
    g_free(self);
}

static bool choose_fields(source *self, const dv_unfolding *unfolding, dv_slice schema,
                          dv_arena *arena, dv_buffer *choice, dv_error *err)
{
    dv_rows_heading heading;
    if (!dv_rows_take_heading(schema, arena, &heading))
        return dv_fail(err, "it is damaged: the names of its columns are not UTF-8");
    dv_fields fields = dv_columnar_fields_of(&heading, arena);
    bool *wanted = dv_arena_new(arena, bool, heading.count);
    unfolding->choose_fields(unfolding, &fields, wanted);
    self->reads_all = true;
    for (size_t i = 0; i < heading.count; i++) {
        self->reads_all &= wanted[i];
        heading.fields[i].is_read = wanted[i];
        dv_buffer_add_byte(choice, (char)wanted[i]);
    }
    dv_rows_put_heading(&self->heading, &heading);
    return true;
}

static void choose_units(source *self, const dv_unfolding *unfolding, size_t count, dv_arena *arena,
                         dv_buffer *choice)
{
    dv_unit *units = dv_arena_new(arena, dv_unit, count);
    for (size_t i = 0; i < count; i++) {
        dv_unit_size size;
        memcpy(&size, self->body.data + i * sizeof size, sizeof size);
        units[i] = (dv_unit){(uint64_t)size.rows, (uint64_t)size.bytes, DV_UNIT_READ};
    }
    bool can_prove = self->stores_fields_apart || (self->reads_all && self->whole.fd >= 0);
    GArray *proofs = unfolding->choose_units(unfolding, units, count, can_prove);
    self->proofs = proofs ? g_array_ref(proofs) : NULL;
    for (size_t i = 0; i < count; i++) {
        self->rows_wanted += units[i].use != DV_UNIT_LEFT_OUT ? (int64_t)units[i].records : 0;
        self->rows_received += units[i].use == DV_UNIT_PROVED ? (int64_t)units[i].records : 0;
        dv_buffer_add_byte(choice, (char)units[i].use);
    }
    dv_buffer_add_byte(choice, proofs != NULL);
}

static bool select_parts(source *self, const dv_unfolding *unfolding, dv_error *err)
{
    dv_message reply = {.kind = DV_MESSAGE_NEED};
    while (reply.kind != DV_MESSAGE_SCHEMA)
        if (!receive(self, &reply, err))
            return false;
    if (!dv_helper_read_all(self->helper, &self->body, err))
        return false;
    size_t unit_count = (size_t)reply.number;
    dv_slice schema =
        dv_slice_from(dv_buffer_slice(&self->body), unit_count * sizeof(dv_unit_size));
    dv_arena arena = {0};
    dv_buffer choice = {0};
    bool ok = choose_fields(self, unfolding, schema, &arena, &choice, err);
    if (ok)
        choose_units(self, unfolding, unit_count, &arena, &choice);
    ok = ok && dv_helper_tell(self->helper, DV_MESSAGE_SELECT, dv_buffer_slice(&choice), err);
    dv_buffer_clear(&choice);
    dv_arena_clear(&arena);
    return ok;
}

static bool open_source(source *self, dv_columnar_format format, const dv_unfolding *unfolding,
                        dv_error *err)
{
    self->helper = g_datalist_remove_no_notify(dv_input_belongings(self->input), IDLE_HELPER);
    if ((!self->helper && !(self->helper = dv_helper_start(err))) ||
        !dv_input_whole(self->input, unfolding->scratch_directory, &self->whole, err))
        return false;
    const dv_settings *settings = unfolding->settings;
    dv_file_request request = {
        .format = format,
        .threads = (int32_t)unfolding->threads,
        .size = self->whole.size,
        .binary_is_text = dv_setting_bool(settings, "binaryAsString"),
        .checks_pages = format == DV_PARQUET && dv_setting_bool(settings, "verifyChecksums"),
    };
    return dv_helper_send(self->helper, DV_MESSAGE_READ,
                          (dv_slice){(const char *)&request, sizeof request}, self->whole.fd, NULL,
                          NULL, err) &&
           select_parts(self, unfolding, err);
}

bool dv_columnar_unfold(dv_columnar_format format, const dv_unfolding *unfolding, dv_error *err)
{
    dv_slice start = dv_input_peek(unfolding->input);
    if (start.size == 0 || dv_columnar_is_rows(start))
        return true;
    source *self = g_new(source, 1);
    *self = (source){.stream = {.read = read_rows, .close = close_source},
                     .input = unfolding->input,
                     .stores_fields_apart = format == DV_PARQUET,
                     .whole.fd = -1};
    if (!open_source(self, format, unfolding, err)) {
        close_source(&self->stream);
        return false;
    }
    dv_input_replace(self->input, &self->stream);
    return true;
}
