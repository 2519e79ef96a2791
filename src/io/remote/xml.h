/* The small XML replies of S3 and STS. */
#pragma once

#include "core/buffer.h"

/* Called as each element ends, with its parent's name, which is empty for the root. */
typedef void (*dv_xml_visitor)(const char *parent, const char *name, const char *text, void *data);

/* False where the text is not one whole XML document. */
bool dv_xml_visit(const dv_buffer *xml, dv_xml_visitor visit, void *data);
/* A copy of the text of the first element with this name, or NULL. */
char *dv_xml_find(const dv_buffer *xml, const char *name);
