/* The database, table and format that a job's settings name. */
#pragma once

#include "connector/connector.h"
#include "executor/context.h"
#include "store/store.h"

/* `store.*`, the `schema.*` options that name a table, and `connector.name`. */
extern const dv_section dv_store_section, dv_table_section, dv_format_section;

/* The driver and URL, with no connection made. *url may be set to NULL. */
const dv_store_driver *dv_choose_store(const dv_settings *settings, bool bare_command_line,
                                       const char **url, dv_error *err);
/* Also tells the user which database it is. */
dv_store *dv_open_store(const dv_context *context, dv_access access, dv_error *err);
/* Accepts NULL. */
void dv_close_store(dv_store *store);

/* Fails unless just one of schema.table and schema.query is set. */
bool dv_check_table_named(const dv_settings *settings, dv_error *err);
/* Describes schema.query or schema.table. A missing table is as for the store's `describe`. */
bool dv_find_table(const dv_settings *settings, dv_store *store, bool writing,
                   const dv_table **table, dv_error *err);

/* NULL for an unknown name, and for NULL. */
const dv_connector *dv_connector_named(const char *name);
/* The format that connector.name gives, or the first one whose own `url` is set; else NULL. */
const dv_connector *dv_stated_connector(const dv_settings *settings);
/* The format with the suffix of this file name, or NULL. */
const dv_connector *dv_connector_for_name(const char *name);
/* The view at "connector.NAME", or at "connector" for NULL. */
const dv_settings *dv_connector_settings(const dv_settings *settings,
                                         const dv_connector *connector);
