#include "study/profile/profile.h"
