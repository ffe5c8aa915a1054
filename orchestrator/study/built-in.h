#include "study/catalog.h"
