#include "study/document.h"
