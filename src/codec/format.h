/* The formatter of every scalar kind. It goes by each cell's tag. */
#pragma once

#include "codec/codec.h"
#include "codec/rules.h"

/* With `is_item`, codec.formatNumbers and codec.nullStrings do not apply. */
const dv_formatter *dv_scalar_formatter(const dv_rules *rules, const dv_type *type,
                                        dv_syntax syntax, bool is_item, dv_arena *arena);
