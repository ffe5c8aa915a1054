#include "host/environment.h"
