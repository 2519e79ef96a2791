/* Every format, store and option table. A new one is a line in registry.c. */
#pragma once

#include "connector/connector.h"
#include "store/store.h"

/* Both are NULL-ended. */
extern const dv_connector *const dv_connectors[];
extern const dv_store_driver *const dv_stores[];

/* The title of the store with this URL scheme if a build can leave it out, else NULL. */
const char *dv_optional_store_title(const char *scheme);

/* Every dv_section in the order of the manual. Several may share a prefix. The caller frees it. */
GPtrArray *dv_all_sections(void);
