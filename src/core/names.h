/* A numbered set of names, which also finds one in another case or with blanks around it. */
#pragma once

#include <stdint.h>

#include "core/slice.h"

#define DV_NO_NAME SIZE_MAX

typedef struct dv_names dv_names;

dv_names *dv_names_new(void);
/* Accepts NULL. */
void dv_names_free(dv_names *names);

/* Returns the name's number, from 0 in the order of first addition. Copies the name. */
size_t dv_names_add(dv_names *names, dv_slice name);
size_t dv_names_count(const dv_names *names);
const char *dv_names_at(const dv_names *names, size_t number);

size_t dv_names_find_exactly(const dv_names *names, dv_slice name);
/* The exact name, or else the only one that fits; DV_NO_NAME where none or several do. */
size_t dv_names_find(const dv_names *names, dv_slice name);
/* Whether any fits. */
bool dv_names_has_like(const dv_names *names, dv_slice name);
