/* The values of conditions, as literals. */
#pragma once

#include "store/sql/part.h"

extern const dv_sql_part_style dv_pg_part_style;
