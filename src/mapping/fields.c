/* Matches a source's field names with the names that a job looks for. */
#include "mapping/internal.h"

static const char *numbered_name(size_t index, dv_arena *arena)
{
    return dv_arena_printf(arena, "column_%zu", index + 1);
}

const char *const *dv_distinct_names(const dv_fields *fields, dv_arena *arena)
{
    const char **names = dv_arena_new(arena, const char *, fields->count + 1);
    dv_names *taken = dv_names_new();
    /* A name with no blanks around it has the first claim. */
    for (int pass = 0; pass < 2 && fields->names; pass++)
        for (size_t i = 0; i < fields->count; i++) {
            dv_slice name = dv_slice_trim(fields->names[i]);
            if (names[i] || name.size == 0 || (pass == 0 && name.size < fields->names[i].size) ||
                memchr(name.data, '\0', name.size) || dv_names_has_like(taken, name))
                continue;
            names[i] = dv_arena_copy(arena, name);
            dv_names_add(taken, name);
        }
    for (size_t i = 0; i < fields->count; i++) {
        if (names[i])
            continue;
        const char *name =
            fields->names ? dv_arena_copy(arena, dv_slice_trim(fields->names[i])) : "";
        names[i] = *name ? dv_arena_printf(arena, "%s_2", name) : numbered_name(i, arena);
        /* Later repeats take their field's number, so that many cost no more than a few. */
        while (dv_names_has_like(taken, dv_slice_of(names[i])))
            name = names[i] = dv_arena_printf(arena, "%s_%zu", *name ? name : names[i], i + 1);
        dv_names_add(taken, dv_slice_of(names[i]));
    }
    dv_names_free(taken);
    return names;
}

size_t *dv_match_fields(const dv_names *wanted, const dv_fields *fields, dv_arena *arena)
{
    const char *const *distinct = dv_distinct_names(fields, arena);
    size_t *matches = dv_arena_new(arena, size_t, fields->count);
    bool *supplied = dv_arena_new(arena, bool, dv_names_count(wanted));
    for (size_t i = 0; i < fields->count; i++)
        matches[i] = DV_NO_NAME;
    /* The name as it is written, then as a created column would have it, then in any case. */
    for (int pass = 0; pass < 3; pass++)
        for (size_t i = 0; i < fields->count; i++) {
            if (matches[i] != DV_NO_NAME)
                continue;
            dv_slice name = pass == 0 ? fields->names[i] : dv_slice_of(distinct[i]);
            size_t match = (pass < 2 ? dv_names_find_exactly : dv_names_find)(wanted, name);
            if (match != DV_NO_NAME && !supplied[match]) {
                supplied[match] = true;
                matches[i] = match;
            }
        }
    return matches;
}

dv_cell dv_text_cell(dv_tag tag, const char *text, dv_arena *arena)
{
    if (!text)
        return (dv_cell){.tag = DV_NULL};
    return dv_bytes_cell(tag, dv_arena_copy(arena, dv_slice_of(text)), strlen(text));
}

bool dv_find_partition(const dv_source *source, const dv_names *wanted, size_t name,
                       dv_arena *arena, dv_cell *value)
{
    for (size_t i = source->partition_count; i-- > 0;)
        if (dv_names_find(wanted, dv_slice_of(source->partition[2 * i])) == name) {
            *value = dv_text_cell(DV_TEXT, source->partition[2 * i + 1], arena);
            return true;
        }
    return false;
}
