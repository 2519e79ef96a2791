#include "connector/bson/bson.h"

#include "codec/json/bson.h"
#include "connector/document/document_row.h"
#include "connector/document/slots.h"
#include "core/bounds.h"

#define EMPTY_DOCUMENT_SIZE 5
#define NOT_BSON "if this is not a BSON file, set connector.name"

static const dv_section section = {
    .prefix = "connector.bson",
    .title = "BSON",
    .options = (const dv_option[]){{0}},
    .inherits = "connector",
};

/* The size that the document at the start of `bytes` states, or 0 if they are too few to say. */
static size_t stated_size(dv_slice bytes)
{
    uint32_t size = 0;
    if (bytes.size >= sizeof size)
        memcpy(&size, bytes.data, sizeof size);
    return GUINT32_FROM_LE(size);
}

static dv_slice take_document(dv_slice *bytes)
{
    dv_slice document = {bytes->data, stated_size(*bytes)};
    *bytes = dv_slice_from(*bytes, document.size);
    return document;
}

static bool recognises(dv_slice start)
{
    return stated_size(start) <= start.size && !dv_bson_problem(take_document(&start));
}

static bool begin(const dv_opening *opening, dv_parser **parser, dv_frame *preamble, dv_error *err)
{
    (void)opening;
    (void)err;
    *parser = g_malloc0(1); /* The format has no dialect and no state. */
    *preamble = (dv_frame){0};
    return true;
}

/* What keeps the next document from being found, or NULL. */
static const char *framing_problem(dv_slice rest, bool at_end)
{
    size_t size = stated_size(rest);
    if (rest.size >= 4 && (size < EMPTY_DOCUMENT_SIZE || size > DV_MAX_FIELD_BYTES))
        return "expected a document's size, from 5 bytes to the limit of 64 MiB; " NOT_BSON;
    if (size == 0 || size > rest.size)
        return at_end ? "the file ends inside a document, so it was cut short; " NOT_BSON : NULL;
    return rest.data[size - 1] == '\0' ? NULL : "a document does not end at its size; " NOT_BSON;
}

static bool frame(dv_parser *parser, dv_slice bytes, bool at_end, size_t limit, dv_frame *cut,
                  dv_error *err)
{
    (void)parser;
    *cut = (dv_frame){0};
    for (; bytes.size > 0 && cut->records < limit; cut->records++) {
        const char *problem = framing_problem(bytes, at_end);
        if (problem)
            return cut->records > 0 || dv_fail(err, "not valid BSON: %s", problem);
        if (bytes.size < 4 || stated_size(bytes) > bytes.size)
            break;
        cut->size += take_document(&bytes).size;
    }
    return true;
}

static dv_fields fields(const dv_parser *parser, dv_slice bytes, dv_arena *arena)
{
    (void)parser;
    dv_key_list keys = {0};
    while (bytes.size > 0) {
        dv_slice document = take_document(&bytes);
        if (dv_bson_problem(document))
            continue;
        for (bson_iter_t member = dv_bson_members(document); bson_iter_next(&member);)
            dv_key_list_add(&keys, dv_bson_key(&member), arena);
    }
    return dv_key_list_finish(&keys, arena);
}

static const dv_decoder *decoder(const dv_parser *parser, const dv_projection *projection,
                                 dv_arena *arena)
{
    (void)parser;
    dv_slots *slots = dv_arena_new(arena, dv_slots, 1);
    *slots = dv_slots_of(projection, arena);
    return (const dv_decoder *)slots;
}

static dv_cell cell_for(const dv_slots *slots, uint32_t slot, const bson_iter_t *member,
                        dv_arena *arena)
{
    if (slot == slots->extra || bson_iter_type_unsafe(member) == BSON_TYPE_NULL)
        return (dv_cell){.tag = DV_NULL};
    /* In a JSON column, a box keeps the exact type. */
    bool as_json = slot < slots->width && slots->projection->fields[slot].as_json;
    return as_json && !BSON_ITER_HOLDS_DOCUMENT(member) ? dv_bson_box(member, arena)
                                                        : dv_bson_cell(member, arena);
}

typedef struct known_key {
    dv_slice key;
    uint32_t slot;
} known_key;

typedef struct filler {
    const dv_slots *slots;
    dv_arena *arena;
    dv_slot_row row;
    /* The keys of the last document by place, which the next mostly repeats. */
    known_key *known;
    size_t known_count, place;
    dv_slice extra_key;
} filler;

static uint32_t slot_of(filler *fill, dv_slice key)
{
    if (fill->place == fill->known_count)
        return dv_slots_find(fill->slots, key);
    known_key *known = &fill->known[fill->place++];
    if (!known->key.data || !dv_slice_equal(known->key, key))
        *known = (known_key){key, dv_slots_find(fill->slots, key)};
    return known->slot;
}

static void fill_member(const bson_iter_t *member, dv_slice key, void *data)
{
    filler *fill = data;
    uint32_t slot = slot_of(fill, key);
    if (slot == fill->slots->extra)
        fill->extra_key = key;
    *dv_slot_cell(fill->slots, fill->row, slot) = cell_for(fill->slots, slot, member, fill->arena);
}

static void decode_document(filler *fill, dv_slice document, dv_batch *batch, size_t row)
{
    const dv_slots *slots = fill->slots;
    fill->row.cells = dv_batch_row(batch, row);
    fill->place = 0;
    dv_slots_unset(slots, fill->row);
    const char *problem = dv_bson_visit(document, fill_member, fill);
    if (problem) {
        dv_slots_unset(slots, fill->row);
        dv_batch_reject(batch, row, DV_STAGE_CONNECTOR, NULL,
                        dv_arena_printf(fill->arena, "not valid BSON: %s", problem));
        return;
    }
    if (dv_slots_refuse_extra(slots, fill->row))
        dv_slots_reject_extra(slots, batch, row, fill->extra_key);
    dv_slots_follow_paths(slots, fill->row, fill->arena);
    if (slots->any_json)
        dv_slots_quote_json(slots, fill->row, fill->arena);
    if (slots->whole < slots->width)
        fill->row.cells[slots->whole] = dv_bytes_cell(DV_BSON, document.data, document.size);
}

static void decode(const dv_decoder *opaque, dv_batch *batch)
{
    const dv_slots *slots = (const dv_slots *)opaque;
    filler fill = {.slots = slots,
                   .arena = &batch->arena,
                   .row.hidden = dv_arena_new(&batch->arena, dv_cell, slots->hidden_count),
                   .known = dv_arena_new(&batch->arena, known_key, slots->width),
                   .known_count = slots->width};
    dv_slice rest = dv_buffer_slice(&batch->bytes);
    for (size_t row = 0; row < batch->count; row++) {
        dv_slice document = take_document(&rest);
        batch->records[row].offset = (uint32_t)(document.data - batch->bytes.data);
        batch->records[row].size = (uint32_t)document.size;
        decode_document(&fill, document, batch, row);
    }
}

static dv_envelope envelope(const dv_parser *parser)
{
    (void)parser;
    return (dv_envelope){0};
}

static void free_parser(dv_parser *parser)
{
    g_free(parser);
}

typedef struct bson_encoder {
    dv_arena arena;
    dv_document_layout layout;
} bson_encoder;

static dv_encoder *new_encoder(const dv_settings *settings, dv_codec *codec,
                               const dv_column *columns, size_t count, dv_envelope *around,
                               dv_error *err)
{
    (void)settings;
    (void)err;
    bson_encoder *self = g_new0(bson_encoder, 1);
    self->layout = dv_document_layout_of(codec, columns, count, &self->arena);
    *around = (dv_envelope){0};
    return (dv_encoder *)self;
}

static void encode(const dv_encoder *opaque, dv_batch *batch, dv_buffer *out)
{
    for (size_t row = 0; row < batch->count; row++) {
        size_t start = out->size;
        if (!batch->records[row].problem)
            dv_document_add_row(&((const bson_encoder *)opaque)->layout, batch, row, out);
        batch->records[row].offset = (uint32_t)start;
        batch->records[row].size = (uint32_t)(out->size - start);
    }
}

static void free_encoder(dv_encoder *opaque)
{
    bson_encoder *self = (bson_encoder *)opaque;
    if (self)
        dv_arena_clear(&self->arena);
    g_free(self);
}

const dv_connector dv_bson_connector = {
    .name = "bson",
    .suffixes = DV_CHOICES(".bson"),
    .section = &section,
    .writes_documents = true,
    .recognises = recognises,
    .begin = begin,
    .frame = frame,
    .fields = fields,
    .decoder = decoder,
    .decode = decode,
    .envelope = envelope,
    .free_parser = free_parser,
    .new_encoder = new_encoder,
    .encode = encode,
    .free_encoder = free_encoder,
};
