#include "io/output/names.h"

#include <inttypes.h>
#include <limits.h>

#define NULL_PARTITION "__HIVE_DEFAULT_PARTITION__"

/* Appends the number for the conversion after a '%', and returns what follows it, or NULL. */
static const char *convert(const char *spec, uint64_t number, GString *name)
{
    if (*spec == '%') {
        g_string_append_c(name, '%');
        return spec + 1;
    }
    if (g_str_has_prefix(spec, "1$"))
        spec += 2;
    char fill = *spec == '0' ? '0' : ' ';
    size_t width = 0;
    for (; g_ascii_isdigit(*spec) && width <= NAME_MAX; spec++)
        width = width * 10 + (size_t)(*spec - '0');

    char digits[24];
    if (*spec == 'd' || *spec == 's')
        g_snprintf(digits, sizeof digits, "%" PRIu64, number);
    else if (*spec == 'x' || *spec == 'X')
        g_snprintf(digits, sizeof digits, *spec == 'x' ? "%" PRIx64 : "%" PRIX64, number);
    else
        return NULL;
    for (size_t size = strlen(digits); size < width; size++)
        g_string_append_c(name, fill);
    g_string_append(name, digits);
    return spec + 1;
}

char *dv_file_name(const char *format, uint64_t number, dv_error *err)
{
    g_autoptr(GString) name = g_string_new(NULL);
    while (format && *format && name->len <= NAME_MAX) {
        if (*format == '%')
            format = convert(format + 1, number, name);
        else
            g_string_append_c(name, *format++);
    }
    if (!format)
        dv_fail(err,
                "expected %%d, %%06d or %%x for the file's number, or %%%% for a percent sign");
    else if (name->len == 0 || name->len > NAME_MAX || strchr(name->str, '/'))
        dv_fail(err, "expected a file name of 1 to %d bytes with no slash", NAME_MAX);
    else if (name->str[0] == '.' || name->str[0] == '_')
        dv_fail(err, "a name that starts with . or _ would be passed over by a load");
    else
        return g_strdup(name->str);
    return NULL;
}

bool dv_file_name_counts(const char *format)
{
    dv_error err;
    g_autofree char *first = dv_file_name(format, 1, &err);
    g_autofree char *second = dv_file_name(format, 2, &err);
    return g_strcmp0(first, second) != 0;
}

static bool hive_escapes(unsigned char c)
{
    return c < ' ' || c == 0x7f || strchr("\"#%'*/:=?\\{[]^", c);
}

static void add_escaped(dv_buffer *path, dv_slice text, bool escape_first)
{
    static const char hex[] = "0123456789ABCDEF";
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (hive_escapes(c) || (i == 0 && escape_first))
            dv_buffer_add(path, (char[]){'%', hex[c >> 4], hex[c & 15]}, 3);
        else
            dv_buffer_add_byte(path, (char)c);
    }
}

bool dv_add_partition(dv_buffer *path, dv_slice name, const dv_slice *value, dv_error *err)
{
    if (value && memchr(value->data, '\0', value->size))
        return dv_reject(err,
                         "a value with a NUL cannot name a directory of connector.partitionBy");
    size_t start = path->size;
    /* Readers pass over names that start so. */
    add_escaped(path, name, name.size > 0 && (name.data[0] == '.' || name.data[0] == '_'));
    dv_buffer_add_byte(path, '=');
    if (value)
        add_escaped(path, *value, dv_slice_is(*value, NULL_PARTITION));
    else
        dv_buffer_add_text(path, NULL_PARTITION);
    if (path->size - start > NAME_MAX)
        return dv_reject(err, "a directory of connector.partitionBy has a name of at most %d bytes",
                         NAME_MAX);
    dv_buffer_add_byte(path, '/');
    return true;
}
