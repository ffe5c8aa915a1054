#include "link/openssh.h"
