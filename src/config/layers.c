#include "config/layers.h"

#include "config/accept.h"
#include "config/origin.h"
#include "config/profiles.h"
#include "config/resolve.h"
#include "config/view.h"

static const dv_option options[] = {
    {.name = "profile",
     .shortcut = "profile",
     .type = DV_OPTION_TEXT,
     .help = "A named set of defaults that imitates another tool, such as dsbulk or excel, or the "
             "path of a file of them. With default there is none. Unset, dsbulk is taken when the "
             "program is run under that name or a job file's root is dsbulk."},
    {.name = "runner.promptForPasswords",
     .type = DV_OPTION_BOOL,
     .fallback = "true",
     .help = "Whether to ask at the terminal for a driver password that is missing when its user "
             "name or key store is given."},
    {0},
};

const dv_section dv_profile_section = {.prefix = "", .title = "Profiles", .options = options};

dv_layers *dv_layers_new(GPtrArray *sections)
{
    static const dv_document command_line = {.name = "command line",
                                             .layer = DV_LAYER_COMMAND_LINE};
    dv_layers *layers = g_new0(dv_layers, 1);
    layers->catalog = dv_catalog_new(sections);
    layers->pool = (dv_pool){.root = DV_ROOT, .alias = "dsbulk", .references = g_ptr_array_new()};
    layers->findings = (dv_findings){
        g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(g_free),
        g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(g_free)};
    layers->files = (dv_files){.pool = &layers->pool, .absent = layers->findings.absent_includes};
    layers->arguments = dv_value_new(&layers->pool, DV_VALUE_OBJECT, (dv_origin){&command_line, 0});
    layers->secrets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    layers->fetched = g_hash_table_new(g_str_hash, g_str_equal);
    layers->recipes = g_hash_table_new(NULL, NULL);
    layers->views = g_ptr_array_new_with_free_func(dv_view_free);
    pthread_mutex_init(&layers->lock, NULL);
    return layers;
}

void dv_layers_free(dv_layers *layers)
{
    pthread_mutex_destroy(&layers->lock);
    g_ptr_array_unref(layers->views);
    g_hash_table_unref(layers->secrets);
    g_hash_table_unref(layers->fetched);
    g_hash_table_unref(layers->recipes);
    g_ptr_array_unref(layers->findings.problems);
    g_ptr_array_unref(layers->findings.warnings);
    g_ptr_array_unref(layers->findings.absent_includes);
    g_ptr_array_unref(layers->findings.stand_ins);
    dv_pool_clear(&layers->pool);
    dv_catalog_free(layers->catalog);
    g_free(layers);
}

void dv_add_finding(GPtrArray *findings, const char *text)
{
    if (findings->len < DV_MAX_FINDINGS &&
        !g_ptr_array_find_with_equal_func(findings, text, g_str_equal, NULL))
        g_ptr_array_add(findings, g_strdup(text));
}

void dv_add_finding_at(GPtrArray *findings, dv_origin origin, const char *format, ...)
{
    if (findings->len >= DV_MAX_FINDINGS)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    dv_error finding;
    dv_fail_at(&finding, origin, "%s", message);
    dv_add_finding(findings, finding.text);
}

static bool add_on_top(dv_layers *layers, dv_value *root)
{
    if (!root)
        return false;
    layers->written = dv_value_stack(&layers->pool, root, layers->written);
    layers->file_count++;
    return true;
}

bool dv_layers_add_file(dv_layers *layers, const char *path, dv_error *err)
{
    int layer = DV_LAYER_FIRST_FILE + layers->file_count;
    return add_on_top(layers, dv_read_job_file(&layers->files, path, layer, err));
}

bool dv_layers_add_text(dv_layers *layers, const char *name, const char *text, dv_error *err)
{
    int layer = DV_LAYER_FIRST_FILE + layers->file_count;
    return add_on_top(layers, dv_read_job_text(&layers->files, name, text, layer, err));
}

static dv_value *read_profile(dv_layers *layers, const char *name, dv_error *err)
{
    g_autofree char *file = g_strdup_printf("profiles/%s.conf", name);
    const char *path = strchr(name, '/') ? name : dv_find_conf_file(&layers->files, file);
    if (path)
        return dv_read_job_file(&layers->files, path, DV_LAYER_PROFILE, err);
    g_autoptr(GString) known = g_string_new("default");
    for (const dv_profile *profile = dv_profiles; profile->name; profile++) {
        if (g_ascii_strcasecmp(profile->name, name) == 0)
            return dv_read_job_text(&layers->files, file, profile->text, DV_LAYER_PROFILE, err);
        g_string_append_printf(known, ", %s", profile->name);
    }
    dv_fail(err, "there is no profile \"%s\"; expected one of %s, or a file's path", name,
            known->str);
    return NULL;
}

bool dv_layers_add_profile(dv_layers *layers, const char *fallback, dv_error *err)
{
    dv_value *named = NULL;
    if (!dv_layers_outline(layers, "profile", &named, err))
        return false;
    bool stated = named && named->kind == DV_VALUE_TEXT && !named->stand_in;
    const char *name = stated ? named->text.data : fallback;
    if (!name || strcmp(name, "default") == 0)
        return true;
    dv_value *profile = read_profile(layers, name, err);
    if (!profile)
        return false;
    if (dv_declared_child(layers->catalog->root, "profile")) {
        dv_value *label =
            dv_value_scalar(&layers->pool, DV_VALUE_TEXT, dv_slice_of(name), profile->origin);
        dv_object_assign(&layers->pool, profile, DV_ROOT,
                         dv_value_nest(&layers->pool, DV_CHOICES("profile"), label));
    }
    layers->written =
        layers->written ? dv_value_stack(&layers->pool, layers->written, profile) : profile;
    return true;
}

/* What references find that the layers do not define. */
typedef struct surroundings {
    dv_outside outside;
    dv_layers *layers;
    const dv_occasion *occasion;
} surroundings;

static const char *built_in_text(const surroundings *s, const char *path, const dv_value *reference)
{
    if (strcmp(path, "job.dir") == 0) {
        g_autofree char *current = g_get_current_dir();
        const char *home = reference->origin.document->home;
        return home ? home : dv_arena_copy(&s->layers->pool.arena, dv_slice_of(current));
    }
    bool is_id = strcmp(path, "run.id") == 0;
    if (!is_id && strcmp(path, "run.date") != 0)
        return NULL;
    if (s->occasion->uses_run)
        *s->occasion->uses_run = true;
    return is_id ? s->occasion->run_id : s->occasion->run_date;
}

static dv_value *find_built_in(const surroundings *s, const dv_value *reference, bool *is_setting)
{
    dv_pool *pool = &s->layers->pool;
    const dv_declared *entry = s->layers->catalog->root;
    if (strcmp(reference->path[0], DV_DRIVER_ROOT) == 0)
        entry = dv_declared_child(entry, DV_DRIVER_PREFIX);
    else if (strcmp(reference->path[0], pool->root) != 0 &&
             strcmp(reference->path[0], pool->alias) != 0)
        return NULL;
    entry = dv_declared_find(entry, reference->path + 1);
    *is_setting = entry && entry->option;
    if (!*is_setting)
        return NULL;
    const char *text = built_in_text(s, entry->path, reference);
    if (text)
        return dv_value_scalar(pool, DV_VALUE_TEXT, dv_slice_of(text), reference->origin);
    return entry->option->fallback ? dv_option_default(pool, entry->option) : NULL;
}

/* Never leaves a required reference undefined, so that every one is reported at once. */
static dv_value *find_outside(dv_outside *outside, const dv_value *reference)
{
    surroundings *s = (surroundings *)outside;
    dv_layers *layers = s->layers;
    bool is_setting = false;
    dv_value *value = find_built_in(s, reference, &is_setting);
    if (!value)
        value = dv_find_variable(&layers->pool, reference);
    if (value || reference->optional)
        return value;
    g_autofree char *name = g_strjoinv(".", (char **)reference->path);
    bool is_variable = !reference->path[1];
    bool quiet = is_setting && s->occasion->outside_steps;
    if (!quiet && is_variable && layers->stand_in_for_missing) {
        dv_add_finding(layers->findings.stand_ins, name);
    } else if (!quiet) {
        dv_add_finding_at(layers->findings.problems, reference->origin,
                          "${%s} is not set%s; set it, or write ${?%s} if it may be absent", name,
                          is_variable ? " in the environment or the job" : "", name);
    }
    const char *text = dv_arena_printf(&layers->pool.arena, "${%s}", name);
    value = dv_value_scalar(&layers->pool, DV_VALUE_TEXT, dv_slice_of(text), reference->origin);
    value->stand_in = true;
    return value;
}

/* A step's own settings count as stronger than those of any file. */
static dv_value *as_step(dv_pool *pool, const dv_value *value, int depth)
{
    dv_document *document = dv_arena_new(&pool->arena, dv_document, 1);
    *document = *value->origin.document;
    document->layer = DV_LAYER_STEP;
    dv_origin origin = {document, value->origin.offset};
    if (value->kind != DV_VALUE_OBJECT) {
        dv_value *copy = dv_arena_new(&pool->arena, dv_value, 1);
        *copy = *value;
        copy->origin = origin;
        return copy;
    }
    dv_value *object = dv_value_new(pool, DV_VALUE_OBJECT, origin);
    object->sealed = value->sealed && depth > 0;
    for (size_t i = 0; i < value->items->len; i++) {
        const char *key = dv_object_key(value, i);
        dv_object_set(object, key, as_step(pool, dv_object_get(value, key), depth + 1));
    }
    return object;
}

static dv_value *place_step(dv_pool *pool, const dv_value *written)
{
    const dv_value *step = as_step(pool, written, 0);
    dv_value *root = dv_value_new(pool, DV_VALUE_OBJECT, step->origin);
    for (size_t i = 0; i < step->items->len; i++) {
        const char *key = dv_object_key(step, i);
        const char *const *keys = DV_CHOICES(DV_ROOT, key);
        const char *const *in_job = DV_CHOICES(DV_ROOT, "job", key);
        if (strcmp(key, "name") == 0)
            continue;
        if (strcmp(key, "command") == 0 || strcmp(key, "sql") == 0)
            keys = in_job;
        else if (strcmp(key, DV_DRIVER_ROOT) == 0 || strcmp(key, DV_ROOT) == 0)
            keys++;
        dv_object_assign_all(pool, root, dv_value_nest(pool, keys, dv_object_get(step, key)));
    }
    return root;
}

static dv_value *job_override(dv_layers *layers, const char *key, const char *text, dv_value *under)
{
    dv_value *value = dv_value_scalar(&layers->pool, text ? DV_VALUE_TEXT : DV_VALUE_NULL,
                                      dv_slice_of(text ? text : "null"), layers->arguments->origin);
    value = dv_value_nest(&layers->pool, DV_CHOICES(DV_ROOT, "job", key), value);
    return dv_value_stack(&layers->pool, value, under);
}

static dv_value *stack_layers(dv_layers *layers, const dv_occasion *occasion)
{
    dv_value *root = layers->written;
    if (occasion->step)
        root = dv_value_stack(&layers->pool, place_step(&layers->pool, occasion->step), root);
    root = dv_value_stack(&layers->pool, layers->arguments, root);
    if (occasion->step || occasion->outside_steps)
        root = job_override(layers, "steps", NULL, root);
    return occasion->job_name ? job_override(layers, "name", occasion->job_name, root) : root;
}

bool dv_layers_outline(dv_layers *layers, const char *path, dv_value **found, dv_error *err)
{
    const dv_occasion plain = {0};
    surroundings s = {{find_outside}, layers, &plain};
    g_autofree char *whole = g_strconcat(DV_ROOT ".", path, NULL);
    g_auto(GStrv) keys = g_strsplit(whole, ".", -1);
    return dv_resolve_outline(&layers->pool, stack_layers(layers, &plain),
                              (const char *const *)keys, &s.outside, found, err);
}

const dv_settings *dv_layers_settings(dv_layers *layers, const dv_occasion *occasion, dv_error *err)
{
    surroundings s = {{find_outside}, layers, occasion};
    dv_value *root = dv_resolve(&layers->pool, stack_layers(layers, occasion), &s.outside, err);
    return root ? dv_view_new(layers, dv_accept(layers, root)) : NULL;
}

bool dv_layers_are_sound(const dv_layers *layers, dv_error *err)
{
    const GPtrArray *problems = layers->findings.problems;
    g_autoptr(GString) text = g_string_new(NULL);
    size_t shown = 0;
    for (; shown < problems->len; shown++) {
        const char *problem = problems->pdata[shown];
        if (shown > 0 && text->len + strlen(problem) + 100 > sizeof err->text)
            break;
        g_string_append_printf(text, "%s%s", shown > 0 ? "\n" : "", problem);
    }
    if (shown < problems->len)
        g_string_append_printf(text, "\nand %zu more, which `davit config check` lists",
                               problems->len - shown);
    return problems->len == 0 || dv_fail(err, "%s", text->str);
}
