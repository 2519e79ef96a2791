/* Rows to JSON objects. */
#pragma once

#include "connector/connector.h"

/* What surrounds objects that are the elements of an array. */
extern const dv_envelope dv_json_array_envelope;

dv_encoder *dv_json_new_encoder(const dv_settings *settings, dv_codec *codec,
                                const dv_column *columns, size_t count, dv_envelope *envelope,
                                dv_error *err);
void dv_json_encode(const dv_encoder *opaque, dv_batch *batch, dv_buffer *out);
void dv_json_free_encoder(dv_encoder *opaque);
