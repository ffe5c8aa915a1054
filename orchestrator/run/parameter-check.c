#include "run/parameter-check.h"

#include "base/texts.h"
#include "host/mitigations.h"
#include "host/read-back.h"

bool run_check_parameters(const Run *run, const Configuration *configuration, Place side,
                          Link *link, const Facts *facts, GError **ignored, GError **error)
{
    const char *const *parameters =
        (const char *const *)(side == PLACE_HOST ? configuration->host_parameters
                                                 : configuration->guest_parameters);
    if (!parameters_verify(parameters, facts, place_names[side], ignored))
        return true;
    g_autoptr(GHashTable) files = read_back_fetch(link, parameters, error);
    if (!files)
        return false;
    g_autoptr(GPtrArray) doubts = texts_new();
    if (!read_back_verify(parameters, facts, files, place_names[side], doubts, ignored))
        return true;
    for (guint i = 0; i < doubts->len; i++)
        if (!store_add_warning(run->store, run->number, doubts->pdata[i], error))
            return false;
    return true;
}
