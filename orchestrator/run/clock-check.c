#include "run/clock-check.h"

#include "base/base.h"

#define NS_PER_US 1000
#define NS_PER_S 1e9
#define TICK_S 0.01 /* a guest without a fine clock counts timer ticks */

bool clock_read(Link *guest, ClockReading *reading, GError **error)
{
    reading->asked_ns = g_get_monotonic_time() * NS_PER_US;
    bool answered = link_monotonic_ns(guest, &reading->guest_ns, error);
    reading->answered_ns = g_get_monotonic_time() * NS_PER_US;
    return answered;
}

bool clock_verify(const ClockReading *first, const ClockReading *last, double tolerance,
                  GError **error)
{
    double guest_s = ((double)last->guest_ns - (double)first->guest_ns) / NS_PER_S;
    double least_s = (double)(last->asked_ns - first->answered_ns) / NS_PER_S;
    double most_s = (double)(last->answered_ns - first->asked_ns) / NS_PER_S;
    if (guest_s < least_s * (1 - tolerance) - TICK_S || guest_s > most_s * (1 + tolerance) + TICK_S)
        return fail(error, "the guest's clock counted %.2f s while the host's counted %.2f s",
                    guest_s, (least_s + most_s) / 2);
    return true;
}
