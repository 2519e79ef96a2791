/* Where secrets come from, and keeping them out of text. */
#pragma once

#include "config/layers.h"

/* Whether it is { file = PATH }, { env = NAME } or { prompt = true }. */
bool dv_is_secret_recipe(const dv_value *value);
/* The text that such an object stands for. `path` names the setting in a prompt. */
dv_value *dv_fetch_secret(dv_layers *layers, const char *path, dv_value *recipe, dv_error *err);
/* Asks for a password at the terminal, if there is one. Else NULL. */
dv_value *dv_prompt_for_secret(dv_layers *layers, const char *path, dv_origin origin);

/* Remembers what must be masked: with `secret` all of the value, else what its URLs hide. */
void dv_remember_secrets(dv_layers *layers, const dv_value *value, bool secret);
/* The caller frees it. */
char *dv_mask_secrets(const dv_layers *layers, const char *text);
