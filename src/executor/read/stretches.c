#include "executor/read/stretches.h"

#include "core/bounds.h"

void dv_stretches_init(dv_stretches *stretches)
{
    stretches->all = g_array_new(FALSE, FALSE, sizeof(dv_stretch));
    stretches->names = g_string_chunk_new(DV_KIB);
}

void dv_stretches_clear(dv_stretches *stretches)
{
    g_array_unref(stretches->all);
    g_string_chunk_free(stretches->names);
}

void dv_stretches_add(dv_stretches *stretches, dv_stretch next)
{
    GArray *all = stretches->all;
    dv_stretch *last = all->len > 0 ? &g_array_index(all, dv_stretch, all->len - 1) : NULL;
    bool same_source = last && !last->ends_source;
    if (same_source && last->position + last->count == next.position) {
        last->count += next.count;
        last->ends_source = next.ends_source;
        return;
    }
    next.source = same_source ? last->source : g_string_chunk_insert(stretches->names, next.source);
    g_array_append_val(all, next);
}
