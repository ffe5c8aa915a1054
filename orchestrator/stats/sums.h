#include "stats/rounds.h"
