#include "guardian/guardian.h"
