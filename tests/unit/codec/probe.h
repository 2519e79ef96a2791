/* One column with its settings, for tests to pass values through. */
#pragma once

#include "../support.h"
#include "codec/guess.h"

typedef struct probe {
    const dv_settings *settings;
    dv_codec *codec;
    dv_arena arena;
    const dv_converter *converter;
    const dv_formatter *field, *json;
    dv_error err;
} probe;

/* `codec` is what a job file has inside codec { }. The column is called v. */
static inline probe *probe_new(const char *codec, const char *type_name, unsigned flags)
{
    probe *p = g_new0(probe, 1);
    g_autofree char *hocon = g_strdup_printf("codec { %s }", codec);
    p->settings = test_settings(hocon, &dv_codec_section, &dv_codec_columns_section, NULL);
    p->codec = dv_codec_new(p->settings, &p->err);
    g_assert_nonnull(p->codec);
    dv_type *type = dv_arena_new(&p->arena, dv_type, 1);
    *type = *dv_type_parse(type_name, &p->arena, &p->err);
    type->flags |= flags;
    p->converter = dv_codec_converter(p->codec, "v", type);
    p->field = dv_codec_formatter(p->codec, "v", type, DV_SYNTAX_FIELD);
    p->json = dv_codec_formatter(p->codec, "v", type, DV_SYNTAX_JSON);
    return p;
}

static inline void probe_free(probe *p)
{
    dv_codec_free(p->codec);
    dv_arena_clear(&p->arena);
    test_settings_free(p->settings);
    g_free(p);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(probe, probe_free)

/* Digits follow the text, where a reader that overran would take them. */
static inline dv_cell probe_cell(probe *p, dv_tag tag, const char *text)
{
    return dv_bytes_cell(tag, dv_arena_printf(&p->arena, "%s777777777", text), strlen(text));
}

static inline bool probe_convert(probe *p, dv_cell *cell)
{
    return p->converter->convert(p->converter, cell, &p->arena, &p->err);
}

static inline bool probe_read(probe *p, const char *text, dv_cell *cell)
{
    *cell = probe_cell(p, DV_TEXT, text);
    return probe_convert(p, cell);
}

/* The text, "(null)", or ! and the error. */
static inline const char *probe_write(probe *p, const dv_formatter *formatter, dv_cell cell)
{
    if (cell.tag == DV_NULL)
        return "(null)";
    dv_buffer out = {0};
    const char *text = formatter->format(formatter, &cell, &out, &p->err)
                           ? dv_arena_copy(&p->arena, dv_buffer_slice(&out))
                           : dv_arena_printf(&p->arena, "!%s", p->err.text);
    dv_buffer_clear(&out);
    return text;
}

void add_property_tests(void);
