#include "codec/convert.h"
#include "codec/scalar_text.h"

static bool explain(const dv_time_format *format, const dv_cell *cell, const char *example,
                    dv_error *err)
{
    char patterns[DV_SUGGESTION_MAX];
    dv_short_number number;
    const char *setting = format->setting;
    if (!dv_time_format_is_iso(format))
        return dv_reject(err, "expected a valid %s that fits codec.%s = '%s'", setting, setting,
                         format->text);
    if (cell->tag == DV_TEXT && dv_moment_suggest(dv_cell_slice(cell), patterns))
        return dv_reject(err, "either the day or the month could come first; set codec.%s to %s",
                         setting, patterns);
    if (cell->tag == DV_INT ||
        (dv_is_written(cell) && dv_read_short_number(dv_cell_slice(cell), &number)))
        return dv_reject(err,
                         "expected a %s such as %s, not a number; set codec.%s to a pattern, or to "
                         "UNITS_SINCE_EPOCH with codec.unit",
                         setting, example, setting);
    return dv_reject(err,
                     "expected a valid %s such as %s; for another form set codec.%s to its pattern",
                     setting, example, setting);
}

static void moment_of_instant(const dv_rules *rules, int64_t seconds, uint32_t nanos,
                              dv_moment *moment)
{
    *moment = dv_moment_at(seconds, nanos, dv_zone_offset(rules->zone, seconds));
}

/* For a whole count within 292 years of the epoch, which needs no wide arithmetic. */
DV_HOT bool read_short_units(const dv_scalar_converter *self, const dv_cell *cell, dv_cell *value)
{
    const dv_rules *rules = self->rules;
    dv_short_number number;
    int64_t nanos;
    if (!dv_is_written(cell) || !dv_read_short_number(dv_cell_slice(cell), &number) ||
        number.scale ||
        __builtin_mul_overflow(dv_short_number_signed(&number), rules->unit_nanos, &nanos))
        return false;
    value->integer = rules->epoch_seconds + dv_floor_div(nanos, DV_SECOND_NANOS);
    value->nanos = (uint32_t)dv_floor_mod(nanos, DV_SECOND_NANOS);
    return rules->epoch_nanos == 0;
}

static bool read_units(const dv_rules *rules, const dv_time_format *format, const dv_cell *cell,
                       dv_moment *moment, dv_arena *arena)
{
    dv_number number;
    if (!dv_read_number(rules, cell, &number, arena) || number.class != DV_FINITE)
        return false;
    dv_number_trim(&number);
    /* A fraction of a unit is taken where it comes to whole nanoseconds. */
    int64_t digits, places = MAX(number.scale, 0);
    if (places > DV_SHORT_DIGITS || !dv_number_unscaled(&number, places - number.scale, &digits))
        return false;
    __int128 nanos = (__int128)digits * rules->unit_nanos;
    if (nanos % dv_powers_of_ten[places] != 0)
        return false;
    nanos = nanos / dv_powers_of_ten[places] + rules->epoch_nanos;
    __int128 seconds = nanos / DV_SECOND_NANOS - (nanos % DV_SECOND_NANOS < 0);
    nanos -= seconds * DV_SECOND_NANOS;
    seconds += rules->epoch_seconds;
    if (seconds < -DV_MAX_SECONDS || seconds > DV_MAX_SECONDS)
        return false;
    moment_of_instant(rules, (int64_t)seconds, (uint32_t)nanos, moment);
    if (format == &rules->date && rules->unit_nanos == DV_DAY_NANOS && places == 0)
        moment->days = rules->epoch_day + digits;
    return true;
}

static bool read_moment(const dv_rules *rules, const dv_time_format *format, const dv_cell *cell,
                        dv_moment *moment, dv_arena *arena)
{
    char digits[DV_SCALAR_TEXT_MAX];
    if (cell->tag == DV_DATE || cell->tag == DV_TIME || cell->tag == DV_TIMESTAMP)
        return dv_moment_of_cell(cell, rules->zone, moment);
    if (format->counts_units)
        return read_units(rules, format, cell, moment, arena);
    dv_slice text = {digits, 0};
    if (cell->tag == DV_INT)
        text.size = (size_t)(dv_put_integer(digits, cell->integer) - digits);
    else if (dv_is_written(cell))
        text = dv_cell_slice(cell);
    else
        return false;
    if (!format->pattern)
        return dv_moment_read(moment, text);
    return dv_time_pattern_read(format->pattern, text, moment) ||
           dv_time_pattern_read(format->pattern, dv_slice_trim(text), moment);
}

/* Blanks can be part of a pattern, so there they come off only if the text fails with them. */
static bool is_blank(const dv_time_format *format, dv_cell *cell)
{
    dv_cell trimmed = *cell;
    bool blank = dv_trim_to_null(&trimmed);
    if (blank || !format->pattern)
        *cell = trimmed;
    return blank;
}

DV_HOT bool is_in_range(const dv_scalar_converter *self, int64_t value)
{
    return value >= self->min && value <= self->max;
}

DV_HOT bool stays_text(const dv_scalar_converter *self)
{
    return self->base.type->flags & DV_TYPE_KEPT_AS_TEXT;
}

static void write_as_text(const dv_type *type, dv_cell *cell, dv_arena *arena)
{
    enum {
        ROOM = sizeof "+1000000000-01-01T00:00:00.123456789Z" + 8
    };
    char *text = dv_arena_alloc(arena, ROOM);
    char *end = dv_put_scalar(text, cell, DV_EXPONENTS_RARE);
    end -= cell->tag == DV_TIMESTAMP && type->flags & DV_TYPE_LOCAL;
    *cell = dv_bytes_cell(DV_TEXT, text, (size_t)(end - text));
}

DV_HOT bool finish(const dv_scalar_converter *self, dv_cell *cell, dv_cell value, dv_arena *arena,
                   dv_error *err)
{
    if (!is_in_range(self, value.integer) || !dv_time_cell_is_valid(&value))
        return dv_reject(err, "the value is outside the range of this %s column",
                         self->base.type->name);
    *cell = value;
    if (stays_text(self))
        write_as_text(self->base.type, cell, arena);
    return true;
}

static bool round_to_tick(const dv_scalar_converter *self, dv_moment *moment, dv_error *err)
{
    uint32_t tick = self->tick, extra = moment->nanos % tick;
    if (extra == 0)
        return true;
    if (self->rules->time_rounding == DV_ROUND_UNNECESSARY)
        return dv_reject(
            err,
            "the column keeps %d decimal places of a second and the time has more; "
            "codec.roundingStrategy = DOWN cuts it, as does codec.timeRounding for times alone",
            self->base.type->scale);
    bool odd = (tick == DV_SECOND_NANOS ? moment->seconds : moment->nanos / tick) % 2;
    moment->nanos -= extra;
    if (dv_rounds_away(self->rules->time_rounding, false, (int)(2 * extra) - (int)tick, odd))
        moment->nanos += tick;
    moment->seconds += moment->nanos / DV_SECOND_NANOS;
    moment->nanos %= DV_SECOND_NANOS;
    return true;
}

DV_SLOW bool to_any_date(const dv_scalar_converter *self, dv_cell *cell, dv_arena *arena,
                         dv_error *err)
{
    const dv_time_format *format = &self->rules->date;
    dv_moment moment = {0};
    if (is_blank(format, cell))
        return true;
    if (!read_moment(self->rules, format, cell, &moment, arena) || !moment.has_date)
        return explain(format, cell, "2024-01-31", err);
    /* A database's date at midnight UTC is that day, whatever the job's zone. */
    if (cell->tag == DV_TIMESTAMP && cell->integer % DV_DAY_SECONDS == 0)
        moment = dv_moment_at(cell->integer, cell->nanos, 0);
    if ((moment.seconds || moment.nanos) &&
        (dv_time_format_is_iso(format) || cell->tag == DV_TIMESTAMP))
        return dv_reject(err,
                         "expected a date, and this has a time of day too; to drop the time, set "
                         "codec.date to a pattern that includes it");
    return finish(self, cell, dv_integer_cell(DV_DATE, moment.days), arena, err);
}

bool dv_to_date(const dv_converter *converter, dv_cell *cell, dv_arena *arena, dv_error *err)
{
    const dv_scalar_converter *self = dv_scalar_of(converter);
    int64_t days;
    if (G_UNLIKELY(cell->tag != DV_TEXT || cell->size != 10 ||
                   !dv_time_format_is_iso(&self->rules->date) ||
                   !dv_read_iso_date(cell->bytes, &days) || !is_in_range(self, days)))
        return to_any_date(self, cell, arena, err);
    if (!stays_text(self))
        *cell = dv_integer_cell(DV_DATE, days);
    return true;
}

DV_SLOW bool to_any_time(const dv_scalar_converter *self, dv_cell *cell, dv_arena *arena,
                         dv_error *err)
{
    const dv_time_format *format = &self->rules->time;
    dv_moment moment = {0};
    if (is_blank(format, cell))
        return true;
    if (!read_moment(self->rules, format, cell, &moment, arena) || !moment.has_time)
        return explain(format, cell, "13:05:00", err);
    if (moment.is_iso && !moment.has_date && stays_text(self))
        return true;
    if (dv_time_format_is_iso(format) &&
        (moment.has_date || moment.offset || moment.zone_name.size))
        return dv_reject(err,
                         "expected a time of day, and this has a date or zone too; to drop that, "
                         "set codec.time to a pattern that includes it");
    if (!round_to_tick(self, &moment, err))
        return false;
    int64_t nanos = moment.seconds * DV_SECOND_NANOS + moment.nanos;
    return finish(self, cell, dv_integer_cell(DV_TIME, nanos), arena, err);
}

bool dv_to_time(const dv_converter *converter, dv_cell *cell, dv_arena *arena, dv_error *err)
{
    const dv_scalar_converter *self = dv_scalar_of(converter);
    int64_t seconds = 0;
    uint32_t nanos = 0;
    if (cell->tag != DV_TEXT || !dv_time_format_is_iso(&self->rules->time) ||
        dv_read_iso_time(cell->bytes, cell->bytes + cell->size, &seconds, &nanos) !=
            cell->bytes + cell->size ||
        nanos % self->tick || !is_in_range(self, seconds * DV_SECOND_NANOS + nanos))
        return to_any_time(self, cell, arena, err);
    if (!stays_text(self))
        *cell = dv_integer_cell(DV_TIME, seconds * DV_SECOND_NANOS + nanos);
    return true;
}

/* Reads a timestamp, and sets its offset. */
static bool read_zoned(const dv_rules *rules, const dv_cell *cell, dv_moment *moment,
                       dv_arena *arena, dv_error *err)
{
    if (!read_moment(rules, &rules->timestamp, cell, moment, arena) || !moment->has_date)
        return explain(&rules->timestamp, cell, "2024-01-31T13:05:00Z", err);
    int32_t offset;
    if (!dv_moment_offset(moment, rules->zone, rules->zones, &offset))
        return dv_reject(err,
                         "the timestamp's zone is not known; expected an offset or a name such as "
                         "Europe/Paris, or an abbreviation that codec.timeZone uses");
    moment->offset = offset;
    return true;
}

bool dv_read_instant(const dv_rules *rules, dv_cell *cell, dv_arena *arena, dv_error *err)
{
    dv_moment moment = {0};
    if (!read_zoned(rules, cell, &moment, arena, err))
        return false;
    *cell = dv_instant_of(&moment);
    return true;
}

DV_SLOW bool to_any_timestamp(const dv_scalar_converter *self, dv_cell *cell, dv_arena *arena,
                              dv_error *err)
{
    const dv_rules *rules = self->rules;
    bool is_local = self->base.type->flags & DV_TYPE_LOCAL;
    dv_moment moment = {0};
    if (is_blank(&rules->timestamp, cell))
        return true;
    if (!read_zoned(rules, cell, &moment, arena, err))
        return false;
    if (moment.is_iso && stays_text(self) && (moment.has_offset || rules->is_utc || is_local))
        return true;
    if (!round_to_tick(self, &moment, err))
        return false;
    dv_cell instant = dv_instant_of(&moment);
    /* A column with no zone holds what the clock read, in codec.timeZone where text names another.
     */
    if (is_local && cell->tag != DV_TIMESTAMP)
        instant.integer += moment.has_offset || moment.zone_name.size
                               ? dv_zone_offset(rules->zone, instant.integer)
                               : moment.offset;
    return finish(self, cell, instant, arena, err);
}

/* 2024-01-31T13:05:00.25Z, or with a space for the T, with +01:00, or with no offset. */
DV_HOT bool read_iso_timestamp(const dv_scalar_converter *self, dv_slice text, dv_cell *value)
{
    const char *at = text.data, *end = at + text.size;
    int64_t days, seconds;
    if (text.size < 19 || !dv_read_iso_date(at, &days) || (at[10] != 'T' && at[10] != ' '))
        return false;
    at = dv_read_iso_time(at + 11, end, &seconds, &value->nanos);
    if (!at)
        return false;
    value->integer = days * DV_DAY_SECONDS + seconds;
    bool is_local = self->base.type->flags & DV_TYPE_LOCAL;
    if (at == end) {
        if (self->rules->is_utc || is_local)
            return true;
        value->integer -= dv_zone_local_offset(self->rules->zone, value->integer, false);
        return !stays_text(self);
    }
    if (is_local && !self->rules->is_utc)
        return false;
    if (*at == 'Z')
        return at + 1 == end;
    dv_slice rest = {at, (size_t)(end - at)};
    int32_t offset = 0;
    bool valid =
        (rest.size == 6 || !stays_text(self)) && dv_take_offset(&rest, &offset) && rest.size == 0;
    value->integer -= offset;
    return valid;
}

/* Text that fits codec.timestamp exactly. */
DV_SLOW bool to_custom_timestamp(const dv_scalar_converter *self, dv_cell *cell, dv_arena *arena,
                                 dv_error *err)
{
    const dv_rules *rules = self->rules;
    dv_cell value = {.tag = DV_TIMESTAMP};
    dv_moment moment;
    bool read = false;
    if (rules->timestamp.counts_units) {
        read = read_short_units(self, cell, &value);
    } else if (cell->tag == DV_TEXT &&
               dv_time_pattern_read(rules->timestamp.pattern, dv_cell_slice(cell), &moment)) {
        int32_t offset = moment.offset;
        read = moment.has_date &&
               (moment.has_offset || dv_moment_offset(&moment, rules->zone, rules->zones, &offset));
        moment.offset = offset;
        value = dv_instant_of(&moment);
    }
    if (!read || value.nanos % self->tick || self->base.type->flags & DV_TYPE_LOCAL)
        return to_any_timestamp(self, cell, arena, err);
    return finish(self, cell, value, arena, err);
}

bool dv_to_timestamp(const dv_converter *converter, dv_cell *cell, dv_arena *arena, dv_error *err)
{
    const dv_scalar_converter *self = dv_scalar_of(converter);
    dv_cell value = {.tag = DV_TIMESTAMP};
    if (cell->tag == DV_TIMESTAMP && !stays_text(self) && cell->nanos % self->tick == 0 &&
        is_in_range(self, cell->integer))
        return true;
    if (!dv_time_format_is_iso(&self->rules->timestamp))
        return to_custom_timestamp(self, cell, arena, err);
    if (G_UNLIKELY(cell->tag != DV_TEXT || !read_iso_timestamp(self, dv_cell_slice(cell), &value) ||
                   value.nanos % self->tick || !is_in_range(self, value.integer)))
        return to_any_timestamp(self, cell, arena, err);
    if (!stays_text(self))
        *cell = value;
    return true;
}
