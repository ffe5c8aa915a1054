#include "host/facts.h"
