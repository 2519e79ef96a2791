#include "io/zip_directory.h"

#include "core/bounds.h"

/* Sizes and places, from PKWARE's APPNOTE 4.3.12 to 4.3.16. */
enum {
    ENTRY_BYTES = 46,
    NAME_SIZE_AT = 28,
    EXTRA_SIZE_AT = 30,
    COMMENT_SIZE_AT = 32,
    END_BYTES = 22,
    DIRECTORY_SIZE_AT = 12,
    LONGEST_COMMENT = 65535,
    ZIP64_END_BYTES = 56 + 20,
};

#define ENTRY_MARK "PK\1\2"
#define END_MARK "PK\5\6"
#define ZIP64_END_MARK "PK\6\6"
#define UNICODE_PATH_MARK "up"
#define LARGEST_DIRECTORY (32 * DV_MIB)

static size_t pair_at(const char *bytes)
{
    return (uint8_t)bytes[0] | (size_t)(uint8_t)bytes[1] << 8;
}

static bool read_tail(dv_stream *zip, size_t size, dv_buffer *tail, dv_error *err)
{
    tail->size = 0;
    zip->seek(zip, MAX(zip->size - (int64_t)size, 0));
    return dv_stream_slurp(zip, size, tail, err);
}

/* How far from the end of the file its directory starts; 0 where that is not stated. */
static size_t directory_distance(dv_slice tail)
{
    for (size_t back = END_BYTES; back <= tail.size; back++) {
        const char *end = tail.data + tail.size - back, *size = end + DIRECTORY_SIZE_AT;
        if (memcmp(end, END_MARK, strlen(END_MARK)) != 0)
            continue;
        bool is_zip64 = end - tail.data >= ZIP64_END_BYTES &&
                        memcmp(end - ZIP64_END_BYTES, ZIP64_END_MARK, strlen(ZIP64_END_MARK)) == 0;
        return back + (is_zip64 ? ZIP64_END_BYTES : 0) + (pair_at(size) | pair_at(size + 2) << 16);
    }
    return 0;
}

static void add_names(dv_slice rest, GPtrArray *names)
{
    while (rest.size >= ENTRY_BYTES && dv_slice_starts_with(rest, dv_slice_of(ENTRY_MARK))) {
        const char *name = rest.data + ENTRY_BYTES;
        size_t name_size = pair_at(rest.data + NAME_SIZE_AT);
        size_t extra_size = pair_at(rest.data + EXTRA_SIZE_AT);
        size_t size = ENTRY_BYTES + name_size + extra_size + pair_at(rest.data + COMMENT_SIZE_AT);
        if (size > rest.size)
            return;
        size_t plain = 0;
        while (plain < name_size && g_ascii_isprint(name[plain]) && name[plain] != '\\')
            plain++;
        if (plain == name_size &&
            !memmem(name + name_size, extra_size, UNICODE_PATH_MARK, strlen(UNICODE_PATH_MARK)))
            g_ptr_array_add(names, g_strndup(name, name_size));
        rest = dv_slice_from(rest, size);
    }
}

bool dv_zip_names(dv_stream *zip, GPtrArray *names, dv_error *err)
{
    dv_buffer tail = {0};
    bool ok = read_tail(zip, END_BYTES + LONGEST_COMMENT, &tail, err);
    size_t distance = ok ? directory_distance(dv_buffer_slice(&tail)) : 0;
    if (distance > 0 && distance <= LARGEST_DIRECTORY &&
        (ok = read_tail(zip, distance, &tail, err)))
        add_names(dv_buffer_slice(&tail), names);
    dv_buffer_clear(&tail);
    return ok;
}
