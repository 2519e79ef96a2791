/* Delimited text. */
#pragma once

#include "connector/connector.h"

extern const dv_connector dv_csv_connector;
