/* An export's directory on a server. A server has no locks, so each run signs the mark, and stops
 * if it finds another's there. */
#include <inttypes.h>

#include "core/bounds.h"
#include "io/output/directory.h"
#include "io/url.h"

#define MARK DV_UNFINISHED_NAME "/mark"

typedef struct remote_directory {
    dv_directory directory;
    dv_destination *destination;
    dv_transport *transport;
    dv_notes *notes;
    char *signature;
} remote_directory;

static char *path_of(const remote_directory *self, const char *below)
{
    return dv_path_join(dv_destination_path(self->destination), below);
}

static bool fail_at(const remote_directory *self, const char *path, dv_error *err)
{
    return dv_fail_within(err, "%s%s", self->transport->origin, path);
}

static bool is_sound(const remote_directory *self, dv_error *err)
{
    if (self->directory.failure.fault)
        *err = self->directory.failure;
    return !self->directory.failure.fault;
}

static dv_file_info examine(remote_directory *self, const char *below)
{
    g_autofree char *path = path_of(self, below);
    dv_file_info entry = {0};
    if (!self->directory.failure.fault &&
        !self->transport->stat(self->transport, path, &entry, &self->directory.failure))
        fail_at(self, path, &self->directory.failure);
    dv_file_info_clear(&entry);
    return entry;
}

/* `below` is empty, or ends with a slash. What does not exist has no entries. */
static GArray *list(remote_directory *self, const char *below, dv_error *err)
{
    g_autofree char *path = path_of(self, below);
    g_autoptr(GArray) entries = dv_listing_new();
    dv_file_kind kind = examine(self, below).kind;
    if (!is_sound(self, err))
        return NULL;
    bool ok =
        kind == DV_PLAIN_FILE
            ? dv_fail(err, "it is not a directory; choose another url")
            : kind == DV_NO_FILE || self->transport->list(self->transport, path, entries, err);
    return ok || fail_at(self, path, err) ? g_steal_pointer(&entries) : NULL;
}

static bool remove_path(remote_directory *self, const char *below, dv_error *err)
{
    g_autofree char *path = path_of(self, below);
    return is_sound(self, err) && (self->transport->writing->remove(self->transport, path, err) ||
                                   fail_at(self, path, err));
}

static bool put(remote_directory *self, const char *below, const char *text, dv_error *err)
{
    g_autofree char *path = path_of(self, below);
    return is_sound(self, err) &&
           dv_remote_put(self->destination, path, dv_slice_of(text), self->notes, err);
}

static bool is_unfinished(dv_directory *directory)
{
    return examine((remote_directory *)directory, MARK).kind == DV_PLAIN_FILE;
}

static bool find_any(dv_directory *directory, char **name, dv_error *err)
{
    *name = NULL;
    g_autoptr(GArray) entries = list((remote_directory *)directory, "", err);
    for (guint i = 0; entries && !*name && i < entries->len; i++) {
        const char *entry = g_array_index(entries, dv_file_info, i).name;
        if (entry[0] != '.' && strcmp(entry, DV_UNFINISHED_NAME) != 0)
            *name = g_strdup(entry);
    }
    return entries != NULL;
}

static bool read_manifest(dv_directory *directory, dv_manifest **manifest, dv_error *err)
{
    remote_directory *self = (remote_directory *)directory;
    *manifest = NULL;
    if (examine(self, DV_MANIFEST_NAME).kind != DV_PLAIN_FILE)
        return is_sound(self, err);
    *manifest = dv_manifest_fetch(self->transport, dv_destination_path(self->destination), err);
    return *manifest != NULL;
}

static int64_t size_of(dv_directory *directory, const char *path)
{
    dv_file_info entry = examine((remote_directory *)directory, path);
    return entry.kind == DV_NO_FILE ? -1 : MAX(entry.size, 0);
}

static char *waiting_name(uint64_t number)
{
    return g_strdup_printf(DV_UNFINISHED_NAME "/%" PRIu64, number);
}

static int64_t size_of_waiting(dv_directory *directory, uint64_t number)
{
    g_autofree char *name = waiting_name(number);
    return size_of(directory, name);
}

static bool sweep(remote_directory *self, GHashTable *kept, dv_error *err)
{
    g_autoptr(GArray) entries = list(self, DV_UNFINISHED_NAME "/", err);
    for (guint i = 0; entries && i < entries->len; i++) {
        const char *name = g_array_index(entries, dv_file_info, i).name;
        g_autofree char *below = dv_path_join(DV_UNFINISHED_NAME, name);
        void *number = GSIZE_TO_POINTER(g_ascii_strtoull(name, NULL, 10));
        if (strcmp(below, MARK) != 0 && !(kept && g_hash_table_contains(kept, number)) &&
            !remove_path(self, below, err))
            return false;
    }
    return entries != NULL;
}

static bool begin(dv_directory *directory, GHashTable *kept, dv_error *err)
{
    remote_directory *self = (remote_directory *)directory;
    bool abandoned = is_unfinished(directory);
    if (!put(self, MARK, self->signature, err))
        return false;
    g_autofree char *path = path_of(self, "");
    if (abandoned)
        dv_destination_sweep(self->destination, path, self->notes);
    return !abandoned || sweep(self, kept, err);
}

static dv_sink *create(dv_directory *directory, uint64_t number, dv_error *err)
{
    (void)err;
    const remote_directory *self = (remote_directory *)directory;
    g_autofree char *name = waiting_name(number);
    g_autofree char *path = path_of(self, name);
    return dv_remote_sink(self->destination, path, self->notes);
}

/* A finished upload is durable already, so this only checks that the files are this run's. */
static bool sync_waiting(dv_directory *directory, dv_error *err)
{
    remote_directory *self = (remote_directory *)directory;
    g_autofree char *path = path_of(self, MARK);
    dv_buffer mark = {0};
    bool ok = is_sound(self, err) &&
              dv_transport_fetch(self->transport, path, DV_KIB, &mark, err) &&
              (dv_slice_is(dv_buffer_slice(&mark), self->signature) ||
               dv_fail(err, "another unload has taken over %s%s", self->transport->origin,
                       dv_destination_path(self->destination)));
    dv_buffer_clear(&mark);
    return ok;
}

/* A run that was killed between a copy and its removal leaves the file under both names. */
static bool publish(dv_directory *directory, uint64_t number, const char *path, dv_error *err)
{
    remote_directory *self = (remote_directory *)directory;
    g_autofree char *name = waiting_name(number);
    g_autofree char *from = path_of(self, name);
    g_autofree char *to = path_of(self, path);
    int64_t size = size_of(directory, name);
    int64_t present = size_of(directory, path);
    if (!is_sound(self, err))
        return false;
    bool ok = present < 0 || present == size
                  ? self->transport->writing->move(self->transport, from, to, size, err)
                  : dv_fail(err, "it exists already");
    return ok || fail_at(self, to, err);
}

static bool remove_file(dv_directory *directory, const char *path, dv_error *err)
{
    remote_directory *self = (remote_directory *)directory;
    g_autofree char *below = g_strdup(path);
    while (remove_path(self, below, err)) {
        char *slash = memrchr(below, '/', strlen(below) - 1);
        if (!slash)
            return true;
        slash[1] = '\0';
        g_autoptr(GArray) entries = list(self, below, err);
        if (!entries || entries->len > 0)
            return entries != NULL;
    }
    return false;
}

static bool end(dv_directory *directory, const dv_manifest *manifest, dv_error *err)
{
    remote_directory *self = (remote_directory *)directory;
    g_autofree char *text = manifest ? dv_manifest_print(manifest) : NULL;
    return sync_waiting(directory, err) && sweep(self, NULL, err) &&
           (!text || put(self, DV_MANIFEST_NAME, text, err)) && remove_file(directory, MARK, err);
}

static void close_directory(dv_directory *directory)
{
    g_free(((remote_directory *)directory)->signature);
    g_free(directory);
}

dv_directory *dv_remote_directory_open(dv_destination *destination, dv_notes *notes)
{
    remote_directory *self = g_new(remote_directory, 1);
    *self = (remote_directory){
        .directory = {.is_unfinished = is_unfinished,
                      .find_any = find_any,
                      .read_manifest = read_manifest,
                      .size_of = size_of,
                      .size_of_waiting = size_of_waiting,
                      .begin = begin,
                      .create = create,
                      .sync_waiting = sync_waiting,
                      .publish = publish,
                      .remove = remove_file,
                      .end = end,
                      .close = close_directory},
        .destination = destination,
        .transport = dv_destination_transport(destination),
        .notes = notes,
        .signature = g_uuid_string_random(),
    };
    return &self->directory;
}
