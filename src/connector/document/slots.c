#include "connector/document/slots.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "codec/json/bson.h"
#include "codec/json/nested.h"
#include "codec/json/writer.h"
#include "core/bounds.h"

struct dv_slot_name {
    dv_slice key; /* No data: the entry is free. */
    uint32_t slot;
};

struct dv_slot_path {
    uint32_t slot, root;
    uint32_t opened; /* The hidden slot where the root is unpacked, once for all its paths. */
    dv_slice rest;
};

static guint hash_key(const void *key)
{
    const dv_slice *text = key;
    return (guint)XXH3_64bits(text->data, text->size);
}

static dv_slot_name *entry_of(const dv_slots *slots, dv_slice key)
{
    size_t i = hash_key(&key) & slots->name_mask;
    while (slots->names[i].key.data && !dv_slice_equal(slots->names[i].key, key))
        i = (i + 1) & slots->name_mask;
    return &slots->names[i];
}

uint32_t dv_slots_find(const dv_slots *slots, dv_slice key)
{
    const dv_slot_name *entry = entry_of(slots, key);
    return entry->key.data ? entry->slot : slots->extra;
}

static uint32_t new_hidden(dv_slots *slots)
{
    return (uint32_t)(slots->width + slots->hidden_count++);
}

/* Returns the key's slot, which is `slot` unless it had one. */
static uint32_t add_name(dv_slots *slots, dv_slice key, uint32_t slot)
{
    dv_slot_name *entry = entry_of(slots, key);
    if (!entry->key.data)
        *entry = (dv_slot_name){{key.data ? key.data : "", key.size}, slot};
    return entry->slot;
}

static void add_path(dv_slots *slots, uint32_t slot, dv_slice name)
{
    const char *dot = name.size > 0 ? memchr(name.data, '.', name.size) : NULL;
    if (!dot)
        return;
    dv_slice first = {name.data, (size_t)(dot - name.data)};
    dv_slot_path path = {.slot = slot, .rest = dv_slice_from(name, first.size + 1)};
    path.root = dv_slots_find(slots, first);
    if (path.root == slots->extra)
        path.root = add_name(slots, first, new_hidden(slots));
    for (size_t i = 0; i < slots->path_count && !path.opened; i++)
        path.opened = slots->paths[i].root == path.root ? slots->paths[i].opened : 0;
    path.opened = path.opened ? path.opened : new_hidden(slots);
    slots->paths[slots->path_count++] = path;
}

dv_slots dv_slots_of(const dv_projection *projection, dv_arena *arena)
{
    size_t width = projection->width;
    size_t room = (size_t)1 << g_bit_storage(4 * width + 2 * projection->ignored_count + 1);
    dv_slots slots = {.projection = projection,
                      .width = width,
                      .whole = width,
                      .names = dv_arena_new(arena, dv_slot_name, room),
                      .name_mask = room - 1,
                      .paths = dv_arena_new(arena, dv_slot_path, width)};
    slots.extra = new_hidden(&slots);
    for (uint32_t i = 0; i < width; i++) {
        const dv_field *field = &projection->fields[i];
        if (field->kind == DV_FIELD_NAME)
            add_name(&slots, field->name, i);
        slots.whole = field->kind == DV_FIELD_WHOLE ? i : slots.whole;
        slots.any_json |= field->as_json;
    }
    for (uint32_t i = 0; i < width; i++) {
        if (projection->fields[i].kind == DV_FIELD_NAME)
            add_path(&slots, i, projection->fields[i].name);
    }
    uint32_t ignored = projection->ignored_count > 0 ? new_hidden(&slots) : 0;
    for (size_t i = 0; i < projection->ignored_count; i++)
        add_name(&slots, projection->ignored[i], ignored);
    return slots;
}

void dv_slots_reject_extra(const dv_slots *slots, dv_batch *batch, size_t row, dv_slice key)
{
    g_autofree char *cause =
        g_strconcat("no column takes this field; ", slots->projection->extra_field_fix, NULL);
    dv_batch_reject(batch, row, DV_STAGE_MAPPING, dv_arena_copy(&batch->arena, key), cause);
}

static const dv_cell *child(const dv_cell *parent, dv_slice step)
{
    if (parent->tag == DV_PAIRS)
        return dv_pairs_find(parent, step);
    size_t index = 0;
    for (size_t i = 0; i < step.size; i++) {
        if (!g_ascii_isdigit(step.data[i]) || index > UINT32_MAX)
            return NULL;
        index = index * 10 + (size_t)(step.data[i] - '0');
    }
    bool found = parent->tag == DV_ITEMS && step.size > 0 && index < parent->size;
    return found ? &parent->items[index] : NULL;
}

/* At each level, a key that has dots of its own comes first. Below a null is null. */
static dv_cell follow(dv_cell parent, dv_slice path, dv_arena *arena)
{
    while (parent.tag == DV_PAIRS || parent.tag == DV_ITEMS) {
        const dv_cell *found = child(&parent, path);
        if (found)
            return *found;
        const char *dot = memchr(path.data, '.', path.size);
        size_t step = dot ? (size_t)(dot - path.data) : 0;
        if (!dot || !(found = child(&parent, (dv_slice){path.data, step})))
            break;
        parent = *found;
        dv_cell_unpack(&parent, arena);
        path = dv_slice_from(path, step + 1);
    }
    return (dv_cell){.tag = parent.tag == DV_NULL ? DV_NULL : DV_UNSET};
}

void dv_slots_follow_paths(const dv_slots *slots, dv_slot_row row, dv_arena *arena)
{
    for (const dv_slot_path *path = slots->paths; path < slots->paths + slots->path_count; path++) {
        const dv_cell *root = dv_slot_cell(slots, row, path->root);
        if (row.cells[path->slot].tag != DV_UNSET || root->tag == DV_UNSET)
            continue;
        dv_cell *opened = dv_slot_cell(slots, row, path->opened);
        if (opened->tag == DV_UNSET) {
            *opened = *root;
            dv_cell_unpack(opened, arena);
        }
        row.cells[path->slot] = follow(*opened, path->rest, arena);
    }
}

void dv_slots_quote_json(const dv_slots *slots, dv_slot_row row, dv_arena *arena)
{
    for (size_t i = 0; i < slots->width; i++) {
        if (!slots->projection->fields[i].as_json || row.cells[i].tag != DV_TEXT)
            continue;
        dv_buffer text = {0};
        dv_json_add_string(&text, dv_cell_slice(&row.cells[i]));
        row.cells[i] = dv_buffer_to_cell(&text, DV_JSON, arena);
    }
}

static gboolean same_key(const void *a, const void *b)
{
    return dv_slice_equal(*(const dv_slice *)a, *(const dv_slice *)b);
}

void dv_key_list_add(dv_key_list *list, dv_slice key, dv_arena *arena)
{
    if (!list->seen) {
        list->seen = g_hash_table_new(hash_key, same_key);
        list->keys = g_array_new(false, false, sizeof(dv_slice));
    }
    /* One past the limit is enough for the caller to refuse them. */
    if (list->keys->len > DV_MAX_COLUMNS || g_hash_table_contains(list->seen, &key))
        return;
    dv_slice *kept = dv_arena_new(arena, dv_slice, 1);
    *kept = (dv_slice){dv_arena_copy(arena, key), key.size};
    g_hash_table_add(list->seen, kept);
    g_array_append_vals(list->keys, kept, 1);
}

dv_fields dv_key_list_finish(dv_key_list *list, dv_arena *arena)
{
    size_t count = list->keys ? list->keys->len : 0;
    dv_slice *names = dv_arena_new(arena, dv_slice, count);
    if (list->keys) {
        memcpy(names, list->keys->data, count * sizeof *names);
        g_array_unref(list->keys);
        g_hash_table_unref(list->seen);
    }
    *list = (dv_key_list){0};
    return (dv_fields){.names = names, .count = count};
}
