/*
 * Two ways to fit another program's fixed work to a machine of any size and speed. Both run the
 * executable file `job` in the working directory, with one number as its argument.
 */
#include "bench/bench.h"

#include <inttypes.h>

#define JOB "./job"
#define AMOUNT_FILE "amount"
#define NUMBER_ROOM 24

static bool run_job(uint64_t number)
{
    char argument[NUMBER_ROOM];
    intptr_t child;
    snprintf(argument, sizeof argument, "%" PRIu64, number);
    return bench_check(platform_program_start(JOB, argument, &child), "start " JOB) &&
           (platform_child_wait(child) || bench_fail(JOB " %s failed", argument));
}

/*
 * Each thread runs the job again and again, with its own number. Its rate is taken up to its last
 * job that ended in time, since until then all the other threads were working too.
 */

typedef struct {
    int jobs;
    double elapsed_s;
} Worker;

static Worker *workers;
static double wanted_s;
static atomic_bool any_failed;

static bool keep_working(int index)
{
    Worker *worker = &workers[index];
    for (double now_s = 0; now_s < wanted_s && !any_failed;) {
        if (!run_job(index))
            any_failed = true;
        now_s = bench_threads_elapsed_s();
        /* On a machine too slow for one job in the time, that one has to do. */
        if (now_s <= wanted_s || worker->jobs == 0)
            *worker = (Worker){ worker->jobs + 1, now_s };
    }
    return !any_failed;
}

static bool run_copies(const BenchOptions *options)
{
    int count = (int)bench_option(options, KEY_THREADS, 1);
    wanted_s = bench_option(options, KEY_SECONDS, 1);
    workers = bench_allocate(count, sizeof *workers);
    if (!workers || !bench_run_threads(count, keep_working))
        return false;
    double jobs = 0, rate = 0;
    for (int i = 0; i < count; i++) {
        jobs += workers[i].jobs;
        rate += workers[i].jobs / workers[i].elapsed_s;
    }
    bench_report("jobs", jobs);
    bench_report("jobs-per-s", rate);
    return true;
}

/*
 * The job's number is an amount of work. It grows from `batch=` until a trial is long enough to
 * tell the pace, and the amount that would take `seconds=` is then written to the file `amount`.
 */

#define TRIAL_SHARE 0.2
#define MOST_GROWTH 10
#define MOST_AMOUNT 1e9

static bool run_size_batch(const BenchOptions *options)
{
    double batch_s = bench_option(options, KEY_SECONDS, 5), taken_s = 0;
    double amount = bench_option(options, KEY_BATCH, 1);
    /* The first trial may be slow only because nothing is cached yet. */
    if (!run_job((uint64_t)amount))
        return false;
    for (;;) {
        int64_t started_ns = platform_monotonic_ns();
        if (!run_job((uint64_t)amount))
            return false;
        taken_s = (double)(platform_monotonic_ns() - started_ns) / NS_PER_S;
        if (taken_s >= TRIAL_SHARE * batch_s)
            break;
        double growth = 1.3 * TRIAL_SHARE * batch_s / taken_s;
        amount = (double)(uint64_t)(amount * (growth < MOST_GROWTH ? growth : MOST_GROWTH) + 1);
        if (amount > MOST_AMOUNT)
            return bench_fail(JOB " takes no longer as its amount grows");
    }
    char text[NUMBER_ROOM];
    int length =
        snprintf(text, sizeof text, "%" PRIu64 "\n", (uint64_t)(amount * batch_s / taken_s) + 1);
    return bench_check(platform_write_file("./" AMOUNT_FILE, 0, text, length, 0644),
                       "write " AMOUNT_FILE);
}

const Benchmark job_benchmarks[] = {
    { "copies", "repeat ./job in each thread", KEY_SECONDS | KEY_THREADS, .run = run_copies },
    { "size-batch", "find the amount for ./job that fills the time", KEY_SECONDS | KEY_BATCH,
      .run = run_size_batch },
    { 0 },
};
