/* JSON Lines, documents one after another, and arrays of documents. */
#pragma once

#include "connector/connector.h"

extern const dv_connector dv_json_connector;
