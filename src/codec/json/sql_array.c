#include "codec/json/sql_array.h"

#define MOST_DIMENSIONS 6

typedef struct reader {
    const char *at, *end;
    char *room; /* For the items, without their quotes and escapes. */
    dv_arena *arena;
} reader;

static bool take(reader *r, char mark)
{
    while (r->at < r->end && dv_is_blank(*r->at))
        r->at++;
    if (r->at == r->end || *r->at != mark)
        return false;
    r->at++;
    return true;
}

static bool read_item(reader *r, dv_cell *cell)
{
    bool quoted = take(r, '"'), escaped = false;
    const char *start = r->room, *kept = start;
    while (r->at < r->end && *r->at != '"' &&
           (quoted || (*r->at != ',' && *r->at != '{' && *r->at != '}'))) {
        bool escapes = *r->at == '\\' && r->at + 1 < r->end;
        r->at += escapes;
        escaped |= escapes;
        *r->room++ = *r->at;
        kept = quoted || escapes || !dv_is_blank(*r->at) ? r->room : kept;
        r->at++;
    }
    *cell = dv_bytes_cell(DV_TEXT, start, (size_t)(kept - start));
    if (quoted)
        return take(r, '"');
    if (!escaped && cell->size == 4 && g_ascii_strncasecmp(start, "null", 4) == 0)
        *cell = (dv_cell){.tag = DV_NULL};
    return kept > start;
}

/* After the opening brace. */
static bool read_items(reader *r, dv_cell *cell, int depth)
{
    *cell = (dv_cell){.tag = DV_ITEMS, .items = dv_arena_alloc(r->arena, 0)};
    if (take(r, '}'))
        return true;
    size_t capacity = 0;
    do {
        if (cell->size == capacity) {
            capacity = MAX(2 * capacity, 4);
            cell->items = memcpy(dv_arena_alloc(r->arena, capacity * sizeof *cell), cell->items,
                                 cell->size * sizeof *cell);
        }
        dv_cell *item = &cell->items[cell->size++];
        if (!(take(r, '{') ? depth < MOST_DIMENSIONS && read_items(r, item, depth + 1)
                           : read_item(r, item)))
            return false;
    } while (take(r, ','));
    return take(r, '}');
}

bool dv_read_sql_array(dv_slice text, dv_cell *cell, dv_arena *arena)
{
    reader r = {text.data, text.data + text.size, dv_arena_alloc(arena, text.size), arena};
    return take(&r, '{') && read_items(&r, cell, 1) && r.at == r.end;
}
