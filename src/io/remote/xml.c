#include "io/remote/xml.h"

typedef struct reader {
    dv_xml_visitor visit;
    void *data;
    GString *text;
} reader;

static void on_start(GMarkupParseContext *context, const char *name, const char **attributes,
                     const char **values, void *data, GError **error)
{
    (void)context, (void)name, (void)attributes, (void)values, (void)error;
    g_string_truncate(((reader *)data)->text, 0);
}

static void on_text(GMarkupParseContext *context, const char *text, gsize size, void *data,
                    GError **error)
{
    (void)context, (void)error;
    g_string_append_len(((reader *)data)->text, text, (gssize)size);
}

static void on_end(GMarkupParseContext *context, const char *name, void *data, GError **error)
{
    (void)error;
    reader *r = data;
    const GSList *parent = g_markup_parse_context_get_element_stack(context)->next;
    r->visit(parent ? parent->data : "", name, r->text->str, r->data);
    g_string_truncate(r->text, 0);
}

bool dv_xml_visit(const dv_buffer *xml, dv_xml_visitor visit, void *data)
{
    static const GMarkupParser parser = {
        .start_element = on_start, .end_element = on_end, .text = on_text};
    g_autoptr(GString) text = g_string_new(NULL);
    reader r = {visit, data, text};
    g_autoptr(GMarkupParseContext) context =
        g_markup_parse_context_new(&parser, G_MARKUP_TREAT_CDATA_AS_TEXT, &r, NULL);
    return g_markup_parse_context_parse(context, dv_buffer_slice(xml).data, (gssize)xml->size,
                                        NULL) &&
           g_markup_parse_context_end_parse(context, NULL);
}

typedef struct search {
    const char *name;
    char *found;
} search;

static void match(const char *parent, const char *name, const char *text, void *data)
{
    (void)parent;
    search *s = data;
    if (!s->found && strcmp(name, s->name) == 0)
        s->found = g_strdup(text);
}

char *dv_xml_find(const dv_buffer *xml, const char *name)
{
    search s = {.name = name};
    dv_xml_visit(xml, match, &s);
    return s.found;
}
