/* Columns that hold a value of any shape: DV_KIND_JSON and DV_KIND_DOCUMENT. */
#pragma once

#include "codec/codec.h"

const dv_converter *dv_document_converter(dv_codec *codec, const char *column, const dv_type *type);
