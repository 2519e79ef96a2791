#include "store/mysql/types.h"

#include "codec/calendar.h"

#define FIRST_DAY (-719528) /* 0000-01-01 */
#define LAST_DAY 2932896    /* 9999-12-31 */
#define BINARY_CHARSET 63
#define MAX_DIGITS 65
#define MAX_SCALE 30
#define MAX_TIME_SCALE 6
#define LONGEST_ODD_VALUE 32
#define KEY_CHARACTERS 760 /* Of four bytes each, in InnoDB's longest index entry. */

static const struct {
    const char *name;
    dv_kind kind;
    dv_mysql_quirk quirk;
    unsigned bits;
} known[] = {
    {"tinyint", DV_KIND_INTEGER, DV_MYSQL_PLAIN, 8},
    {"smallint", DV_KIND_INTEGER, DV_MYSQL_PLAIN, 16},
    {"mediumint", DV_KIND_INTEGER, DV_MYSQL_PLAIN, 24},
    {"int", DV_KIND_INTEGER, DV_MYSQL_PLAIN, 32},
    {"bigint", DV_KIND_INTEGER, DV_MYSQL_PLAIN, 64},
    {"bit", DV_KIND_INTEGER, DV_MYSQL_BITS, 0},
    {"year", DV_KIND_INTEGER, DV_MYSQL_YEAR, 16},
    {"float", DV_KIND_FLOAT, DV_MYSQL_PLAIN, 0},
    {"double", DV_KIND_DOUBLE, DV_MYSQL_PLAIN, 0},
    {"decimal", DV_KIND_DECIMAL, DV_MYSQL_PLAIN, 0},
    {"date", DV_KIND_DATE, DV_MYSQL_PLAIN, 0},
    {"time", DV_KIND_TIME, DV_MYSQL_PLAIN, 0},
    {"datetime", DV_KIND_TIMESTAMP, DV_MYSQL_PLAIN, 0},
    {"timestamp", DV_KIND_TIMESTAMP, DV_MYSQL_INSTANT, 0},
    {"enum", DV_KIND_OPAQUE, DV_MYSQL_MEMBERS, 0},
    {"set", DV_KIND_OPAQUE, DV_MYSQL_MEMBERS, 0},
    {"json", DV_KIND_JSON, DV_MYSQL_FOREIGN_TEXT, 0},
    {"uuid", DV_KIND_UUID, DV_MYSQL_FOREIGN_TEXT, 0},
    {"inet4", DV_KIND_OPAQUE, DV_MYSQL_FOREIGN_TEXT, 0},
    {"inet6", DV_KIND_OPAQUE, DV_MYSQL_FOREIGN_TEXT, 0},
    {"binary", DV_KIND_BLOB, DV_MYSQL_PADDED, 0},
};

static void bound_integer(dv_type *type, unsigned bits, bool is_unsigned)
{
    if (bits == 64 && is_unsigned) {
        type->kind = DV_KIND_VARINT;
        return;
    }
    type->max = (int64_t)(UINT64_MAX >> (64 - bits + !is_unsigned));
    type->min = is_unsigned ? 0 : -type->max - 1;
}

static bool matches(const char *pattern, dv_slice text)
{
    g_autofree char *copy = g_strndup(text.data, MIN(text.size, LONGEST_ODD_VALUE));
    return strlen(copy) == text.size && g_regex_match_simple(pattern, copy, G_REGEX_ANCHORED, 0);
}

static bool is_small_number(G_GNUC_UNUSED const dv_type *type, dv_slice text)
{
    return matches("(-1|-?[2-9]|-?[1-9]\\d\\d?)\\z", text);
}

/* A time beyond the day, or a date with a zero for its month or day. */
static bool is_odd_time(const dv_type *type, dv_slice text)
{
    g_autofree char *pattern = g_strdup_printf(
        "%s(\\.\\d{0,%d}0*)?\\z",
        type->kind == DV_KIND_TIME   ? "(-\\d\\d\\d?|2[4-9]|[3-9]\\d|[1-8]\\d\\d):[0-5]\\d:[0-5]\\d"
        : type->kind == DV_KIND_DATE ? "\\d{4}-(00-\\d\\d|\\d\\d-00)\\z"
                                     : "\\d{4}-(00-\\d\\d|\\d\\d-00) \\d\\d:\\d\\d:\\d\\d",
        type->scale);
    return matches(pattern, text);
}

/* Takes the numbers in brackets, of which `second` is -1 if there is none. */
static void refine(dv_type *type, unsigned bits, unsigned first, int second)
{
    bool is_bits = type->code == DV_MYSQL_BITS;
    switch (type->kind) {
    case DV_KIND_INTEGER:
        if (first == 1 && (is_bits || bits == 8))
            type->kind = DV_KIND_BOOLEAN;
        else
            bound_integer(type, is_bits ? CLAMP(first, 1, 64) : bits,
                          is_bits || strstr(type->name, "unsigned"));
        break;
    case DV_KIND_FLOAT:
    case DV_KIND_DOUBLE:
        type->flags = DV_TYPE_NO_NAN | DV_TYPE_NO_INFINITY;
        type->code = second < 0 ? DV_MYSQL_PLAIN : DV_MYSQL_ROUNDED;
        type->scale = MAX(second, 0);
        break;
    case DV_KIND_DATE:
        type->min = FIRST_DAY;
        type->max = LAST_DAY;
        break;
    case DV_KIND_TIMESTAMP:
        type->flags = type->code == DV_MYSQL_INSTANT ? 0 : DV_TYPE_LOCAL;
        type->min = type->flags ? FIRST_DAY * DV_DAY_SECONDS : 1;
        type->max = type->flags ? (LAST_DAY + 1) * DV_DAY_SECONDS - 1 : UINT32_MAX;
        G_GNUC_FALLTHROUGH;
    case DV_KIND_TIME:
        type->scale = (int32_t)first;
        break;
    case DV_KIND_DECIMAL:
    case DV_KIND_TEXT:
    case DV_KIND_BLOB:
        type->length = g_str_has_prefix(type->name, "vector") ? 0 : first;
        type->scale = MAX(second, 0);
        break;
    default:
        break;
    }
}

const dv_type *dv_mysql_type(const char *declared, const char *collation, dv_arena *arena)
{
    dv_type *type = dv_arena_new(arena, dv_type, 1);
    /* What has no collation and is not listed, such as a geometry, travels as its bytes. */
    *type = (dv_type){.kind = collation ? DV_KIND_TEXT : DV_KIND_BLOB,
                      .name = dv_arena_copy(arena, dv_slice_of(declared))};
    if (collation && g_str_has_prefix(collation, "ascii_"))
        type->flags = DV_TYPE_ASCII;
    else if (collation && !g_str_has_prefix(collation, "utf8mb4_"))
        type->code = DV_MYSQL_FOREIGN_TEXT;
    dv_slice word = {declared, strcspn(declared, " (")};
    unsigned bits = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (!dv_slice_is(word, known[i].name))
            continue;
        *type = (dv_type){.kind = known[i].kind, .name = type->name, .code = known[i].quirk};
        bits = known[i].bits;
    }
    char *end = "";
    uint64_t first =
        declared[word.size] == '(' ? g_ascii_strtoull(declared + word.size + 1, &end, 10) : 0;
    refine(type, bits, (unsigned)first, *end == ',' ? (int)g_ascii_strtoll(end + 1, NULL, 10) : -1);
    if (type->kind == DV_KIND_BOOLEAN && type->code != DV_MYSQL_BITS)
        type->also_holds = is_small_number;
    else if (type->kind >= DV_KIND_DATE && type->kind <= DV_KIND_TIMESTAMP)
        type->also_holds = is_odd_time;
    return type;
}

static bool has_attribute(const MYSQL_FIELD *field, enum mariadb_field_attr_t which,
                          const char *wanted)
{
    MARIADB_CONST_STRING value = {0};
    return mariadb_field_attr(&value, field, which) == 0 &&
           dv_slice_is((dv_slice){value.str, value.length}, wanted);
}

static const char *declaration_of_result(const MYSQL_FIELD *field, dv_arena *arena)
{
    unsigned scale = MIN(field->decimals, MAX_TIME_SCALE);
    switch (field->type) {
    case MYSQL_TYPE_TINY:
        return field->length == 1 && field->org_name_length > 0 ? "tinyint(1)" : "smallint";
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_YEAR:
        return "int";
    case MYSQL_TYPE_LONG:
        return "bigint";
    case MYSQL_TYPE_LONGLONG:
        return field->flags & UNSIGNED_FLAG ? "bigint unsigned" : "bigint";
    case MYSQL_TYPE_BIT:
        return dv_arena_printf(arena, "bit(%lu)", field->length);
    case MYSQL_TYPE_FLOAT:
        return "float";
    case MYSQL_TYPE_DOUBLE:
        return "double";
    case MYSQL_TYPE_NEWDECIMAL:
        return dv_arena_printf(arena, "decimal(%d,%u)", MAX_DIGITS, field->decimals);
    case MYSQL_TYPE_DATE:
        return "date";
    case MYSQL_TYPE_TIME:
        return dv_arena_printf(arena, "time(%u)", scale);
    case MYSQL_TYPE_DATETIME:
        return dv_arena_printf(arena, "datetime(%u)", scale);
    case MYSQL_TYPE_TIMESTAMP:
        return dv_arena_printf(arena, "timestamp(%u)", scale);
    case MYSQL_TYPE_JSON:
        return "json";
    default:
        return has_attribute(field, MARIADB_FIELD_ATTR_FORMAT_NAME, "json")      ? "json"
               : has_attribute(field, MARIADB_FIELD_ATTR_DATA_TYPE_NAME, "uuid") ? "uuid"
               : field->charsetnr == BINARY_CHARSET                              ? "longblob"
                                                                                 : "longtext";
    }
}

const dv_type *dv_mysql_result_type(const MYSQL_FIELD *field, dv_arena *arena)
{
    return dv_mysql_type(declaration_of_result(field, arena),
                         field->charsetnr == BINARY_CHARSET ? NULL : "utf8mb4_bin", arena);
}

static const char *declare_string(const dv_type *type, size_t key_width, dv_arena *arena)
{
    bool is_blob = type->kind == DV_KIND_BLOB;
    if (key_width == 0)
        return is_blob ? "longblob" : "longtext";
    size_t room = KEY_CHARACTERS / key_width;
    return dv_arena_printf(arena, "%s(%zu)", is_blob ? "varbinary" : "varchar",
                           type->kind == DV_KIND_TEXT && type->length ? MIN(type->length, room)
                                                                      : room);
}

static const char *declare_decimal(const dv_type *type, size_t key_width, dv_arena *arena)
{
    if (type->length == 0)
        return dv_arena_printf(arena, "decimal(%d,%d)", MAX_DIGITS, MAX_SCALE);
    if (type->length > MAX_DIGITS || type->scale < 0 ||
        type->scale > (int32_t)MIN(type->length, MAX_SCALE))
        return declare_string(type, key_width, arena);
    return dv_arena_printf(arena, "decimal(%u,%d)", type->length, type->scale);
}

const char *dv_mysql_declaration(const dv_type *type, size_t key_width, dv_arena *arena)
{
    switch (type->kind) {
    case DV_KIND_BOOLEAN:
        return "tinyint(1)";
    case DV_KIND_INTEGER:
        return type->max > 0 && type->max <= INT32_MAX && type->min >= INT32_MIN ? "int" : "bigint";
    case DV_KIND_VARINT:
        return "decimal(65,0)";
    case DV_KIND_FLOAT:
        return "float";
    case DV_KIND_DOUBLE:
        return "double";
    case DV_KIND_NUMERIC:
    case DV_KIND_DECIMAL:
        return declare_decimal(type, key_width, arena);
    case DV_KIND_UUID:
        return "char(36)";
    case DV_KIND_DATE:
        return "date";
    case DV_KIND_TIME:
        return "time(6)";
    case DV_KIND_TIMESTAMP:
        return "datetime(6)";
    case DV_KIND_JSON:
    case DV_KIND_DOCUMENT:
    case DV_KIND_LIST ... DV_KIND_STRUCT:
        return key_width == 0 ? "json" : declare_string(type, key_width, arena);
    default:
        return declare_string(type, key_width, arena);
    }
}

bool dv_mysql_compares_exactly(const dv_type *type, const char *collation)
{
    switch (type->kind) {
    case DV_KIND_BOOLEAN:
    case DV_KIND_INTEGER:
    case DV_KIND_VARINT:
    case DV_KIND_DATE:
    case DV_KIND_TIMESTAMP:
    case DV_KIND_UUID:
    case DV_KIND_BLOB:
        return true;
    case DV_KIND_TEXT:
        /* CHAR drops trailing spaces under any collation. */
        return g_str_has_prefix(type->name, "varchar") && collation &&
               (g_str_has_suffix(collation, "_nopad_bin") ||
                g_str_has_suffix(collation, "_0900_bin"));
    default:
        return false;
    }
}
