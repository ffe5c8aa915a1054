#include "guardian/host-lock.h"
