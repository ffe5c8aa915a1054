/* Prices from the probes of a simulated host, whose true price is known. */
#include "report/prices.h"
#include "support/sample-run.h"

#include <math.h>

#define SECOND_NS 1000000000

typedef struct {
    int guests;
    int vcpus;
    double turn_ns;      /* of the probe's loop, without the charge */
    double price_ns;     /* of the charge */
    double others_per_s; /* events that each vCPU has beside the loop's, such as its timer's */
} Host;

/* For each charge with a probe: the probe, and the host's facts without and with the charge. */
static const struct {
    Charge charge;
    const char *probe;
    const char *facts[2];
} cases[] = {
    { CHARGE_FLUSH, "vm-exit", { "{\"flush_mode\":\"never\"}", "{\"flush_mode\":\"always\"}" } },
    { CHARGE_BUFFER_CLEAR,
      "vm-exit",
      { "{\"vulnerabilities\":{\"mds\":\"Vulnerable\"}}",
        "{\"vulnerabilities\":{\"mds\":\"Mitigation: Clear CPU buffers\"}}" } },
    { CHARGE_RETURN_IBPB,
      "exit-port-io",
      { "{\"vulnerabilities\":{\"vmscape\":\"Vulnerable\"}}",
        "{\"vulnerabilities\":{\"vmscape\":\"Mitigation: IBPB before exit to userspace\"}}" } },
};

static void add_probe(RunData *run, RunVisit *visit, const Host *host, size_t which, bool pays)
{
    double price_ns = pays ? host->price_ns : 0;
    double turns = (SECOND_NS - host->others_per_s * price_ns) / (host->turn_ns + price_ns);
    int64_t events = llround(host->guests * (turns + host->vcpus * host->others_per_s));
    /* Most exits are no return to QEMU, so the count of exits must not stand in for those. */
    bool is_return = cases[which].charge == CHARGE_RETURN_IBPB;
    const Counter counters[] = {
        { COUNTER_EXITS, is_return ? 2 * events : events },
        { COUNTER_FLUSHES, pays && cases[which].charge == CHARGE_FLUSH ? events : 0 },
        { "fpu_reload", is_return ? events : 0 },
    };
    const ExecutionRecord execution = {
        .workload = cases[which].probe,
        .counters = { counters, G_N_ELEMENTS(counters) },
        .duration_ns = SECOND_NS,
        .values = &(ValueRecord){ "exit", "ns", BETTER_LOWER, .value = SECOND_NS / turns },
        .value_count = 1,
    };
    run_data_add_execution(run, visit, &execution, SAMPLE_OK);
}

static void assert_true_prices(const Host *host)
{
    const char *const names[] = { "without", "with", NULL };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(RunData) run = sample_run_new(names);
        for (int pays = 0; pays < 2; pays++) {
            g_autofree char *state =
                g_strdup_printf("{\"host\":%s,\"pinning\":{\"guests\":%d,\"vcpus\":%d}}",
                                cases[i].facts[pays], host->guests, host->vcpus);
            add_probe(run, sample_run_visit(run, 1, names[pays], state), host, i, pays);
        }
        const Price price = prices_of_run(run).of[cases[i].charge];
        g_assert_true(price.is_measured);
        g_assert_cmpfloat_with_epsilon(price.ns.low, host->price_ns, host->price_ns / 1000);
    }
}

/* The figures are about those of Bochs, where the timer's exits take 4% of a vCPU's time. */
static void test_the_timer_is_not_part_of_a_price(void)
{
    assert_true_prices(&(Host){ 1, 1, .turn_ns = 11200, .price_ns = 42000, .others_per_s = 1000 });
}

static void test_idle_vcpus_do_not_lower_a_price(void)
{
    assert_true_prices(&(Host){ 1, 408, .turn_ns = 1200, .price_ns = 900, .others_per_s = 1000 });
}

static void test_any_shape_gives_the_true_price(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 100; i++) {
        Host host = { .guests = g_rand_int_range(random, 1, 9) };
        host.vcpus = g_rand_int_range(random, 1, 65);
        host.turn_ns = g_rand_double_range(random, 500, 20000);
        host.price_ns = g_rand_double_range(random, 100, 50000);
        host.others_per_s = g_rand_double_range(random, 0, 2000);
        assert_true_prices(&host);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/prices/timer", test_the_timer_is_not_part_of_a_price);
    g_test_add_func("/prices/idle-vcpus", test_idle_vcpus_do_not_lower_a_price);
    g_test_add_func("/prices/any-shape", test_any_shape_gives_the_true_price);
    return g_test_run();
}
