/* A radix sort on the key's first eight bytes, then on the next eight within each tie. */
#include "executor/load/sort.h"

#include <math.h>

/* Keys that agree for longer stay in source order, which costs only speed. */
enum {
    RADIX_BITS = 8,
    RADIX = 1 << RADIX_BITS,
    FEW = 40,
    MOST_WORDS = 16,
    LOOK_AHEAD = 8
};

#define SIGN_BIT ((uint64_t)1 << 63)

typedef struct entry {
    uint64_t word;
    const dv_row *row;
} entry;

uint64_t dv_key_hash(const dv_write_traits *traits, const dv_cell *cells)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < traits->key_count; i++) {
        const dv_cell *cell = &cells[traits->key[i]];
        /* A set or map is the same key however its items are ordered or repeated. */
        if (cell->tag != DV_ITEMS && cell->tag != DV_PAIRS)
            hash = dv_cell_hash(cell, hash);
    }
    return hash;
}

static bool sorts_by_bytes(const dv_cell *cell)
{
    return cell->tag == DV_TEXT || cell->tag == DV_BLOB || cell->tag == DV_UUID;
}

/* Values that a store may hold equal, such as 1 and 1.0, must get equal words. */
static uint64_t key_word(const dv_cell *cell, size_t offset)
{
    if (sorts_by_bytes(cell)) {
        uint64_t word = 0;
        if (cell->size >= offset + sizeof word)
            memcpy(&word, cell->bytes + offset, sizeof word);
        else if (cell->size > offset)
            memcpy(&word, cell->bytes + offset, cell->size - offset);
        return GUINT64_FROM_BE(word);
    }
    if (cell->tag == DV_FLOAT || cell->tag == DV_DOUBLE)
        return fabs(cell->real) < 0x1p63 ? (uint64_t)(int64_t)cell->real ^ SIGN_BIT : 0;
    bool whole = cell->tag >= DV_BOOL && cell->tag <= DV_TIMESTAMP && cell->tag != DV_DECIMAL;
    return whole ? (uint64_t)cell->integer ^ SIGN_BIT : 0;
}

static void insertion_sort(entry *entries, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        entry moving = entries[i];
        size_t at = i;
        for (; at > 0 && entries[at - 1].word > moving.word; at--)
            entries[at] = entries[at - 1];
        entries[at] = moving;
    }
}

static void sort_words(entry *entries, entry *spare, size_t count)
{
    if (count <= FEW) {
        insertion_sort(entries, count);
        return;
    }
    uint64_t differing = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        differing |= entries[i].word ^ entries[0].word;
        sorted &= entries[i - 1].word <= entries[i].word;
    }
    if (sorted)
        return;
    int shift = MAX(64 - __builtin_clzll(differing) - RADIX_BITS, 0);
    size_t ends[RADIX + 1] = {0};
    for (size_t i = 0; i < count; i++)
        ends[(entries[i].word >> shift) % RADIX + 1]++;
    for (size_t digit = 1; digit < RADIX; digit++)
        ends[digit] += ends[digit - 1];
    for (size_t i = 0; i < count; i++)
        spare[ends[(entries[i].word >> shift) % RADIX]++] = entries[i];
    memcpy(entries, spare, count * sizeof *entries);
    for (size_t digit = 0, start = 0; shift > 0 && digit < RADIX; start = ends[digit++])
        sort_words(entries + start, spare, ends[digit] - start);
}

typedef struct key_cursor {
    const size_t *slot, *end;
    size_t offset, words;
} key_cursor;

static void sort_by_key(entry *entries, entry *spare, size_t count, key_cursor key)
{
    bool longer = false;
    for (size_t i = 0; i < count; i++) {
        if (i + LOOK_AHEAD < count)
            __builtin_prefetch(&entries[i + LOOK_AHEAD].row->cells[*key.slot]);
        const dv_cell *cell = &entries[i].row->cells[*key.slot];
        entries[i].word = key_word(cell, key.offset);
        longer |= sorts_by_bytes(cell) && cell->size > key.offset + sizeof(uint64_t);
    }
    sort_words(entries, spare, count);
    key.offset = longer ? key.offset + sizeof(uint64_t) : 0;
    key.slot += !longer;
    if (key.slot == key.end || ++key.words == MOST_WORDS)
        return;
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && entries[end].word == entries[start].word)
            end++;
        if (end - start > 1)
            sort_by_key(entries + start, spare, end - start, key);
    }
}

dv_row *dv_sort_rows(dv_row *rows, size_t count, const dv_write_traits *traits)
{
    if (traits->order == DV_SOURCE_ORDER || traits->key_count == 0 || count < 2)
        return rows;
    entry *entries = g_new(entry, count), *spare = g_new(entry, count);
    bool grouping = traits->order == DV_KEY_GROUPS;
    for (size_t i = 0; i < count; i++)
        entries[i] = (entry){grouping ? dv_key_hash(traits, rows[i].cells) : 0, &rows[i]};
    if (grouping)
        sort_words(entries, spare, count);
    else
        sort_by_key(entries, spare, count,
                    (key_cursor){.slot = traits->key, .end = traits->key + traits->key_count});
    g_free(spare);

    dv_row *sorted = g_new(dv_row, count);
    for (size_t i = 0; i < count; i++)
        sorted[i] = *entries[i].row;
    g_free(entries);
    g_free(rows);
    return sorted;
}
