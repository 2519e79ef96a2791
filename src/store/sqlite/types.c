#include "store/sqlite/types.h"

/* The most digits that a double always keeps. */
#define DOUBLE_DIGITS 15
/* Numbers that are kept as text, with every digit. */
#define EXACT_DECIMAL "DECIMAL TEXT"

/* Names that say more than their affinity does. */
static const struct {
    const char *name;
    dv_kind kind;
} named_kinds[] = {
    {"BOOL", DV_KIND_BOOLEAN},
    {"BOOLEAN", DV_KIND_BOOLEAN},
    {"NUMERIC", DV_KIND_NUMERIC},
    {"DECIMAL", DV_KIND_NUMERIC},
    {"NUMBER", DV_KIND_NUMERIC},
    {"NUM", DV_KIND_NUMERIC},
    {"DEC", DV_KIND_NUMERIC},
    {"MONEY", DV_KIND_NUMERIC},
    {"UUID", DV_KIND_UUID},
    {"GUID", DV_KIND_UUID},
    {"DATE", DV_KIND_DATE},
    {"TIME", DV_KIND_TIME},
    {"DATETIME", DV_KIND_TIMESTAMP},
    {"TIMESTAMP", DV_KIND_TIMESTAMP},
    {"TIMESTAMPTZ", DV_KIND_TIMESTAMP},
    {"JSON", DV_KIND_JSON},
    {"JSONB", DV_KIND_JSON},
    {"STRING", DV_KIND_TEXT},
    {"POINT", DV_KIND_ANY},
    {"INTERVAL", DV_KIND_ANY},
};

/* SQLite's own rules, in its order. */
static dv_kind kind_by_affinity(const char *declared, bool strict, dv_affinity *affinity)
{
    *affinity = DV_AFFINITY_NUMBER;
    if (strstr(declared, "INT"))
        return DV_KIND_INTEGER;
    if (strstr(declared, "CHAR") || strstr(declared, "CLOB") || strstr(declared, "TEXT")) {
        *affinity = DV_AFFINITY_TEXT;
        return DV_KIND_TEXT;
    }
    bool blob = strstr(declared, "BLOB");
    if (blob || !*declared || (strict && strcmp(declared, "ANY") == 0)) {
        *affinity = DV_AFFINITY_NONE;
        return blob ? DV_KIND_BLOB : DV_KIND_ANY;
    }
    if (strstr(declared, "REAL") || strstr(declared, "FLOA") || strstr(declared, "DOUB"))
        return DV_KIND_DOUBLE;
    return DV_KIND_ANY;
}

const dv_type *dv_sqlite_type(const char *declared, bool strict, dv_arena *arena)
{
    g_autofree char *upper = g_ascii_strup(declared, -1);
    dv_affinity affinity;
    dv_kind kind = kind_by_affinity(upper, strict, &affinity);
    dv_slice first_word = {upper, strcspn(upper, " (")};
    for (size_t i = 0; i < G_N_ELEMENTS(named_kinds); i++)
        if (dv_slice_is(first_word, named_kinds[i].name) &&
            (affinity == DV_AFFINITY_NUMBER || named_kinds[i].kind == DV_KIND_JSON))
            kind = named_kinds[i].kind;

    if (strcmp(upper, EXACT_DECIMAL) == 0)
        kind = DV_KIND_DECIMAL;

    dv_type *type = dv_arena_new(arena, dv_type, 1);
    *type = *dv_plain_type(kind);
    type->code = (int)affinity;
    if (*declared)
        type->name = dv_arena_copy(arena, dv_slice_of(declared));
    if (kind == DV_KIND_UUID || kind == DV_KIND_DATE || kind == DV_KIND_TIME ||
        kind == DV_KIND_TIMESTAMP)
        type->flags |= DV_TYPE_KEPT_AS_TEXT;
    /* SQLite stores NaN as null. */
    if (kind == DV_KIND_DOUBLE || kind == DV_KIND_NUMERIC || kind == DV_KIND_ANY)
        type->flags |= DV_TYPE_NO_NAN;
    return type;
}

static const char *strict_declaration(const dv_type *type)
{
    switch (type->kind) {
    case DV_KIND_ANY:
    case DV_KIND_NUMERIC:
        return "ANY";
    case DV_KIND_INTEGER:
        return "INTEGER";
    case DV_KIND_FLOAT:
    case DV_KIND_DOUBLE:
        return "REAL";
    case DV_KIND_BLOB:
        return "BLOB";
    default:
        return "TEXT";
    }
}

const char *dv_sqlite_declaration(const dv_type *type, bool strict)
{
    if (strict)
        return strict_declaration(type);
    switch (type->kind) {
    case DV_KIND_ANY:
        return "";
    case DV_KIND_BOOLEAN:
        return "BOOLEAN";
    case DV_KIND_NUMERIC:
        return "NUMERIC";
    case DV_KIND_DECIMAL:
        return type->length > 0 && type->length <= DOUBLE_DIGITS ? "NUMERIC" : EXACT_DECIMAL;
    case DV_KIND_VARINT:
        return EXACT_DECIMAL;
    case DV_KIND_UUID:
        return "UUID";
    case DV_KIND_DATE:
        return "DATE";
    case DV_KIND_TIME:
        return "TIME";
    case DV_KIND_TIMESTAMP:
        return "TIMESTAMP";
    case DV_KIND_JSON:
    case DV_KIND_DOCUMENT:
        return "JSON TEXT"; /* Plain JSON has numeric affinity. */
    default:
        return dv_type_is_nested(type) ? "JSON TEXT" : strict_declaration(type);
    }
}
