/* Apache Cassandra, through our own client for its native protocol. */
#pragma once

#include "store/store.h"

extern const dv_store_driver dv_cassandra_store;
