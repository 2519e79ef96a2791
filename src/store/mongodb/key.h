/* The fields of a document that it is matched on. A key is their paths, and ends with NULL. */
#pragma once

#include "store/mongodb/link.h"

/* Values that MongoDB holds equal, such as 1 and 1.0, get equal hashes. Returns false, and leaves
 * `hash`, if a field is missing, or is null and not `_id`. */
bool dv_mongo_hash_key(const char *const *key, dv_slice document, uint64_t *hash);

/* Appends the members of a filter that matches the document's key. No value in it is taken for an
 * operator or a pattern. */
void dv_mongo_add_filter(const char *const *key, dv_slice document, dv_buffer *out);

/* Appends the members of a document as the server keeps them, with `_id` first. One that has none
 * gets an ObjectId that is the same in every run of the load, and grows with the record. */
void dv_mongo_add_identified(dv_slice document, uint64_t load_id, uint64_t record, dv_buffer *out);
