/* What a column can hold. A store describes each column exactly, so that a value that would not
 * survive it is rejected by the codec, in a dry run too. */
#pragma once

#include <stdint.h>

#include "core/arena.h"

typedef enum dv_kind {
    DV_KIND_ANY, /* Keeps whatever scalar it is given. */
    DV_KIND_BOOLEAN,
    DV_KIND_INTEGER, /* DV_INT between min and max */
    DV_KIND_VARINT,  /* DV_INT, or a DV_NUMERAL of plain digits */
    DV_KIND_FLOAT,
    DV_KIND_DOUBLE,
    DV_KIND_DECIMAL, /* DV_DECIMAL, or DV_NUMERAL; both keep the scale */
    DV_KIND_NUMERIC, /* DV_INT where the value is whole, else a DV_DOUBLE that keeps it */
    DV_KIND_TEXT,
    DV_KIND_BLOB,
    DV_KIND_UUID,
    DV_KIND_INET,
    DV_KIND_DATE,
    DV_KIND_TIME,
    DV_KIND_TIMESTAMP,
    DV_KIND_DURATION,
    DV_KIND_JSON,     /* DV_TEXT that is one valid JSON value */
    DV_KIND_DOCUMENT, /* DV_BSON */
    DV_KIND_OPAQUE,   /* DV_TEXT that only the store understands */
    DV_KIND_LIST,
    DV_KIND_SET,
    DV_KIND_VECTOR,
    DV_KIND_MAP,
    DV_KIND_TUPLE,
    DV_KIND_STRUCT,
} dv_kind;

typedef enum dv_type_flag {
    DV_TYPE_ASCII = 1 << 0,
    DV_TYPE_NO_NUL = 1 << 1,      /* Text that cannot hold U+0000. */
    DV_TYPE_TIME_BASED = 1 << 2,  /* A UUID of version 1. */
    DV_TYPE_NO_NAN = 1 << 3,      /* A float that has no NaN. */
    DV_TYPE_NO_INFINITY = 1 << 4, /* A float that has no infinities. */
    DV_TYPE_NULL_ITEMS = 1 << 5,  /* A collection that can hold nulls. */
    DV_TYPE_LOCAL = 1 << 6,       /* A timestamp with no zone. */
    /* A UUID, date, time or timestamp that is kept as DV_TEXT: checked, then left as written if
     * that is an ISO form, and otherwise rewritten in one. */
    DV_TYPE_KEPT_AS_TEXT = 1 << 7,
    DV_TYPE_ANY_VALUE = 1 << 8,  /* Not only a document: any BSON value, with its type kept. */
    DV_TYPE_OBJECT_ID = 1 << 9,  /* Text that a document keeps as an ObjectId. */
    DV_TYPE_SQL_ARRAY = 1 << 10, /* A list whose text in braces is PostgreSQL's, not CQL. */
    /* Opaque text that holds a duration. A `scale` below 0 is a dv_interval_unit. */
    DV_TYPE_INTERVAL = 1 << 11,
    DV_TYPE_VERBATIM = 1 << 12, /* JSON that keeps its spelling, repeated members too. */
} dv_type_flag;

/* The finest unit of an interval that has no seconds. */
typedef enum dv_interval_unit {
    DV_WHOLE_YEARS = -5,
    DV_WHOLE_MONTHS,
    DV_WHOLE_DAYS,
    DV_WHOLE_HOURS,
    DV_WHOLE_MINUTES,
} dv_interval_unit;

typedef struct dv_type {
    dv_kind kind;
    unsigned flags;
    const char *name; /* As the store spells it. */
    /* Bounds of the cell's `integer`, for integers and temporal kinds. Both 0: none. */
    int64_t min, max;
    /* Text: characters. Blob: bytes. Decimal: digits. Vector: items. 0: no limit. */
    uint32_t length;
    /* Digits kept after the point, in a decimal with a `length`, a time or a timestamp. */
    int32_t scale;
    /* The item; a map's key and value; or the members of a tuple or struct. */
    const struct dv_type *const *parts;
    const char *const *part_names; /* Structs only. */
    size_t part_count;
    /* Names of values beyond the kind, such as "infinity", which match in any case and in items
     * too: NULL-ended, or NULL. A cell holds one as DV_TEXT, spelled as here. */
    const char *const *words;
    /* For values too many to list, such as the date 0000-00-00: whether the column holds a text
     * that the codec has refused. That stays DV_TEXT, as it was written. May be NULL. */
    bool (*also_holds)(const struct dv_type *type, dv_slice text);
    int code; /* The store's own, such as a wire type. */
} dv_type;

static inline bool dv_type_is_nested(const dv_type *type)
{
    return type->kind >= DV_KIND_LIST;
}

/* A field of a document, whatever it holds. */
extern const dv_type dv_bson_value_type;

/* The widest type of a kind that is not nested. */
const dv_type *dv_plain_type(dv_kind kind);
