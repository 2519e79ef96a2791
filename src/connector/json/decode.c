#include "connector/json/decode.h"

#include "codec/json/bson.h"
#include "codec/json/writer.h"
#include "connector/document/slots.h"
#include "connector/json/frame.h"

#define TEXT_AFTER \
    "expected only a line ending or another object after an object; commas belong inside [ and ]"

typedef struct decoder {
    const dv_json_parser *parser;
    dv_slots slots;
} decoder;

/* All that lay between two values in the last record, such as `,"id":`, and where it led. Records
 * mostly repeat it, and then it takes two comparisons and no look-up. */
typedef struct lead_in {
    uint64_t words[2], masks[2]; /* Its first 16 bytes. */
    dv_slice text, key;
    uint32_t slot;
    uint32_t overshoot; /* From the end of the value that followed, to the next stop. */
} lead_in;

typedef struct walker {
    const dv_slots *slots;
    dv_json_span span;
    dv_arena *arena;
    dv_slot_row row;
    const char *start;
    const uint8_t *stops; /* A bit for each quote, backslash and control character. */
    lead_in *leads;
    size_t lead_count, lead_room;
    dv_buffer document; /* Room for a whole record as BSON. */

    /* Of the record just read. */
    size_t members;
    bool has_groups;
    bool has_new_leads; /* Stays set until the caller clears it. */
    dv_slice record, object;
    const char *problem;
} walker;

DV_SIMD_INLINE const uint8_t *find_stops_on(dv_isa isa, dv_slice bytes, dv_arena *arena)
{
    size_t blocks = (bytes.size + DV_BLOCK - 1) / DV_BLOCK;
    uint64_t *masks = dv_arena_alloc(arena, (blocks + 2) * sizeof *masks);
    for (size_t i = 0; i < blocks; i++) {
        const char *block = bytes.data + i * DV_BLOCK;
        masks[i] = GUINT64_TO_LE(dv_match(isa, block, '"') | dv_match(isa, block, '\\') |
                                 dv_compare(isa, block, DV_BYTE_AT_MOST, ' ' - 1));
    }
    masks[blocks] = masks[blocks + 1] = 0;
    return (const uint8_t *)masks;
}
DV_SIMD_FUNCTION(const uint8_t *, find_stops, (dv_slice bytes, dv_arena *arena), (bytes, arena))

/* The next stop; or, where that is further than one load reaches, some place short of it. */
static inline const char *next_stop(const uint8_t *stops, const char *start, const char *at)
{
    size_t offset = (size_t)(at - start);
    uint64_t mask;
    memcpy(&mask, stops + offset / 8, sizeof mask);
    return at + dv_first_bit(GUINT64_FROM_LE(mask) >> offset % 8 | (uint64_t)1 << 56);
}

static inline bool is_at(const lead_in *lead, const char *at, const char *end)
{
    uint64_t words[2];
    memcpy(words, at, sizeof words);
    if (((words[0] ^ lead->words[0]) & lead->masks[0]) |
        ((words[1] ^ lead->words[1]) & lead->masks[1]))
        return false;
    return lead->text.size < (size_t)(end - at) &&
           (lead->text.size <= sizeof words || memcmp(at, lead->text.data, lead->text.size) == 0);
}

static void remember(walker *walk, size_t index, dv_slice text, dv_slice key)
{
    if (index == walk->lead_room) {
        walk->lead_room = MAX(2 * index, 32);
        lead_in *leads = dv_arena_alloc(walk->arena, walk->lead_room * sizeof *leads);
        if (index > 0)
            memcpy(leads, walk->leads, index * sizeof *leads);
        walk->leads = leads;
    }
    lead_in *lead = &walk->leads[index];
    *lead = (lead_in){.text = text, .key = key, .slot = dv_slots_find(walk->slots, key)};
    memcpy(lead->words, text.data, sizeof lead->words);
    memset(lead->masks, 0xFF, MIN(text.size, sizeof lead->masks));
    walk->lead_count = MAX(walk->lead_count, index + 1);
    walk->has_new_leads = true;
}

/* Reads up to the value of member `index`. Returns false after the last, or with a problem. */
static bool read_lead_in(walker *walk, dv_json_lexer *lexer, size_t index)
{
    const char *start = lexer->at;
    dv_json_group group = {.close = '}', .started = index > 0};
    lexer->at += index == 0;
    dv_slice key;
    if (!dv_json_next(lexer, &group) || !dv_json_key(lexer, &key))
        return false;
    while (lexer->at < lexer->end && *lexer->at == ' ')
        lexer->at++;
    remember(walk, index, (dv_slice){start, (size_t)(lexer->at - start)}, key);
    return true;
}

/* Reads a plain scalar, as dv_json_quick_value does. Each value starts where the last one ended, so
 * the pace is set by how soon that end is known: it is taken from the stops, and the processor
 * checks the value while it is already on the next. */
DV_SIMD_INLINE const char *read_scalar(const uint8_t *stops, const char *start, lead_in *lead,
                                       const char *at, const char *end, dv_cell *cell)
{
    const char *stop = next_stop(stops, start, at + 1);
    if (*at == '"' && G_LIKELY(stop < end && *stop == '"')) {
        *cell = dv_bytes_cell(DV_TEXT, at + 1, (size_t)(stop - at - 1));
        return stop + 1;
    }
    const char *after = dv_json_quick_value(at, end, cell);
    if (G_LIKELY(after && after + lead->overshoot == stop))
        return stop - *(volatile uint32_t *)&lead->overshoot; /* Or the compiler uses `after`. */
    lead->overshoot = after && after < stop ? (uint32_t)(stop - after) : 0;
    return after;
}

/* Reads the object at the lexer into the row. */
static inline bool read_object(walker *walk, dv_json_lexer *lexer)
{
    const char *at = lexer->at, *end = lexer->end, *start = walk->start;
    const uint8_t *stops = walk->stops;
    const dv_slots slots = *walk->slots;
    const dv_slot_row row = walk->row;
    size_t index = 0;
    lexer->depth = 1;
    for (;; index++) {
        if (G_LIKELY(index < walk->lead_count && is_at(&walk->leads[index], at, end))) {
            at += walk->leads[index].text.size;
        } else if (at < end && *at == '}') {
            lexer->at = at + 1;
            break;
        } else {
            lexer->at = at;
            if (!read_lead_in(walk, lexer, index))
                break;
            at = lexer->at;
        }
        dv_cell *cell = dv_slot_cell(&slots, row, walk->leads[index].slot);
        const char *after = read_scalar(stops, start, &walk->leads[index], at, end, cell);
        if (G_UNLIKELY(!after)) {
            lexer->at = at;
            if (!dv_json_any_value(lexer, cell))
                break;
            walk->has_groups |= cell->tag == DV_JSON;
            after = lexer->at;
        }
        at = after;
    }
    walk->members = index;
    return !lexer->problem;
}

/* A comment that is not closed must not send the lexer through all the records after it. */
static inline const char *lexing_end(dv_json_span *span, const char *start)
{
    if (G_LIKELY(!(span->features & DV_JSON_COMMENTS)))
        return span->end;
    return span->in_array ? dv_json_element_end(span, start).at : dv_json_document_end(span, start);
}

/* Returns the end of the object whose record begins at `start`, or NULL with a problem. */
static inline const char *read_record(walker *walk, const char *start)
{
    const dv_json_span *span = &walk->span;
    dv_slice bytes = {start, (size_t)(lexing_end(&walk->span, start) - start)};
    dv_json_lexer lexer = dv_json_lex(bytes, span->features, walk->arena);
    dv_slots_unset(walk->slots, walk->row);
    walk->has_groups = false;
    if (dv_json_peek(&lexer) != '{') {
        walk->problem = "it is not an object";
        return NULL;
    }
    walk->object.data = lexer.at;
    if (G_UNLIKELY(span->features & DV_JSON_UNIQUE_KEYS)) {
        dv_json_lexer check = lexer;
        dv_json_any_value(&check, &(dv_cell){0});
        lexer.problem = check.problem;
    }
    bool valid = !lexer.problem && read_object(walk, &lexer);
    walk->problem = lexer.problem;
    walk->object.size = (size_t)(lexer.at - walk->object.data);
    return valid ? lexer.at : NULL;
}

/* A broken line is read on into the next; what is wrong with it shows when it is read alone. */
static const char *explain(const walker *walk)
{
    dv_json_lexer lexer =
        dv_json_lex(dv_slice_trim(walk->record), walk->span.features, walk->arena);
    int first = dv_json_peek(&lexer);
    if (first == '`')
        return "the line is a Markdown fence, not JSON; remove it";
    if (first == '[' && !walk->span.in_array)
        return "expected an object, not an array; an array of records must start the file, or "
               "connector.json.mode must be SINGLE_DOCUMENT";
    if (first != '{' && first != '/' && first != '#')
        return "expected an object, such as {\"id\": 1}, for each record; if the file is not JSON, "
               "set connector.name";
    dv_json_any_value(&lexer, &(dv_cell){0});
    return dv_arena_printf(walk->arena, "not valid JSON: %s",
                           lexer.problem ? lexer.problem : walk->problem);
}

/* These read the record that is next, and return where to go on. NULL: there is none. */

static inline const char *walk_document(walker *walk, const char *at)
{
    dv_json_span *span = &walk->span;
    bool exhausted = at == span->end;
    if (G_UNLIKELY(*at != '{'))
        at = dv_json_pass_gap(span, at, &(size_t){0}, &exhausted);
    if (exhausted)
        return NULL;
    const char *end = read_record(walk, at);
    bool clean = end != NULL;
    if (G_LIKELY(clean && end < span->end && *end == '\n'))
        end++;
    else if (clean)
        end = dv_json_line_end(span, end, &clean);
    if (G_UNLIKELY(!clean)) {
        walk->problem = walk->problem ? walk->problem : TEXT_AFTER;
        end = dv_json_document_end(span, at);
    }
    walk->record = (dv_slice){at, (size_t)(end - at)};
    return end;
}

static inline const char *walk_element(walker *walk, const char *at)
{
    dv_json_span *span = &walk->span;
    if (at == span->end)
        return NULL;
    dv_json_place end = {.outcome = DV_JSON_FOUND, .at = read_record(walk, at)};
    if (!end.at)
        end = dv_json_element_end(span, at);
    walk->record = (dv_slice){at, (size_t)(end.at - at)};
    if (end.outcome != DV_JSON_FOUND) {
        while (dv_is_blank(at[walk->record.size - 1]) || at[walk->record.size - 1] == ',')
            walk->record.size--;
        return end.at;
    }
    dv_json_place next = dv_json_next_element(span, end.at, false);
    return next.outcome == DV_JSON_FOUND ? next.at : span->end;
}

static inline const char *walk_record(walker *walk, const char *at)
{
    return walk->span.in_array ? walk_element(walk, at) : walk_document(walk, at);
}

static walker walker_of(const dv_json_parser *parser, const dv_slots *slots, dv_slice bytes,
                        dv_arena *arena)
{
    dv_cell *hidden = dv_arena_new(arena, dv_cell, slots->hidden_count);
    return (walker){.slots = slots,
                    .span = dv_json_span_of(parser, bytes, true),
                    .arena = arena,
                    .start = bytes.data,
                    .stops = find_stops(bytes, arena),
                    .row = {.cells = hidden, .hidden = hidden}};
}

dv_fields dv_json_fields(const dv_parser *parser, dv_slice bytes, dv_arena *arena)
{
    dv_arena scratch = {0};
    dv_projection nothing = {0};
    dv_slots slots = dv_slots_of(&nothing, &scratch);
    walker walk = walker_of((const dv_json_parser *)parser, &slots, bytes, &scratch);
    dv_key_list keys = {0};
    for (const char *at = bytes.data; (at = walk_record(&walk, at));) {
        for (size_t i = 0; walk.has_new_leads && !walk.problem && i < walk.members; i++)
            dv_key_list_add(&keys, walk.leads[i].key, arena);
        /* What a broken record taught has not been listed. */
        walk.lead_count = walk.problem ? 0 : walk.lead_count;
        walk.has_new_leads = false;
    }
    dv_arena_clear(&scratch);
    return dv_key_list_finish(&keys, arena);
}

const dv_decoder *dv_json_decoder(const dv_parser *parser, const dv_projection *projection,
                                  dv_arena *arena)
{
    decoder *made = dv_arena_new(arena, decoder, 1);
    *made = (decoder){(const dv_json_parser *)parser, dv_slots_of(projection, arena)};
    return (const dv_decoder *)made;
}

/* Objects and arrays leave the connector in strict syntax. */
static void make_strict(walker *walk)
{
    for (size_t slot = 0; slot < walk->slots->width + walk->slots->hidden_count; slot++) {
        dv_cell *cell = dv_slot_cell(walk->slots, walk->row, slot);
        if (cell->tag != DV_JSON)
            continue;
        dv_json_lexer lexer = dv_json_lex(dv_cell_slice(cell), walk->span.features, walk->arena);
        dv_json_strict_value(&lexer, cell);
    }
}

static void unwrap_extended(walker *walk)
{
    for (size_t slot = 0; slot < walk->slots->width; slot++) {
        dv_cell *cell = &walk->row.cells[slot];
        if (cell->tag == DV_JSON && cell->bytes[0] == '{' &&
            !walk->slots->projection->fields[slot].as_json)
            dv_extended_unwrap(cell, walk->arena);
    }
}

static void fill_whole(walker *walk, dv_batch *batch, size_t row)
{
    dv_json_lexer lexer = dv_json_lex(walk->object, walk->span.features, walk->arena);
    dv_cell strict;
    if (lexer.features && dv_json_strict_value(&lexer, &strict))
        lexer = dv_json_lex(dv_cell_slice(&strict), 0, walk->arena);
    dv_buffer *bson = &walk->document;
    bson->size = 0;
    if (dv_bson_add_json(&lexer, bson) != BSON_TYPE_DOCUMENT)
        dv_batch_reject(batch, row, DV_STAGE_CONNECTOR, NULL,
                        dv_arena_printf(walk->arena, "not a document in Extended JSON: %s",
                                        lexer.problem ? lexer.problem : "it is one wrapped value"));
    walk->row.cells[walk->slots->whole] =
        dv_bytes_cell(DV_BSON, dv_arena_copy(walk->arena, dv_buffer_slice(bson)), bson->size);
}

static inline void finish_row(const decoder *self, walker *walk, dv_batch *batch, size_t row)
{
    const dv_slots *slots = &self->slots;
    if (G_UNLIKELY(dv_slots_refuse_extra(slots, walk->row))) {
        const lead_in *lead = walk->leads;
        while (lead->slot != slots->extra)
            lead++;
        dv_slots_reject_extra(slots, batch, row, lead->key);
    }
    if (walk->has_groups && walk->span.features)
        make_strict(walk);
    if (slots->path_count > 0)
        dv_slots_follow_paths(slots, walk->row, walk->arena);
    if (walk->has_groups && self->parser->options.extended != DV_JSON_EXTENDED_OFF)
        unwrap_extended(walk);
    if (slots->any_json)
        dv_slots_quote_json(slots, walk->row, walk->arena);
    if (slots->whole < slots->width)
        fill_whole(walk, batch, row);
}

void dv_json_decode(const dv_decoder *opaque, dv_batch *batch)
{
    const decoder *self = (const decoder *)opaque;
    dv_slice bytes = dv_buffer_slice(&batch->bytes);
    walker walk = walker_of(self->parser, &self->slots, bytes, &batch->arena);
    const char *at = bytes.data;
    for (size_t row = 0; row < batch->count; row++) {
        walk.row.cells = dv_batch_row(batch, row);
        at = walk_record(&walk, at);
        g_assert(at != NULL);
        batch->records[row].offset = (uint32_t)(walk.record.data - bytes.data);
        batch->records[row].size = (uint32_t)walk.record.size;
        if (G_LIKELY(!walk.problem)) {
            finish_row(self, &walk, batch, row);
            continue;
        }
        dv_slots_unset(&self->slots, walk.row);
        dv_batch_reject(batch, row, DV_STAGE_CONNECTOR, NULL, explain(&walk));
    }
    dv_buffer_clear(&walk.document);
    /* A record that the framer did not count would be lost. */
    walk.row.cells = dv_arena_new(&batch->arena, dv_cell, self->slots.width);
    at = walk_record(&walk, at);
    g_assert(at == NULL);
}
