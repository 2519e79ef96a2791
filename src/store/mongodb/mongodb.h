/* MongoDB, through libmongoc. */
#pragma once

#include "store/store.h"

extern const dv_store_driver dv_mongodb_store;
