/* Settings for a unit test. */
#pragma once

#include "config/layers.h"
#include "config/view.h"

/* `hocon` is what a job file has inside davit { }, where `driver` stands for the driver's root.
 * The dv_section pointers end with NULL. Returns NULL with the problems in *err. */
static inline const dv_settings *test_try_settings(const char *hocon, dv_error *err,
                                                   const dv_section *const *sections)
{
    GPtrArray *array = g_ptr_array_new();
    for (; *sections; sections++)
        g_ptr_array_add(array, (void *)*sections);
    dv_layers *layers = dv_layers_new(array);
    g_autofree char *text = g_strdup_printf("davit { %s\n}", hocon);
    const dv_settings *settings = dv_layers_add_text(layers, "test", text, err)
                                      ? dv_layers_settings(layers, &(dv_occasion){0}, err)
                                      : NULL;
    if (settings && dv_layers_are_sound(layers, err))
        return settings;
    dv_layers_free(layers);
    return NULL;
}

static inline const dv_settings *test_sound_settings(const char *hocon,
                                                     const dv_section *const *sections)
{
    dv_error err;
    const dv_settings *settings = test_try_settings(hocon, &err, sections);
    if (!settings)
        g_error("%s", err.text);
    return settings;
}

/* As in test_settings("codec.locale = de_DE", &dv_codec_section, NULL). Aborts on a problem. */
#define test_settings(hocon, ...) \
    test_sound_settings(hocon, (const dv_section *const[]){__VA_ARGS__})

/* Also frees every view of them. */
static inline void test_settings_free(const dv_settings *settings)
{
    dv_layers_free(settings->layers);
}
