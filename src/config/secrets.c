#include "config/secrets.h"

#include <stdio.h>
#include <unistd.h>

#include "config/mask.h"
#include "config/reading.h"
#include "config/resolve.h"

/* A shorter one would also mask counts and parts of words. Values are masked at any length. */
#define SHORTEST_SEARCHED 4

bool dv_is_secret_recipe(const dv_value *value)
{
    if (value->kind != DV_VALUE_OBJECT || value->items->len != 1)
        return false;
    const char *key = dv_object_key(value, 0);
    return g_strv_contains(DV_CHOICES("file", "env", "prompt"), key) &&
           dv_value_is_scalar(dv_object_get(value, key));
}

static const char *keep_fetched(dv_layers *layers, const char *id, dv_slice text)
{
    char *copy = dv_arena_copy(&layers->pool.arena, text);
    g_hash_table_insert(layers->fetched, dv_arena_copy(&layers->pool.arena, dv_slice_of(id)), copy);
    return copy;
}

static const char *prompt(dv_layers *layers, const char *path)
{
    const char *known = g_hash_table_lookup(layers->fetched, path);
    if (known || !layers->may_prompt || !isatty(STDERR_FILENO))
        return known;
    FILE *terminal = fopen("/dev/tty", "re");
    if (!terminal)
        return NULL;
    fclose(terminal);
    g_autofree char *question = g_strdup_printf("Value for %s: ", path);
    const char *answer = getpass(question);
    return answer ? keep_fetched(layers, path, dv_slice_of(answer)) : NULL;
}

dv_value *dv_prompt_for_secret(dv_layers *layers, const char *path, dv_origin origin)
{
    const char *answer = prompt(layers, path);
    if (!answer)
        return NULL;
    dv_value *value = dv_value_scalar(&layers->pool, DV_VALUE_TEXT, dv_slice_of(answer), origin);
    dv_value *yes = dv_value_scalar(&layers->pool, DV_VALUE_BOOL, dv_slice_of("true"), origin);
    g_hash_table_insert(layers->recipes, value,
                        dv_value_nest(&layers->pool, DV_CHOICES("prompt"), yes));
    return value;
}

/* The file's text, less a byte order mark and the line ends that editors add. */
static const char *read_secret_file(dv_layers *layers, const char *name, dv_error *err)
{
    g_autofree char *id = g_strconcat("file:", name, NULL);
    const char *known = g_hash_table_lookup(layers->fetched, id);
    if (known)
        return known;
    const char *path = dv_expand_home(&layers->pool, name, err);
    g_autoptr(GString) content = g_string_new(NULL);
    if (!path || !dv_read_small_file(path, content, err))
        return NULL;
    if (strlen(content->str) != content->len) {
        dv_fail(err, "%s is not plain text; save it as UTF-8", name);
        return NULL;
    }
    dv_slice text = {content->str, content->len};
    if (g_str_has_prefix(content->str, "\xef\xbb\xbf"))
        text = dv_slice_from(text, 3);
    while (text.size > 0 && strchr("\r\n", text.data[text.size - 1]))
        text.size--;
    return keep_fetched(layers, id, text);
}

dv_value *dv_fetch_secret(dv_layers *layers, const char *path, dv_value *recipe, dv_error *err)
{
    const char *how = dv_object_key(recipe, 0);
    const dv_value *argument = dv_object_get(recipe, how);
    const char *name = argument->text.data;
    bool prompted = strcmp(how, "prompt") == 0;
    const char *text = NULL;
    if (prompted) {
        dv_fail(err, "there is no terminal to ask at; use { file = PATH } or ${VARIABLE}");
        text = prompt(layers, path);
    } else if (strcmp(how, "env") == 0) {
        dv_fail(err, "the environment variable %s is not set", name);
        text = g_getenv(name);
    } else {
        text = read_secret_file(layers, name, err);
    }
    bool excused = argument->stand_in || (prompted && !layers->may_prompt);
    if (!text && !excused && !layers->stand_in_for_missing)
        return NULL;
    if (!text && !excused)
        dv_add_finding(layers->findings.stand_ins, name);
    dv_value *value = dv_value_scalar(&layers->pool, DV_VALUE_TEXT,
                                      dv_slice_of(text ? text : DV_MASK), argument->origin);
    value->stand_in = !text;
    g_hash_table_insert(layers->recipes, value, recipe);
    return value;
}

static void remember(dv_layers *layers, const char *secret)
{
    if (secret && strlen(secret) >= SHORTEST_SEARCHED && strcmp(secret, DV_MASK) != 0)
        g_hash_table_add(layers->secrets, g_strdup(secret));
}

void dv_remember_secrets(dv_layers *layers, const dv_value *value, bool secret)
{
    if (!dv_value_is_scalar(value)) {
        for (size_t i = 0; i < value->items->len; i++) {
            bool keyed = value->kind == DV_VALUE_OBJECT;
            dv_remember_secrets(layers,
                                keyed ? dv_object_get(value, dv_object_key(value, i))
                                      : dv_value_item(value, i),
                                secret);
        }
        return;
    }
    if (value->kind == DV_VALUE_NULL || value->stand_in)
        return;
    if (secret || (value->variable && dv_name_is_secret(value->variable)))
        remember(layers, value->text.data);
    for (size_t i = 0; value->items && i < value->items->len; i++) {
        const dv_value *piece = dv_value_item(value, i);
        if (piece->variable && dv_name_is_secret(piece->variable))
            remember(layers, piece->text.data);
    }
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    g_free(dv_mask_urls(value->text.data, found));
    for (size_t i = 0; i < found->len; i++) {
        g_autofree char *decoded = g_uri_unescape_string(found->pdata[i], NULL);
        remember(layers, found->pdata[i]);
        remember(layers, decoded);
    }
}

static int longest_first(const void *a, const void *b)
{
    return (strlen(a) < strlen(b)) - (strlen(a) > strlen(b));
}

char *dv_mask_secrets(const dv_layers *layers, const char *text)
{
    g_autoptr(GList) secrets = g_list_sort(g_hash_table_get_keys(layers->secrets), longest_first);
    g_autoptr(GString) masked = g_string_new(text);
    for (const GList *secret = secrets; secret; secret = secret->next)
        g_string_replace(masked, secret->data, DV_MASK, 0);
    return dv_mask_urls(masked->str, NULL);
}
