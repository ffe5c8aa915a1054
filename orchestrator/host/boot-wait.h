#include "host/boot.h"
