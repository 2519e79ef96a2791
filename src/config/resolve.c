/* Evaluation is lazy. To "open" a value finds out what it is, and leaves its members for later; to
 * "finish" it resolves those too. While a merge is being opened, a look-up that reaches it sees
 * only what was assigned before, which is how a self-reference looks back. NULL is "undefined". */
#include "config/resolve.h"

#include "config/origin.h"
#include "core/bounds.h"

#define MAX_CHAIN 2000
#define MAX_WORK (4 * DV_MAX_CONFIG_BYTES)
#define MEMBER_WORK 128

typedef enum progress {
    UNTOUCHED,
    UNDER_WAY,
    DONE,
} progress;

typedef struct memo {
    progress opening, finishing;
    dv_value *opened, *finished;
    dv_value *target; /* Of a reference. */
    size_t weight;    /* Of `finished`: about its size as text. */
    int height;
} memo;

typedef struct resolver {
    dv_pool *pool;
    dv_value *root;
    dv_outside *outside;
    GHashTable *memos;
    dv_arena scratch;
    const dv_value *reference; /* The innermost that is being finished. */
    size_t work;
    int chain;
    bool failed;
    dv_error *err;
} resolver;

static dv_value *open_value(resolver *r, dv_value *value);

static memo *memo_of(resolver *r, const dv_value *value)
{
    memo *found = g_hash_table_lookup(r->memos, value);
    if (!found) {
        found = dv_arena_new(&r->scratch, memo, 1);
        g_hash_table_insert(r->memos, (void *)value, found);
    }
    return found;
}

static void *refuse(resolver *r, const dv_value *at, const char *message)
{
    if (!r->failed && at->kind == DV_VALUE_REFERENCE) {
        g_autofree char *name = g_strjoinv(".", (char **)at->path);
        dv_fail_at(r->err, at->origin, "${%s}: %s", name, message);
    } else if (!r->failed) {
        dv_fail_at(r->err, at->origin, "%s", message);
    }
    r->failed = true;
    return NULL;
}

static void *refuse_size(resolver *r, const dv_value *at)
{
    return refuse(r, at, "substitutions expand the configuration past its limit of 16 MiB");
}

static void *refuse_cycle(resolver *r, const dv_value *at)
{
    return refuse(r, at, "this substitution is part of a cycle: it depends on itself");
}

static bool spend(resolver *r, const dv_value *at, size_t work)
{
    r->work += work;
    if (r->work > MAX_WORK)
        refuse_size(r, at);
    return !r->failed;
}

static bool enter(resolver *r, const dv_value *at)
{
    if (!r->failed && ++r->chain > MAX_CHAIN)
        refuse(r, at, "a chain of substitutions is limited to " G_STRINGIFY(MAX_CHAIN) " links");
    return !r->failed;
}

/* What a look-up sees of a field. Sets *cyclic where that is the value being computed. */
static dv_value *visible(resolver *r, dv_value *value, bool *cyclic)
{
    while (value && value->kind > DV_VALUE_OBJECT && memo_of(r, value)->opening == UNDER_WAY) {
        if (value->kind != DV_VALUE_MERGE) {
            *cyclic = true;
            return NULL;
        }
        value = value->under;
    }
    return value;
}

static dv_value *look_up(resolver *r, dv_value *from, const char *const *keys, bool *cyclic)
{
    for (; from && *keys; keys++) {
        bool at_root = from == r->root && g_strcmp0(*keys, r->pool->alias) == 0;
        from = dv_object_get(open_value(r, from), at_root ? r->pool->root : *keys);
        from = visible(r, from, cyclic);
    }
    return open_value(r, from) ? from : NULL;
}

/* An object as another field sees it: its members keep their own history. */
static dv_value *borrow(resolver *r, dv_value *value)
{
    if (!value || value->kind != DV_VALUE_OBJECT)
        return value;
    if (!spend(r, value, MEMBER_WORK * ((size_t)value->items->len + 1)))
        return NULL;
    dv_value *copy = dv_value_new(r->pool, DV_VALUE_OBJECT, value->origin);
    copy->sealed = value->sealed;
    for (size_t i = 0; i < value->items->len; i++) {
        dv_value *member = dv_object_get(value, dv_object_key(value, i));
        if (member->kind >= DV_VALUE_OBJECT && member->kind != DV_VALUE_ALIAS) {
            dv_value *alias = dv_value_new(r->pool, DV_VALUE_ALIAS, member->origin);
            alias->over = member;
            member = alias;
        }
        dv_object_set(copy, dv_object_key(value, i), member);
    }
    return copy;
}

/* The same scalar or list, as written at another place. */
static dv_value *moved(resolver *r, const dv_value *value, dv_origin origin)
{
    dv_value *copy = dv_arena_new(&r->pool->arena, dv_value, 1);
    *copy = *value;
    copy->origin = origin;
    copy->blank = false;
    return copy;
}

static dv_value *open_reference(resolver *r, dv_value *reference)
{
    bool cyclic = false;
    dv_value *target = NULL;
    if (reference->scope)
        target =
            look_up(r, look_up(r, r->root, reference->scope, &cyclic), reference->path, &cyclic);
    if (!target)
        target = look_up(r, r->root, reference->path, &cyclic);
    if (!target && !r->failed) {
        dv_value asked = *reference;
        asked.optional |= cyclic;
        target = r->outside->find(r->outside, &asked);
    }
    if (!target && !reference->optional)
        return cyclic ? refuse_cycle(r, reference)
                      : refuse(r, reference, "no setting or environment variable has this name");
    memo_of(r, reference)->target = target;
    dv_value *value = open_value(r, target);
    return value && value->kind < DV_VALUE_OBJECT ? moved(r, value, reference->origin)
                                                  : borrow(r, value);
}

/* `over` is an object. Both have been opened. */
static dv_value *merge_objects(resolver *r, dv_value *over, dv_value *under)
{
    if (!under || over->sealed)
        return over;
    size_t inherited = under->kind == DV_VALUE_OBJECT ? under->items->len : 0;
    if (!spend(r, over, MEMBER_WORK * (over->items->len + inherited / 4 + 1)))
        return NULL;
    dv_value *merged = dv_value_new(r->pool, DV_VALUE_OBJECT, over->origin);
    merged->sealed = under->kind != DV_VALUE_OBJECT || under->sealed;
    for (size_t i = 0; i < inherited; i++)
        dv_object_set(merged, dv_object_key(under, i),
                      dv_object_get(under, dv_object_key(under, i)));
    for (size_t i = 0; i < over->items->len; i++) {
        const char *key = dv_object_key(over, i);
        dv_object_set(merged, key,
                      dv_value_stack(r->pool, dv_object_get(over, key), dv_object_get(under, key)));
    }
    return merged;
}

static dv_value *open_merge(resolver *r, dv_value *merge)
{
    dv_value *over = open_value(r, merge->over);
    if (over && (over->kind != DV_VALUE_OBJECT || over->sealed))
        return over;
    dv_value *under = open_value(r, merge->under);
    return over ? merge_objects(r, over, under) : under;
}

static dv_value *join_texts(resolver *r, const dv_value *whole, dv_value *pieces)
{
    if (pieces->items->len == 1)
        return moved(r, dv_value_item(pieces, 0), whole->origin);
    g_autoptr(GString) text = g_string_new(NULL);
    bool stand_in = false;
    for (size_t i = 0; i < pieces->items->len; i++) {
        const dv_value *piece = dv_value_item(pieces, i);
        if (text->len + piece->text.size > DV_MAX_CONFIG_BYTES ||
            !spend(r, whole, piece->text.size))
            return refuse_size(r, whole);
        g_string_append_len(text, piece->text.data, (gssize)piece->text.size);
        stand_in |= piece->stand_in;
    }
    dv_value *joined =
        dv_value_scalar(r->pool, DV_VALUE_TEXT, (dv_slice){text->str, text->len}, whole->origin);
    joined->stand_in = stand_in;
    joined->items = pieces->items;
    return joined;
}

static dv_value *join_containers(resolver *r, const dv_value *whole, dv_value *pieces, bool lists)
{
    dv_value *joined = lists ? dv_value_new(r->pool, DV_VALUE_LIST, whole->origin) : NULL;
    for (size_t i = 0; i < pieces->items->len && !r->failed; i++) {
        dv_value *piece = dv_value_item(pieces, i);
        if (piece->blank || piece->stand_in)
            continue;
        piece = lists ? dv_value_as_list(r->pool, piece) : piece;
        if (!piece || dv_value_is_scalar(piece))
            return refuse(r, whole,
                          whole->appends
                              ? "+= needs the earlier value to be a list"
                              : "text, lists and objects cannot be joined to each other; "
                                "if this is all text, put it in double quotes");
        if (!lists)
            joined = merge_objects(r, piece, joined);
        else if (spend(r, whole, 2 * sizeof(void *) * piece->items->len))
            g_ptr_array_extend(joined->items, piece->items, NULL, NULL);
    }
    return joined;
}

static dv_value *open_concatenation(resolver *r, dv_value *whole)
{
    dv_value *pieces = dv_value_new(r->pool, DV_VALUE_LIST, whole->origin);
    bool lists = false;
    bool objects = false;
    for (size_t i = 0; i < whole->items->len; i++) {
        dv_value *written = dv_value_item(whole, i);
        /* In `a += ${a}` the item looks back too. */
        for (size_t k = 0; written->kind == DV_VALUE_LIST && k < written->items->len; k++)
            open_value(r, dv_value_item(written, k));
        dv_value *piece = open_value(r, written);
        if (!piece)
            continue;
        g_ptr_array_add(pieces->items, piece);
        lists |= piece->kind == DV_VALUE_LIST;
        objects |= piece->kind == DV_VALUE_OBJECT;
    }
    if (r->failed || pieces->items->len == 0)
        return NULL;
    return lists || objects ? join_containers(r, whole, pieces, lists)
                            : join_texts(r, whole, pieces);
}

static dv_value *open_value(resolver *r, dv_value *value)
{
    if (!value || value->kind <= DV_VALUE_OBJECT)
        return value;
    memo *m = memo_of(r, value);
    if (m->opening == UNDER_WAY)
        return refuse_cycle(r, value);
    if (m->opening == DONE || !enter(r, value))
        return m->opened;
    m->opening = UNDER_WAY;
    if (value->kind == DV_VALUE_REFERENCE)
        m->opened = open_reference(r, value);
    else if (value->kind == DV_VALUE_CONCATENATION)
        m->opened = open_concatenation(r, value);
    else if (value->kind == DV_VALUE_MERGE)
        m->opened = open_merge(r, value);
    else
        m->opened = borrow(r, open_value(r, value->over));
    m->opening = DONE;
    r->chain--;
    return m->opened;
}

static memo finish(resolver *r, dv_value *value);

static void finish_members(resolver *r, const dv_value *container, memo *m)
{
    dv_value *finished = dv_value_new(r->pool, container->kind, container->origin);
    finished->sealed = container->sealed;
    m->finished = finished;
    for (size_t i = 0; i < container->items->len && spend(r, container, sizeof(void *)); i++) {
        const char *key = container->kind == DV_VALUE_OBJECT ? dv_object_key(container, i) : NULL;
        dv_value *written = key ? dv_object_get(container, key) : dv_value_item(container, i);
        memo member = finish(r, written);
        if (!member.finished)
            continue;
        if (key)
            dv_object_set(finished, key, member.finished);
        else
            g_ptr_array_add(finished->items, member.finished);
        m->weight += member.weight + (key ? strlen(key) : 0) + 1;
        m->height = MAX(m->height, member.height + 1);
        if (m->weight > DV_MAX_CONFIG_BYTES)
            refuse_size(r, written);
        if (m->height > DV_MAX_NESTING)
            refuse(r, written, "nesting is limited to " G_STRINGIFY(DV_MAX_NESTING) " levels");
    }
}

/* A borrowed object is finished once, where it belongs. */
static void finish_borrowed(resolver *r, dv_value *value, memo *m)
{
    const dv_value *outer = r->reference;
    if (value->kind == DV_VALUE_REFERENCE)
        r->reference = value;
    memo target = finish(r, value->kind == DV_VALUE_ALIAS ? value->over : m->target);
    r->reference = outer;
    m->finished = target.finished;
    m->weight = target.weight;
    m->height = target.height;
}

static memo finish(resolver *r, dv_value *value)
{
    dv_value *opened = open_value(r, value);
    if (!opened || r->failed)
        return (memo){0};
    if (dv_value_is_scalar(opened))
        return (memo){.finished = opened, .weight = opened->text.size};
    memo *m = memo_of(r, value);
    if (m->finishing == UNDER_WAY) {
        if (!r->reference || !r->reference->optional)
            refuse_cycle(r, r->reference ? r->reference : value);
        return (memo){0};
    }
    if (m->finishing == DONE || !enter(r, value))
        return *m;
    m->finishing = UNDER_WAY;
    if (value->kind == DV_VALUE_ALIAS || value->kind == DV_VALUE_REFERENCE)
        finish_borrowed(r, value, m);
    else
        finish_members(r, opened, m);
    if (m->finished && value->kind == DV_VALUE_REFERENCE)
        m->finished = moved(r, m->finished, value->origin);
    m->finishing = DONE;
    r->chain--;
    return *m;
}

static resolver begin(dv_pool *pool, dv_value *root, dv_outside *outside, dv_error *err)
{
    return (resolver){pool, root, outside, g_hash_table_new(NULL, NULL), .err = err};
}

static bool end(resolver *r)
{
    g_hash_table_unref(r->memos);
    dv_arena_clear(&r->scratch);
    return !r->failed;
}

dv_value *dv_resolve(dv_pool *pool, dv_value *root, dv_outside *outside, dv_error *err)
{
    resolver r = begin(pool, root, outside, err);
    dv_value *resolved = finish(&r, root).finished;
    return end(&r) ? resolved : NULL;
}

bool dv_resolve_outline(dv_pool *pool, dv_value *root, const char *const *keys, dv_outside *outside,
                        dv_value **found, dv_error *err)
{
    resolver r = begin(pool, root, outside, err);
    bool cyclic = false;
    *found = open_value(&r, look_up(&r, root, keys, &cyclic));
    const dv_value *list = *found ? dv_value_as_list(pool, *found) : NULL;
    if (list)
        *found = dv_value_new(pool, DV_VALUE_LIST, list->origin);
    for (size_t i = 0; list && i < list->items->len; i++) {
        dv_value *item = open_value(&r, dv_value_item(list, i));
        if (item)
            g_ptr_array_add((*found)->items, item);
    }
    return end(&r);
}

dv_value *dv_find_variable(dv_pool *pool, const dv_value *reference)
{
    g_autofree char *name = g_strjoinv(".", (char **)reference->path);
    const char *text = g_getenv(name);
    if (!text)
        return NULL;
    dv_value *value = dv_value_scalar(pool, DV_VALUE_TEXT, dv_slice_of(text), reference->origin);
    value->variable = dv_arena_copy(&pool->arena, dv_slice_of(name));
    return value;
}
