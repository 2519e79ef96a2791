/* JSON, CQL literals, BSON and other stores' cells to collections, tuples and structs. */
#include "codec/items.h"
#include "codec/json/bson.h"
#include "codec/json/document.h"
#include "codec/json/nested.h"
#include "codec/json/sql_array.h"
#include "codec/json/writer.h"

/* What DSBulk accepts in a field of text. */
#define LENIENT_JSON                                                                           \
    (DV_JSON_SINGLE_QUOTES | DV_JSON_BARE_KEYS | DV_JSON_NON_FINITE | DV_JSON_MISSING_VALUES | \
     DV_JSON_RAW_CONTROLS)
#define CQL_LITERAL                                                                 \
    (DV_JSON_CQL | DV_JSON_SINGLE_QUOTES | DV_JSON_BARE_KEYS | DV_JSON_NON_FINITE | \
     DV_JSON_RAW_CONTROLS | DV_JSON_LEADING_ZEROS | DV_JSON_TRAILING_POINT)

typedef struct nested {
    dv_converter base;
    const dv_converter **parts; /* One of a nested type is a `nested`. */
    dv_slice *names;
    bool allow_extra, allow_missing;
} nested;

/* A value whose parts are being converted. */
typedef struct builder {
    const nested *target;
    dv_cell value;
    size_t taken;
    dv_arena *arena;
    dv_error *err;
} builder;

#define NO_PART SIZE_MAX

static bool has_members(const dv_type *type)
{
    return type->kind == DV_KIND_TUPLE || type->kind == DV_KIND_STRUCT;
}

static bool wrong_shape(const dv_type *type, dv_error *err)
{
    const char *example = type->kind == DV_KIND_MAP || type->kind == DV_KIND_STRUCT
                              ? "an object, such as {\"key\": 1}"
                              : "an array, such as [1, 2]";
    return dv_reject(err, "expected %s, for %s", example, type->name);
}

static builder begin(const nested *target, dv_arena *arena, dv_error *err)
{
    const dv_type *type = target->base.type;
    builder made = {.target = target, .arena = arena, .err = err};
    made.value.tag = type->kind == DV_KIND_MAP ? DV_PAIRS : DV_ITEMS;
    if (has_members(type)) {
        made.value.size = (uint32_t)type->part_count;
        made.value.items = dv_arena_new(arena, dv_cell, type->part_count);
    } else if (type->kind == DV_KIND_VECTOR && type->length > 0) {
        made.value.size = type->length;
        made.value.items = dv_arena_alloc(arena, type->length * sizeof(dv_cell));
    }
    return made;
}

/* Chooses the part and the cell for the next item, or for the member that `name` gives. The part
 * is NO_PART for an item that has no place. */
static inline size_t next_part(builder *made, const dv_slice *name, dv_cell **cell)
{
    const dv_type *type = made->target->base.type;
    size_t index = made->taken++;
    if (!has_members(type) && (type->kind != DV_KIND_VECTOR || type->length == 0)) {
        *cell = dv_items_add(&made->value, made->arena);
        return type->kind == DV_KIND_MAP ? index % 2 : 0;
    }
    const dv_slice *names = made->target->names;
    if (name && (index >= type->part_count || !dv_slice_equal(names[index], *name))) {
        for (index = 0; index < type->part_count && !dv_slice_equal(names[index], *name);)
            index++;
    }
    if (index >= made->value.size)
        return NO_PART;
    *cell = &made->value.items[index];
    return has_members(type) ? index : 0;
}

static bool wrong_length(const builder *made)
{
    const dv_type *type = made->target->base.type;
    return dv_reject(made->err, "expected exactly %u items, for %s", type->length, type->name);
}

static bool drop_extra(const builder *made)
{
    const dv_type *type = made->target->base.type;
    if (!has_members(type))
        return wrong_length(made);
    return made->target->allow_extra ||
           dv_reject(made->err,
                     "has a member that %s lacks; set schema.allowExtraFields = true to drop it",
                     type->name);
}

static bool check_null(const builder *made, size_t part)
{
    const dv_type *type = made->target->base.type;
    bool is_key = type->kind == DV_KIND_MAP && part == 0;
    return has_members(type) || (!is_key && (type->flags & DV_TYPE_NULL_ITEMS)) ||
           dv_reject(made->err, "has a null or empty item, which %s cannot hold", type->name);
}

static bool name_part(const builder *made, size_t part)
{
    const dv_type *type = made->target->base.type;
    if (type->kind == DV_KIND_STRUCT)
        return dv_fail_within(made->err, "member %s", type->part_names[part]);
    return dv_fail_within(made->err, type->kind == DV_KIND_MAP && part == 0 ? "a key" : "an item");
}

/* A further dimension, which a text or JSON item would otherwise take in. */
static bool is_dimension(const dv_type *item, const dv_cell *cell)
{
    bson_iter_t boxed;
    if (cell->tag == DV_BSON)
        return item->kind == DV_KIND_TEXT && dv_bson_unbox(cell, &boxed) &&
               BSON_ITER_HOLDS_ARRAY(&boxed);
    return cell->tag == DV_ITEMS
               ? !dv_type_is_nested(item)
               : cell->tag == DV_JSON && item->kind == DV_KIND_TEXT && cell->bytes[0] == '[';
}

static bool reject_dimensions(dv_error *err)
{
    return dv_reject(err, "has more dimensions than its column declares; declare them, as in "
                          "text[][]");
}

bool dv_check_dimensions(const dv_type *type, const dv_cell *cell, dv_error *err)
{
    for (; type->flags & DV_TYPE_SQL_ARRAY; type = type->parts[0], cell = cell->items) {
        if (cell->tag != DV_ITEMS || cell->size == 0)
            break;
        if (cell->items->tag == DV_ITEMS && !dv_type_is_nested(type->parts[0]))
            return reject_dimensions(err);
        if (cell->items->tag != DV_ITEMS && dv_type_is_nested(type->parts[0]))
            return dv_reject(err, "has fewer dimensions than its column declares");
    }
    return true;
}

static inline bool convert_part(const builder *made, size_t part, dv_cell *cell)
{
    const dv_converter *converter = made->target->parts[part];
    const dv_type *type = made->target->base.type;
    if (G_UNLIKELY(type->flags & DV_TYPE_SQL_ARRAY) && is_dimension(converter->type, cell))
        return reject_dimensions(made->err);
    if (G_UNLIKELY(cell->tag == DV_JSON) && converter->type->kind != DV_KIND_TEXT &&
        converter->type->kind != DV_KIND_JSON)
        dv_extended_unwrap(cell, made->arena);
    bool as_it_is = dv_cell_is_absent(cell) || (cell->tag == DV_TEXT && converter->keeps_text);
    if (!as_it_is && !converter->convert(converter, cell, made->arena, made->err))
        return name_part(made, part);
    if (G_LIKELY(!dv_cell_is_absent(cell)))
        return true;
    cell->tag = DV_NULL;
    return check_null(made, part);
}

static bool finish(const builder *made, dv_cell *result)
{
    const dv_type *type = made->target->base.type;
    if (type->kind == DV_KIND_VECTOR && made->taken != made->value.size)
        return wrong_length(made);
    size_t members = has_members(type) ? made->value.size : 0;
    for (size_t i = 0; i < members; i++) {
        if (made->value.items[i].tag != DV_UNSET)
            continue;
        if (!made->target->allow_missing)
            return dv_reject(
                made->err, "lacks %s of %s; set schema.allowMissingFields = true to leave it null",
                type->part_names ? type->part_names[i] : "an item", type->name);
        made->value.items[i].tag = DV_NULL;
    }
    *result = made->value;
    return true;
}

static bool convert_cells(const nested *target, dv_cell *cell, dv_arena *arena, dv_error *err)
{
    dv_kind kind = target->base.type->kind;
    bool named = kind == DV_KIND_STRUCT && cell->tag == DV_PAIRS;
    if (!named && cell->tag != (kind == DV_KIND_MAP ? DV_PAIRS : DV_ITEMS))
        return wrong_shape(target->base.type, err);
    builder made = begin(target, arena, err);
    for (uint32_t i = 0; i < cell->size; i++) {
        if (named && cell->items[i].tag != DV_TEXT)
            return wrong_shape(target->base.type, err);
        dv_slice name = named ? dv_cell_slice(&cell->items[i++]) : (dv_slice){0};
        dv_cell *item = NULL;
        size_t part = next_part(&made, named ? &name : NULL, &item);
        if (part != NO_PART)
            *item = cell->items[i];
        if (!(part == NO_PART ? drop_extra(&made) : convert_part(&made, part, item)))
            return false;
    }
    return finish(&made, cell);
}

/* The functions that read text fail with the lexer's problem set where the syntax is at fault,
 * and otherwise with the error set. */
static bool read_group(const nested *target, dv_json_lexer *lexer, dv_cell *result, dv_error *err);

static bool is_opening(int next)
{
    return next == '[' || next == '{' || next == '(';
}

static inline bool read_part(builder *made, dv_json_lexer *lexer, const dv_slice *name)
{
    dv_cell extra, *cell = &extra;
    size_t part = next_part(made, name, &cell);
    if (G_UNLIKELY(part == NO_PART))
        return dv_json_value(lexer, cell) && drop_extra(made);
    const dv_converter *converter = made->target->parts[part];
    int next = dv_json_peek(lexer);
    if (dv_type_is_nested(converter->type) && is_opening(next))
        return read_group((const nested *)converter, lexer, cell, made->err) ||
               (!lexer->problem && name_part(made, part));
    if (G_UNLIKELY(converter->type->kind == DV_KIND_JSON) && !(lexer->features & DV_JSON_CQL))
        return dv_json_strict_value(lexer, cell) && convert_part(made, part, cell);
    if (!dv_json_value(lexer, cell))
        return false;
    if (G_UNLIKELY(lexer->features)) {
        bool bare = cell->tag == DV_TEXT && next != '"' && next != '\'';
        if (bare && (lexer->features & DV_JSON_CQL) && converter->type->kind == DV_KIND_TEXT)
            return dv_json_fail(lexer, "text needs quotes");
        if (cell->tag == DV_JSON) {
            dv_json_lexer again = dv_json_lex(dv_cell_slice(cell), lexer->features, made->arena);
            if (!dv_json_strict_value(&again, cell))
                return dv_json_fail(lexer, again.problem);
        }
    }
    return convert_part(made, part, cell);
}

static bool read_map_key(builder *made, dv_json_lexer *lexer)
{
    if (lexer->features & DV_JSON_CQL)
        return read_part(made, lexer, NULL) && dv_json_colon(lexer);
    dv_slice key;
    if (!dv_json_key(lexer, &key))
        return false;
    dv_cell *cell = dv_items_add(&made->value, made->arena);
    made->taken++;
    *cell = dv_bytes_cell(DV_TEXT, key.data, key.size);
    return convert_part(made, 0, cell);
}

static bool read_parts(const nested *target, dv_json_lexer *lexer, dv_json_group group,
                       dv_cell *result, dv_error *err)
{
    dv_kind kind = target->base.type->kind;
    bool named = kind == DV_KIND_STRUCT && group.close == '}';
    builder made = begin(target, lexer->arena, err);
    while (dv_json_next(lexer, &group)) {
        dv_slice name;
        if ((kind == DV_KIND_MAP && !read_map_key(&made, lexer)) ||
            (named && !dv_json_key(lexer, &name)) || !read_part(&made, lexer, named ? &name : NULL))
            return false;
    }
    return !lexer->problem && finish(&made, result);
}

static bool opens(dv_kind kind, int bracket, unsigned features)
{
    if (bracket == '[')
        return kind != DV_KIND_MAP;
    if (bracket == '{' && (kind == DV_KIND_MAP || kind == DV_KIND_STRUCT))
        return true;
    if (!(features & DV_JSON_CQL))
        return false;
    if (bracket == '(')
        return kind == DV_KIND_TUPLE || kind == DV_KIND_STRUCT;
    return bracket == '{' && (kind == DV_KIND_SET || kind == DV_KIND_LIST);
}

static bool read_group(const nested *target, dv_json_lexer *lexer, dv_cell *result, dv_error *err)
{
    if (!opens(target->base.type->kind, dv_json_peek(lexer), lexer->features))
        return dv_json_fail(lexer, "a value does not open with the bracket that its type takes");
    dv_json_group group;
    return dv_json_open(lexer, &group) && read_parts(target, lexer, group, result, err);
}

/* As in DSBulk, a list, set or map may lack its outer brackets. */
static bool read_whole(const nested *target, dv_json_lexer *lexer, dv_cell *result, dv_error *err)
{
    const dv_type *type = target->base.type;
    int first = dv_json_peek(lexer);
    bool listed = type->kind == DV_KIND_LIST || type->kind == DV_KIND_SET;
    bool bare = type->kind == DV_KIND_MAP ? !is_opening(first) : listed && !is_opening(first);
    bare |= listed && first == '{' && !(lexer->features & DV_JSON_CQL) &&
            dv_type_is_nested(type->parts[0]);
    if (bare && lexer->features)
        return read_parts(target, lexer, (dv_json_group){.close = DV_JSON_END}, result, err);
    return read_group(target, lexer, result, err) && dv_json_finish(lexer);
}

static bool convert_text(const nested *target, dv_cell *cell, dv_arena *arena, dv_error *err)
{
    const dv_type *type = target->base.type;
    dv_slice text = dv_slice_trim(dv_cell_slice(cell));
    if (text.size == 0 || (type->kind == DV_KIND_VECTOR && text.size == 4 &&
                           g_ascii_strncasecmp(text.data, "null", 4) == 0)) {
        *cell = (dv_cell){.tag = DV_NULL};
        return true;
    }
    bool is_json = cell->tag == DV_JSON;
    if (!is_json && type->flags & DV_TYPE_SQL_ARRAY && text.data[0] == '{')
        return dv_read_sql_array(text, cell, arena)
                   ? convert_cells(target, cell, arena, err)
                   : dv_reject(err, "expected %s as JSON, or as in {a,\"b c\",NULL}", type->name);
    dv_json_lexer json = dv_json_lex(text, is_json ? 0 : LENIENT_JSON, arena);
    if (read_whole(target, &json, cell, err))
        return true;
    if (is_json)
        return json.problem ? wrong_shape(type, err) : false;
    /* Text that reads as JSON is JSON, where a backslash means otherwise than in CQL. */
    dv_json_lexer cql = dv_json_lex(text, CQL_LITERAL, arena);
    dv_error cql_err;
    if (read_whole(target, &cql, cell, json.problem ? err : &cql_err))
        return true;
    if (!json.problem || !cql.problem)
        return false;
    const char *problem = cql.at > json.at ? cql.problem : json.problem;
    return dv_reject(err, "expected %s as JSON or a CQL literal: %.*s", type->name,
                     (int)strcspn(problem, ";"), problem);
}

static bool convert_nested(const dv_converter *converter, dv_cell *cell, dv_arena *arena,
                           dv_error *err)
{
    const nested *target = (const nested *)converter;
    if (cell->tag == DV_TEXT || cell->tag == DV_JSON)
        return convert_text(target, cell, arena, err);
    dv_cell_unpack(cell, arena);
    return convert_cells(target, cell, arena, err);
}

static bool is_asked_for(const dv_settings *settings, const char *path)
{
    return dv_setting_given(settings, path) && dv_setting_bool(settings, path);
}

const dv_converter *dv_nested_converter(dv_codec *codec, const char *column, const dv_type *type)
{
    if (!dv_type_is_nested(type))
        return dv_document_converter(codec, column, type);
    dv_arena *arena = dv_codec_arena(codec);
    nested *target = dv_arena_new(arena, nested, 1);
    target->base = (dv_converter){.convert = convert_nested, .type = type};
    target->parts = dv_arena_new(arena, const dv_converter *, type->part_count);
    target->names = dv_arena_new(arena, dv_slice, type->part_count);
    for (size_t i = 0; i < type->part_count; i++) {
        const dv_type *part = type->parts[i];
        target->parts[i] = dv_type_is_nested(part) ? dv_nested_converter(codec, column, part)
                                                   : dv_codec_item_converter(codec, column, part);
        if (type->kind == DV_KIND_STRUCT)
            target->names[i] = dv_slice_of(type->part_names[i]);
    }
    if (has_members(type)) {
        target->allow_extra = is_asked_for(dv_codec_settings(codec), "schema.allowExtraFields");
        target->allow_missing = is_asked_for(dv_codec_settings(codec), "schema.allowMissingFields");
    }
    return &target->base;
}
