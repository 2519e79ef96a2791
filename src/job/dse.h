/* DSBulk's settings for DataStax Enterprise. Those that cannot change a result are accepted, and
 * the others are refused by name. */
#pragma once

#include "config/option.h"

extern const dv_section dv_continuous_paging_section, dv_graph_section;
