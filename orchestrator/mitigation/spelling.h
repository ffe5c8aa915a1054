#include "mitigation/parameters.h"
