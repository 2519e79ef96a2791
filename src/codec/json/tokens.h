/* The lexer's own: strings, numbers and words. */
#pragma once

#include "codec/json/lexer.h"

#define ALLOWED_BY(feature) "; ALLOW_" feature " in connector.json.parserFeatures accepts that"

/* Fails with `expectation`, or with a better account of what is there instead. */
bool dv_json_expected(dv_json_lexer *lexer, const char *expectation);

/* Starts at the opening quote. */
bool dv_json_string(dv_json_lexer *lexer, dv_slice *text);
/* A value with no quotes or brackets. */
bool dv_json_word(dv_json_lexer *lexer, dv_cell *cell);
