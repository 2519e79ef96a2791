/* MySQL and MariaDB, through MariaDB Connector/C. */
#pragma once

#include "store/store.h"

extern const dv_store_driver dv_mysql_store;
