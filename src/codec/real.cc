#include "codec/real.h"

#include <charconv>
#include <cmath>

template <typename Real> static bool read_as(const char *text, size_t size, double *value)
{
    Real real = 0;
    auto [end, error] = std::from_chars(text, text + size, real);
    *value = real;
    return error == std::errc() && end == text + size && std::isfinite(real);
}

bool dv_real_read(const char *text, size_t size, bool single, double *value)
{
    return single ? read_as<float>(text, size, value) : read_as<double>(text, size, value);
}

char *dv_real_write(char out[DV_REAL_TEXT_MAX], double value, bool single)
{
    const auto style = std::chars_format::scientific;
    char *end = out + DV_REAL_TEXT_MAX;
    return single ? std::to_chars(out, end, static_cast<float>(value), style).ptr
                  : std::to_chars(out, end, value, style).ptr;
}
