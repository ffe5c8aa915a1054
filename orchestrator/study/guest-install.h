#include "study/workload.h"
