#include "core/utf8.h"

#include <simdjson.h>

bool dv_utf8_check(const char *bytes, size_t size)
{
    return simdjson::validate_utf8(bytes, size);
}
