#include "executor/load/mark.h"

#include <inttypes.h>

enum {
    PLAIN_VERSION = 1,
    STRIDE_VERSION = 2, /* A davit that passed over the stride would deal records wrongly. */
    MOST_LANES = 4096
};

dv_mark dv_mark_new(size_t lane, size_t lanes, uint64_t shape)
{
    return (dv_mark){.lane = lane,
                     .lanes = lanes,
                     .shape = shape,
                     .unsent = g_array_new(FALSE, FALSE, sizeof(uint64_t))};
}

dv_mark dv_mark_copy(const dv_mark *mark)
{
    dv_mark copy = *mark;
    copy.unsent = g_array_copy(mark->unsent);
    copy.log_directory = g_strdup(mark->log_directory);
    copy.reject_sizes = cJSON_Duplicate(mark->reject_sizes, true);
    return copy;
}

void dv_mark_clear(dv_mark *mark)
{
    g_clear_pointer(&mark->unsent, g_array_unref);
    g_clear_pointer(&mark->log_directory, g_free);
    g_clear_pointer(&mark->reject_sizes, cJSON_Delete);
}

int dv_compare_records(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

bool dv_mark_is_unsent(const dv_mark *mark, uint64_t record)
{
    return g_array_binary_search(mark->unsent, &record, dv_compare_records, NULL);
}

uint64_t dv_mark_first_wanted(const dv_mark *mark)
{
    return mark->unsent->len > 0 ? g_array_index(mark->unsent, uint64_t, 0) : mark->records;
}

static void add_hash(cJSON *object, const char *name, uint64_t hash)
{
    g_autofree char *text = g_strdup_printf("%016" PRIx64, hash);
    cJSON_AddStringToObject(object, name, text);
}

static uint64_t hash_from(const cJSON *object, const char *name)
{
    const char *text = dv_json_text(object, name);
    return text ? g_ascii_strtoull(text, NULL, 16) : 0;
}

static void add_place(cJSON *object, const char *name, const dv_place *place)
{
    cJSON *json = cJSON_AddObjectToObject(object, name);
    cJSON_AddNumberToObject(json, "offset", (double)place->offset);
    add_hash(json, "hash", place->hash);
}

static dv_place place_from(const cJSON *object, const char *name)
{
    const cJSON *json = cJSON_GetObjectItem(object, name);
    return (dv_place){.offset = dv_json_count(json, "offset"), .hash = hash_from(json, "hash")};
}

cJSON *dv_mark_to_json(const dv_mark *mark)
{
    cJSON *json = cJSON_CreateObject();
    bool has_stride = mark->stride > 0 && mark->stride < DV_LONGEST_STRIDE;
    cJSON_AddNumberToObject(json, "version", has_stride ? STRIDE_VERSION : PLAIN_VERSION);
    if (has_stride)
        cJSON_AddNumberToObject(json, "stride", (double)mark->stride);
    cJSON_AddNumberToObject(json, "lane", (double)mark->lane);
    cJSON_AddNumberToObject(json, "lanes", (double)mark->lanes);
    add_hash(json, "shape", mark->shape);
    cJSON_AddNumberToObject(json, "records", (double)mark->records);
    cJSON *unsent = cJSON_AddArrayToObject(json, "unsent");
    for (size_t i = 0; i < mark->unsent->len; i++)
        cJSON_AddItemToArray(unsent,
                             cJSON_CreateNumber((double)g_array_index(mark->unsent, uint64_t, i)));
    cJSON_AddNumberToObject(json, "attempted", (double)mark->attempted);
    if (mark->keyless)
        cJSON_AddTrueToObject(json, "keyless");
    add_place(json, "early", &mark->early);
    add_place(json, "place", &mark->place);
    dv_json_set(json, "tally", dv_tally_to_json(&mark->tally));
    cJSON_AddNumberToObject(json, "passed_over", (double)mark->passed_over);
    if (mark->log_directory) {
        cJSON_AddStringToObject(json, "log_directory", mark->log_directory);
        dv_json_set(json, "reject_sizes", cJSON_Duplicate(mark->reject_sizes, true));
    }
    return json;
}

char *dv_mark_to_text(const dv_mark *mark)
{
    g_autoptr(cJSON) json = dv_mark_to_json(mark);
    return cJSON_PrintUnformatted(json);
}

/* Otherwise records would be written twice, or never. */
static bool tells_what_is_settled(const cJSON *json)
{
    const cJSON *unsent = cJSON_GetObjectItem(json, "unsent");
    bool tells = cJSON_IsArray(unsent) &&
                 cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(json, "records")) ==
                     (double)dv_json_count(json, "records");
    double least = 0;
    for (const cJSON *item = tells ? unsent->child : NULL; tells && item; item = item->next) {
        tells = cJSON_GetNumberValue(item) >= least;
        least = item->valuedouble;
    }
    return tells;
}

bool dv_mark_from_json(const cJSON *json, dv_mark *mark, dv_error *err)
{
    uint64_t lane = dv_json_count(json, "lane"), lanes = dv_json_count(json, "lanes");
    uint64_t version = dv_json_count(json, "version");
    uint64_t stride = version == PLAIN_VERSION    ? DV_LONGEST_STRIDE
                      : version == STRIDE_VERSION ? dv_json_count(json, "stride")
                                                  : 0;
    if (stride == 0 || stride > DV_LONGEST_STRIDE || lane >= lanes || lanes > MOST_LANES ||
        !tells_what_is_settled(json))
        return dv_fail(err, "the job's saved progress is damaged, or is a later davit's; "
                            "--job.resume never starts afresh");
    *mark = dv_mark_new(lane, lanes, hash_from(json, "shape"));
    mark->stride = stride;
    mark->records = dv_json_count(json, "records");
    const cJSON *unsent = cJSON_GetObjectItem(json, "unsent");
    for (const cJSON *item = unsent ? unsent->child : NULL; item; item = item->next) {
        uint64_t record = (uint64_t)CLAMP(item->valuedouble, 0, (double)mark->records);
        g_array_append_val(mark->unsent, record);
    }
    mark->attempted = dv_json_count(json, "attempted");
    mark->keyless = cJSON_IsTrue(cJSON_GetObjectItem(json, "keyless"));
    mark->early = place_from(json, "early");
    mark->place = place_from(json, "place");
    mark->tally = dv_tally_from_json(cJSON_GetObjectItem(json, "tally"));
    mark->passed_over = dv_json_count(json, "passed_over");
    mark->log_directory = g_strdup(dv_json_text(json, "log_directory"));
    mark->reject_sizes = cJSON_Duplicate(cJSON_GetObjectItem(json, "reject_sizes"), true);
    return true;
}
