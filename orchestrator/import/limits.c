#include "import/limits.h"

#include "base/base.h"

#define MOST_CONFIGURATIONS 1000
#define MOST_CELLS 2000000

bool limits_check_width(const char *name, const RunData *run, GError **error)
{
    return run->configurations->len <= MOST_CONFIGURATIONS ||
           refuse(error, "%s has more than the limit of %d configurations in one run; split it",
                  name, MOST_CONFIGURATIONS);
}

bool limits_check_cells(const char *name, size_t results, size_t configurations, GError **error)
{
    return results * configurations <= MOST_CELLS ||
           refuse(error, "%s has more than the limit of %d results times configurations; split it",
                  name, MOST_CELLS);
}
