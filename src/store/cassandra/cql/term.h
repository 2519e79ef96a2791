/* A plan's terms as CQL. */
#pragma once

#include "core/plan.h"

/* Each slot becomes a `?`, and its number is appended to `slots`, an array of size_t. */
void dv_cql_write_term(GString *text, const dv_term *term, GArray *slots, dv_arena *arena);
/* With the type of each literal, which a selection cannot infer. */
void dv_cql_select_term(GString *text, const dv_term *term, dv_arena *arena);

/* Both accept NULL. */
bool dv_cql_terms_equal(const dv_term *a, const dv_term *b);
bool dv_cql_term_is_volatile(const dv_term *term);
