/* BSON documents one after another, as mongodump writes them. */
#pragma once

#include "connector/connector.h"

extern const dv_connector dv_bson_connector;
