#include "workload/output.h"
