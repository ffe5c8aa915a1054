/* The store's tables, and the steps that bring a file to the present format. */
#pragma once

#include "store/sql.h"

#define STORE_APPLICATION_ID 0x564d5458 /* "VMTX" */
#define STORE_FORMAT 1

/* Within the caller's transaction. An empty file has format 0. */
bool schema_upgrade(Store *store, int format, GError **error);
