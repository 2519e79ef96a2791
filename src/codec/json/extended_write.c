/* BSON as Extended JSON. libbson's own writer pads with blanks and prints 20 digits of a double. */
#include <inttypes.h>
#include <math.h>

#include "codec/calendar.h"
#include "codec/json/bson.h"
#include "codec/json/nested.h"

#define MILLIS_IN_YEAR_10000 INT64_C(253402300800000)

static void add_value(const dv_extended_writer *writer, const bson_iter_t *value, dv_buffer *out);

G_GNUC_PRINTF(2, 3) static void add_short(dv_buffer *out, const char *format, ...)
{
    enum {
        ROOM = 96
    };
    va_list arguments;
    va_start(arguments, format);
    out->size += (size_t)g_vsnprintf(dv_buffer_reserve(out, ROOM), ROOM, format, arguments);
    va_end(arguments);
}

static void add_labelled(dv_buffer *out, const char *label, dv_slice text, const char *after)
{
    dv_buffer_add_text(out, label);
    dv_json_add_string(out, text);
    dv_buffer_add_text(out, after);
}

static void add_group(const dv_extended_writer *writer, dv_slice raw, bool keyed, dv_buffer *out)
{
    bson_iter_t member = dv_bson_members(raw);
    dv_buffer_add_byte(out, keyed ? '{' : '[');
    for (bool first = true; bson_iter_next(&member); first = false) {
        if (!first)
            dv_buffer_add_byte(out, ',');
        if (keyed) {
            dv_json_add_string(out, dv_bson_key(&member));
            dv_buffer_add_byte(out, ':');
        }
        add_value(writer, &member, out);
    }
    dv_buffer_add_byte(out, keyed ? '}' : ']');
}

static void add_number(const dv_extended_writer *writer, dv_cell number, const char *label,
                       bool wrapped, dv_buffer *out)
{
    dv_error unused; /* A number can always be written. */
    if (wrapped)
        dv_buffer_add_text(out, label);
    if (number.tag == DV_DOUBLE && isnan(number.real))
        dv_buffer_add_text(out, "NaN");
    else if (number.tag == DV_DOUBLE && isinf(number.real))
        dv_buffer_add_text(out, number.real < 0 ? "-Infinity" : "Infinity");
    else
        writer->scalars->format(writer->scalars, &number, out, &unused);
    if (wrapped)
        dv_buffer_add_text(out, "\"}");
}

static void add_date(const dv_extended_writer *writer, int64_t millis, dv_buffer *out)
{
    if (writer->form == DV_EXTENDED_CANONICAL || millis < 0 || millis >= MILLIS_IN_YEAR_10000) {
        add_short(out, "{\"$date\":{\"$numberLong\":\"%" PRId64 "\"}}", millis);
        return;
    }
    dv_buffer_add_text(out, "{\"$date\":\"");
    char *start = dv_buffer_reserve(out, sizeof "9999-12-31T23:59:59.999");
    char *end = dv_put_date_time(start, millis / 1000, 0);
    if (millis % 1000 != 0)
        end = dv_put_padded(dv_put_text(end, "."), (uint64_t)(millis % 1000), 3);
    out->size += (size_t)(end - start);
    dv_buffer_add_text(out, "Z\"}");
}

static void add_oid(const bson_oid_t *oid, dv_buffer *out)
{
    char hex[25];
    bson_oid_to_string(oid, hex);
    add_labelled(out, "{\"$oid\":", dv_slice_of(hex), "}");
}

static void add_binary(const bson_value_t *value, dv_buffer *out)
{
    g_autofree char *base64 =
        g_base64_encode(value->value.v_binary.data, value->value.v_binary.data_len);
    add_labelled(out, "{\"$binary\":{\"base64\":", dv_slice_of(base64), "");
    add_short(out, ",\"subType\":\"%02x\"}}", (unsigned)value->value.v_binary.subtype);
}

static void add_decimal(const bson_decimal128_t *decimal, dv_buffer *out)
{
    char text[BSON_DECIMAL128_STRING];
    bson_decimal128_to_string(decimal, text);
    add_labelled(out, "{\"$numberDecimal\":", dv_slice_of(text), "}");
}

/* The types that both forms write alike. */
static void add_wrapped(const dv_extended_writer *writer, bson_iter_t member, dv_buffer *out)
{
    const bson_value_t *whole = bson_iter_value(&member);
    const __typeof__(whole->value) *v = &whole->value;
    switch (whole->value_type) {
    case BSON_TYPE_OID:
        add_oid(&v->v_oid, out);
        break;
    case BSON_TYPE_BINARY:
        add_binary(whole, out);
        break;
    case BSON_TYPE_DECIMAL128:
        add_decimal(&v->v_decimal128, out);
        break;
    case BSON_TYPE_TIMESTAMP:
        add_short(out, "{\"$timestamp\":{\"t\":%" PRIu32 ",\"i\":%" PRIu32 "}}",
                  v->v_timestamp.timestamp, v->v_timestamp.increment);
        break;
    case BSON_TYPE_REGEX:
        add_labelled(out, "{\"$regularExpression\":{\"pattern\":", dv_slice_of(v->v_regex.regex),
                     "");
        add_labelled(out, ",\"options\":", dv_slice_of(v->v_regex.options), "}}");
        break;
    case BSON_TYPE_SYMBOL:
        add_labelled(out, "{\"$symbol\":", (dv_slice){v->v_symbol.symbol, v->v_symbol.len}, "}");
        break;
    case BSON_TYPE_CODE:
        add_labelled(out, "{\"$code\":", (dv_slice){v->v_code.code, v->v_code.code_len}, "}");
        break;
    case BSON_TYPE_CODEWSCOPE:
        add_labelled(out, "{\"$code\":", (dv_slice){v->v_codewscope.code, v->v_codewscope.code_len},
                     ",\"$scope\":");
        add_group(writer, (dv_slice){(char *)v->v_codewscope.scope_data, v->v_codewscope.scope_len},
                  true, out);
        dv_buffer_add_byte(out, '}');
        break;
    case BSON_TYPE_DBPOINTER:
        add_labelled(out, "{\"$dbPointer\":{\"$ref\":",
                     (dv_slice){v->v_dbpointer.collection, v->v_dbpointer.collection_len},
                     ",\"$id\":");
        add_oid(&v->v_dbpointer.oid, out);
        dv_buffer_add_text(out, "}}");
        break;
    case BSON_TYPE_MINKEY:
        dv_buffer_add_text(out, "{\"$minKey\":1}");
        break;
    case BSON_TYPE_MAXKEY:
        dv_buffer_add_text(out, "{\"$maxKey\":1}");
        break;
    default:
        dv_buffer_add_text(out, "{\"$undefined\":true}");
    }
}

static void add_value(const dv_extended_writer *writer, const bson_iter_t *value, dv_buffer *out)
{
    bool canonical = writer->form == DV_EXTENDED_CANONICAL;
    dv_cell cell;
    switch (bson_iter_type_unsafe(value)) {
    case BSON_TYPE_UTF8:
        cell = dv_bson_cell(value, NULL);
        dv_json_add_string(out, dv_cell_slice(&cell));
        break;
    case BSON_TYPE_INT32:
        add_number(writer, dv_bson_cell(value, NULL), "{\"$numberInt\":\"", canonical, out);
        break;
    case BSON_TYPE_INT64:
        cell = dv_bson_cell(value, NULL);
        canonical |= writer->form == DV_EXTENDED_EXACT && cell.integer >= INT32_MIN &&
                     cell.integer <= INT32_MAX;
        add_number(writer, cell, "{\"$numberLong\":\"", canonical, out);
        break;
    case BSON_TYPE_DOUBLE:
        cell = dv_bson_cell(value, NULL);
        add_number(writer, cell, "{\"$numberDouble\":\"", canonical || !isfinite(cell.real), out);
        break;
    case BSON_TYPE_BOOL:
        dv_buffer_add_text(out, bson_iter_bool(value) ? "true" : "false");
        break;
    case BSON_TYPE_NULL:
        dv_buffer_add_text(out, "null");
        break;
    case BSON_TYPE_DATE_TIME:
        add_date(writer, bson_iter_date_time(value), out);
        break;
    case BSON_TYPE_DOCUMENT:
    case BSON_TYPE_ARRAY:
        add_group(writer, dv_bson_raw(value), BSON_ITER_HOLDS_DOCUMENT(value), out);
        break;
    default:
        add_wrapped(writer, *value, out);
    }
}

void dv_extended_add(const dv_extended_writer *writer, const dv_cell *cell, dv_buffer *out)
{
    bson_iter_t value;
    if (dv_bson_unbox(cell, &value))
        add_value(writer, &value, out);
    else
        add_group(writer, dv_cell_slice(cell), true, out);
}
