/* Every format, store and option table. A new one is a line in registry.c. */
#pragma once

#include "connector/connector.h"
#include "store/store.h"

/* Both are NULL-ended. */
extern const dv_connector *const dv_connectors[];
extern const dv_store_driver *const dv_stores[];

/* Every dv_section in the order of the manual. Several may share a prefix. The caller frees it. */
GPtrArray *dv_all_sections(void);
