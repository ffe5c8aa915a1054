#include "host/capacity.h"
