#include "codec/real.h"

#include <charconv>
#include <cmath>
#include <dragonbox/dragonbox.h>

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

char *dv_real_write(char *out, double value, int digits)
{
    char *end = out + digits + DV_REAL_MARKS;
    return std::to_chars(out, end, value, std::chars_format::scientific, digits - 1).ptr;
}

template <typename Real> static dv_shortest shortest_as(double magnitude)
{
    auto decimal = jkj::dragonbox::to_decimal(static_cast<Real>(magnitude),
                                              jkj::dragonbox::policy::sign::ignore);
    return {decimal.significand, -decimal.exponent};
}

dv_shortest dv_real_shortest(double magnitude, bool single)
{
    return single ? shortest_as<float>(magnitude) : shortest_as<double>(magnitude);
}
