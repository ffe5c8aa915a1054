/* The model behind `watch`, and what it makes of a series of readings. */
#include "base/base.h"
#include "support/host-files.h"
#include "watch/outlook.h"

#include <math.h>

static const char *const everyone[] = { NULL };

static Activity draw_activity(GRand *random)
{
    Activity activity = { .cpus = g_rand_double_range(random, 0.01, 64) };
    double exits = pow(10, g_rand_double_range(random, 0, 5)) * activity.cpus;
    for (Event event = 0; event < EVENT_KINDS; event++)
        activity.per_s[event] = exits * (event == EVENT_EXIT ? 1 : g_rand_double(random));
    return activity;
}

static void test_a_stricter_mode_never_saves_time(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const Prices prices = forecast_published_prices();
    for (int trial = 0; trial < 2000; trial++) {
        const Activity activity = draw_activity(random);
        const Defences now = { .flushing = g_rand_int_range(random, 0, FLUSHING_MODES) };
        double least = -INFINITY;
        for (Flushing mode = 0; mode < FLUSHING_MODES; mode++) {
            const Defences then = forecast_with_flushing(&now, mode);
            const Forecast forecast = forecast_change(&activity, &prices, &now, &then);
            g_assert_cmpfloat(forecast.added_cpus.low, <=, forecast.added_cpus.high);
            g_assert_cmpfloat(forecast.added_cpus.low, >=, fmax(least, -activity.cpus));
            g_assert_cmpfloat(forecast.flushes_per_s.low, <=, forecast.flushes_per_s.high);
            g_assert_true(mode < now.flushing ? forecast.added_cpus.high <= 0
                                              : forecast.added_cpus.low >= 0);
            least = forecast.added_cpus.low;
        }
    }
}

static void test_a_flush_for_each_exit_costs_its_price(void)
{
    const Activity activity = { .per_s[EVENT_EXIT] = 50000, .cpus = 2 };
    Prices prices = forecast_published_prices();
    prices.of[CHARGE_FLUSH] = forecast_price_flush(1000, 2000);
    const Defences now = { .flushing = FLUSHING_NEVER };
    const Defences then = forecast_with_flushing(&now, FLUSHING_ALWAYS);
    const Forecast forecast = forecast_change(&activity, &prices, &now, &then);
    g_assert_cmpfloat_with_epsilon(forecast.added_share.low, 0.025 * 0.95, 1e-9);
    g_assert_cmpfloat_with_epsilon(forecast.added_share.high, 0.05 * 1.05, 1e-9);
    const Activity blind = { .per_s[EVENT_EXIT] = NAN, .cpus = 2 };
    g_assert_false(bounds_are_known(forecast_change(&blind, &prices, &now, &then).added_cpus));
}

static void test_a_load_fits_without_smt_by_its_peak_and_its_widest_vm(void)
{
    g_assert_cmpint(forecast_without_smt(&(HostLoad){ 40, 80, 30, 8 }).fit, ==, FIT_YES);
    g_assert_cmpint(forecast_without_smt(&(HostLoad){ 40, 80, 50, 8 }).fit, ==, FIT_DOUBTFUL);
    g_assert_cmpint(forecast_without_smt(&(HostLoad){ 40, 80, 70, 8 }).fit, ==, FIT_NO);
    g_assert_cmpint(forecast_without_smt(&(HostLoad){ 40, 80, 3, 48 }).fit, ==, FIT_NO);
    g_assert_cmpint(forecast_without_smt(&(HostLoad){ 40, 80, NAN, 8 }).fit, ==, FIT_UNKNOWN);
}

static VmReading *read_at(const char *name, const char *identity, int second, double exits)
{
    VmReading *reading = vm_reading_new(name, identity);
    reading->route = ROUTE_DEBUGFS;
    reading->time_us = reading->counts_time_us = (int64_t)second * G_USEC_PER_SEC;
    reading->cpu_s = second / 2.0;
    for (Event event = 0; event < EVENT_KINDS; event++)
        reading->counts[event] = event == EVENT_EXIT ? exits : 0;
    return reading;
}

static void observe(Watch *watch, VmReading *first, VmReading *second)
{
    g_autoptr(GPtrArray) vms = g_ptr_array_new_with_free_func((GDestroyNotify)vm_reading_free);
    g_ptr_array_add(vms, first);
    g_ptr_array_add(vms, second);
    observation_add_vms(watch->observation, vms, everyone);
}

static char *render(const Outlook *outlook, void (*write)(const Outlook *, GString *))
{
    GString *text = g_string_new(NULL);
    write(outlook, text);
    return g_string_free(text, false);
}

static void test_a_restarted_vm_is_another_and_names_stay_text(void)
{
    const char *odd = "a\"b\\\n\033[2J";
    g_autoptr(Watch) watch = watch_new(host_facts_load("default"));
    observe(watch, read_at(odd, "1", 10, 1000), read_at("db", "2", 10, 900000));
    observe(watch, read_at(odd, "1", 20, 21000), read_at("db", "3", 20, 5));
    g_autoptr(Outlook) outlook = outlook_new(watch);
    g_assert_cmpuint(outlook->vms->len, ==, 3);
    g_assert_cmpuint(outlook->summed, ==, 1);
    g_assert_cmpfloat(outlook->total.activity.per_s[EVENT_EXIT], ==, 2000);

    g_autofree char *metrics = render(outlook, outlook_write_prometheus);
    g_assert_nonnull(
        strstr(metrics, "\nvmtax_watch_vm_exits_per_second{vm=\"a\\\"b\\\\ ?[2J\"} 2000\n"));
    g_assert_null(strstr(metrics, "vm_exits_per_second{vm=\"db"));
    g_autofree char *text = render(outlook, outlook_write_text);
    g_assert_null(strchr(text, '\033'));
    g_assert_nonnull(strstr(text, "Started meanwhile: db #2."));
    g_assert_nonnull(strstr(text, "published:"));
    g_autofree char *dumped = render(outlook, outlook_write_json);
    g_autoptr(json_t) json = json_loads(dumped, 0, NULL);
    g_assert_cmpuint(json_array_size(json_object_get(json, "vms")), ==, 3);
}

static void test_the_peak_is_that_of_the_busiest_step(void)
{
    g_autoptr(Observation) observation = observation_new();
    static const char *const readings[] = {
        "cpu 9 9 9 9\ncpu0 0 0 0 0 0 0 0 0 0 0\ncpu1 0 0 0 0 0 0 0 0 0 0\nintr 5",
        "cpu 9 9 9 9\ncpu0 400 0 100 0 0 0 0 0 400 0\ncpu1 250 0 0 200 50 0 0 0 0 0\nintr 5",
        "cpu 9 9 9 9\ncpu0 400 0 100 500 0 0 0 0 400 0\ncpu1 250 0 0 700 50 0 0 0 0 0\nintr 5",
    };
    for_each_row(text, readings)
        observation_add_ticks(observation, processes_parse_ticks(*text));
    g_assert_cmpfloat(observation->peak_cpus, ==, 1.5);
    g_assert_cmpfloat(observation_mean_cpus(observation), ==, 0.75);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/forecast/order", test_a_stricter_mode_never_saves_time);
    g_test_add_func("/forecast/price", test_a_flush_for_each_exit_costs_its_price);
    g_test_add_func("/forecast/smt", test_a_load_fits_without_smt_by_its_peak_and_its_widest_vm);
    g_test_add_func("/watch/vms", test_a_restarted_vm_is_another_and_names_stay_text);
    g_test_add_func("/watch/peak", test_the_peak_is_that_of_the_busiest_step);
    return g_test_run();
}
