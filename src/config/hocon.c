#include "config/hocon.h"

#include "config/origin.h"
#include "config/scanner.h"
#include "core/bounds.h"

typedef struct parser {
    dv_scanner in;
    dv_includer *includer;
    const char **scope;
    GPtrArray *path; /* Of the field being read, from the root of the whole tree. */
    int depth, lists;
    size_t references; /* Read so far. */
} parser;

static dv_value *parse_value(parser *p);
static dv_value *parse_fields(parser *p, dv_origin start, char closer);

static void *refuse(parser *p, dv_origin origin, const char *message)
{
    dv_fail_at(p->in.err, origin, "%s", message);
    return NULL;
}

static void *refuse_here(parser *p, const char *message)
{
    return refuse(p, dv_scan_origin(&p->in), message);
}

static bool descend(parser *p, int levels)
{
    p->depth += levels;
    return p->depth <= DV_MAX_NESTING ||
           dv_fail_at(p->in.err, dv_scan_origin(&p->in), "nesting is limited to %d levels",
                      DV_MAX_NESTING);
}

/* Passes over what parts two fields or items. */
static bool parse_separator(parser *p, char closer)
{
    bool line_ended = dv_scan_space(&p->in);
    if (dv_scan_word(&p->in, ",")) {
        dv_scan_space(&p->in);
        return true;
    }
    return line_ended || *p->in.at == closer || !*p->in.at ||
           refuse_here(p, strchr("}]", *p->in.at)
                              ? "this closes nothing that is open"
                              : "expected a comma or a new line; if this is part of the value, "
                                "put the value in double quotes");
}

static dv_value *parse_list(parser *p, dv_origin start)
{
    dv_value *list = dv_value_new(p->in.pool, DV_VALUE_LIST, start);
    if (!descend(p, 1))
        return NULL;
    p->lists++;
    dv_scan_space(&p->in);
    while (!dv_scan_word(&p->in, "]")) {
        if (!*p->in.at)
            return refuse(p, start, "this [ is never closed");
        dv_value *item = parse_value(p);
        if (!item || !parse_separator(p, ']'))
            return NULL;
        g_ptr_array_add(list->items, item);
    }
    p->lists--;
    p->depth--;
    return list;
}

static dv_value *parse_reference(parser *p, dv_origin start)
{
    dv_value *reference = dv_value_new(p->in.pool, DV_VALUE_REFERENCE, start);
    reference->optional = dv_scan_word(&p->in, "?");
    reference->scope = p->scope;
    reference->path = dv_scan_path(&p->in);
    if (!reference->path)
        return NULL;
    p->references++;
    if (p->in.pool->references)
        g_ptr_array_add(p->in.pool->references, (char *)reference->path[0]);
    return dv_scan_word(&p->in, "}") ? reference : refuse(p, start, "this ${ has no closing }");
}

/* Leaves *piece NULL where the value has ended. */
static bool parse_piece(parser *p, dv_value **piece)
{
    dv_origin start = dv_scan_origin(&p->in);
    if (dv_scan_word(&p->in, "{")) {
        *piece = parse_fields(p, start, '}');
    } else if (dv_scan_word(&p->in, "[")) {
        *piece = parse_list(p, start);
    } else if (dv_scan_word(&p->in, "${")) {
        *piece = parse_reference(p, start);
    } else if (*p->in.at == '"') {
        g_autoptr(GString) text = g_string_new(NULL);
        if (dv_scan_quoted(&p->in, text))
            *piece =
                dv_value_scalar(p->in.pool, DV_VALUE_TEXT, (dv_slice){text->str, text->len}, start);
    } else {
        dv_slice word = dv_scan_unquoted(&p->in);
        if (word.size > 0)
            *piece = dv_value_scalar(p->in.pool, dv_unquoted_kind(word), word, start);
        return true;
    }
    return *piece != NULL;
}

static dv_value *parse_value(parser *p)
{
    dv_value *first = NULL;
    if (!parse_piece(p, &first))
        return NULL;
    if (!first)
        return refuse_here(p, "expected a value; text with punctuation goes in double quotes");
    for (dv_value *whole = first;;) {
        dv_slice blanks = dv_scan_blanks(&p->in);
        dv_value *piece = NULL;
        if (!parse_piece(p, &piece))
            return NULL;
        if (!piece)
            return whole;
        if (whole == first) {
            whole = dv_value_new(p->in.pool, DV_VALUE_CONCATENATION, first->origin);
            g_ptr_array_add(whole->items, first);
        }
        if (blanks.size > 0) {
            dv_value *blank = dv_value_scalar(p->in.pool, DV_VALUE_TEXT, blanks, piece->origin);
            blank->blank = true;
            g_ptr_array_add(whole->items, blank);
        }
        g_ptr_array_add(whole->items, piece);
    }
}

static bool parse_include_name(parser *p, dv_include *include)
{
    static const char *const forms[] = {[DV_INCLUDE_FILE] = "file(",
                                        [DV_INCLUDE_CLASSPATH] = "classpath(",
                                        [DV_INCLUDE_URL] = "url("};
    dv_scan_space(&p->in);
    include->required = dv_scan_word(&p->in, "required(");
    dv_scan_space(&p->in);
    for (size_t kind = DV_INCLUDE_FILE; kind < G_N_ELEMENTS(forms) && !include->kind; kind++)
        if (dv_scan_word(&p->in, forms[kind]))
            include->kind = (dv_include_kind)kind;
    dv_scan_space(&p->in);
    if (*p->in.at != '"')
        return refuse_here(p, "expected a name in double quotes, by itself or inside file(), "
                              "classpath(), url() or required()");
    g_autoptr(GString) name = g_string_new(NULL);
    if (!dv_scan_quoted(&p->in, name))
        return false;
    include->name = dv_arena_copy(&p->in.pool->arena, dv_slice_of(name->str));
    for (int open = include->required + (include->kind != DV_INCLUDE_NEARBY); open > 0; open--) {
        dv_scan_space(&p->in);
        if (!dv_scan_word(&p->in, ")"))
            return refuse_here(p, "expected )");
    }
    return true;
}

static bool parse_include(parser *p, dv_value *object, dv_origin start)
{
    const char **keys = p->path->len > 0 ? dv_pool_keys(p->in.pool, p->path) : NULL;
    dv_include include = {.origin = start, .mount = {keys, p->depth, p->lists > 0}};
    if (!parse_include_name(p, &include))
        return false;
    if (!p->includer)
        return refuse(p, start, "only a file can include another");
    dv_value *included = p->includer->read(p->includer, &include, p->in.err);
    if (!included)
        return false;
    p->references++;
    dv_object_assign_all(p->in.pool, object, included);
    return true;
}

/* `a += b` is `a = ${?a} [b]`. */
static dv_value *appending(parser *p, dv_value *item)
{
    dv_value *earlier = dv_value_new(p->in.pool, DV_VALUE_REFERENCE, item->origin);
    earlier->optional = true;
    earlier->path = dv_pool_keys(p->in.pool, p->path);
    dv_value *list = dv_value_new(p->in.pool, DV_VALUE_LIST, item->origin);
    g_ptr_array_add(list->items, item);
    dv_value *whole = dv_value_new(p->in.pool, DV_VALUE_CONCATENATION, item->origin);
    whole->appends = true;
    g_ptr_array_add(whole->items, earlier);
    g_ptr_array_add(whole->items, list);
    return whole;
}

/* Adds to the list of the += before, so that a long run of them takes linear time. */
static bool extend_last_append(dv_value *object, const char *const *keys, dv_value *item)
{
    dv_value *last = dv_object_find(object, keys);
    if (last && last->kind == DV_VALUE_MERGE)
        last = last->over;
    if (!last || !last->appends)
        return false;
    g_ptr_array_add(dv_value_item(last, 1)->items, item);
    return true;
}

static bool parse_field(parser *p, dv_value *object, dv_origin start)
{
    const char **keys = dv_scan_path(&p->in);
    if (!keys)
        return false;
    if (p->path->len == 0)
        keys[0] = dv_pool_root_key(p->in.pool, keys[0]);
    int levels = 0;
    for (; keys[levels]; levels++)
        g_ptr_array_add(p->path, (char *)keys[levels]);
    dv_scan_space(&p->in);
    bool appends = dv_scan_word(&p->in, "+=");
    if (appends && p->lists > 0)
        return refuse(p, start, "+= cannot be used inside a list; write key = ${full.path} [item]");
    if (!appends && *p->in.at != '{' && !dv_scan_word(&p->in, "=") && !dv_scan_word(&p->in, ":"))
        return refuse(p, start, "expected =, : or { after this key");
    dv_scan_space(&p->in);
    size_t references = p->references;
    dv_value *value = descend(p, levels) ? parse_value(p) : NULL;
    if (!value)
        return false;
    if (!appends || references != p->references || !extend_last_append(object, keys, value)) {
        value = dv_value_nest(p->in.pool, keys + 1, appends ? appending(p, value) : value);
        dv_object_assign(p->in.pool, object, keys[0], value);
    }
    p->depth -= levels;
    g_ptr_array_set_size(p->path, (int)p->path->len - levels);
    return true;
}

static dv_value *parse_fields(parser *p, dv_origin start, char closer)
{
    dv_value *object = dv_value_new(p->in.pool, DV_VALUE_OBJECT, start);
    dv_scan_space(&p->in);
    while (*p->in.at != closer) {
        if (!*p->in.at)
            return refuse(p, start, "this { is never closed");
        if (strchr("}]", *p->in.at))
            return refuse_here(p, "this closes nothing that is open");
        dv_origin field = dv_scan_origin(&p->in);
        dv_scanner ahead = p->in;
        bool includes = dv_slice_is(dv_scan_unquoted(&ahead), "include");
        if (includes)
            p->in = ahead;
        if (!(includes ? parse_include(p, object, field) : parse_field(p, object, field)) ||
            !parse_separator(p, closer))
            return NULL;
    }
    p->in.at += closer != '\0';
    return object;
}

static dv_value *expect_end(parser *p, dv_value *value)
{
    if (!value)
        return NULL;
    dv_scan_space(&p->in);
    return *p->in.at ? refuse_here(p, "expected nothing more") : value;
}

dv_value *dv_parse_hocon(dv_pool *pool, const dv_document *document, dv_mount mount,
                         dv_includer *includer, dv_error *err)
{
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    for (const char **key = mount.keys; key && *key; key++)
        g_ptr_array_add(path, (char *)*key);
    parser p = {.in = {pool, document, document->text, document->text, err},
                .includer = includer,
                .scope = mount.in_list ? NULL : mount.keys,
                .path = path,
                .depth = mount.depth,
                .lists = mount.in_list};
    dv_scan_space(&p.in);
    dv_origin start = dv_scan_origin(&p.in);
    if (*p.in.at == '[')
        return refuse(&p, start, "expected settings such as key = value, not a list or [section]");
    return expect_end(&p, parse_fields(&p, start, dv_scan_word(&p.in, "{") ? '}' : '\0'));
}

dv_value *dv_parse_hocon_value(dv_pool *pool, const dv_document *document, const char *text,
                               dv_error *err)
{
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    g_ptr_array_add(path, "");
    parser p = {.in = {pool, document, text, text, err}, .path = path, .lists = 1};
    dv_scan_space(&p.in);
    return expect_end(&p, parse_value(&p));
}

const char **dv_parse_hocon_path(dv_pool *pool, const dv_document *document, const char *text,
                                 dv_error *err)
{
    parser p = {.in = {pool, document, text, text, err}};
    const char **keys = dv_scan_path(&p.in);
    return keys && *p.in.at ? refuse_here(&p, "a key with punctuation goes in double quotes")
                            : keys;
}
