#include "report/reject_index.h"

#include <glib.h>
#include <stdio.h>

static bool is_sound(const dv_indexed *entry)
{
    return entry->file[sizeof entry->file - 1] == '\0' && !strchr(entry->file, '/') &&
           entry->separator_size <= sizeof entry->separator &&
           entry->tail_size <= sizeof entry->tail;
}

bool dv_each_indexed(const char *const *directories, dv_indexed_fn use, void *data, dv_error *err)
{
    bool ok = true;
    for (; ok && *directories; directories++) {
        g_autofree char *path = g_build_filename(*directories, DV_REJECT_INDEX, NULL);
        FILE *file = fopen(path, "re");
        if (!file)
            continue;
        for (dv_indexed entry; ok && fread(&entry, sizeof entry, 1, file) == 1;)
            ok = is_sound(&entry) ? use(&entry, *directories, data, err)
                                  : dv_fail(err, "%s is damaged", path);
        fclose(file);
    }
    return ok;
}
