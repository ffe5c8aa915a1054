#pragma once

#include "bench/bench.h"
#include "serve.h"

/*
 * Runs what the agent can do on every system, and returns the exit status. `tables` lists this
 * system's benchmarks and ends with NULL. `own_usage` holds its further lines of --help.
 */
int subcommands_run(int argc, char **argv, const Service *service, const Benchmark *const *tables,
                    const char *own_usage);
