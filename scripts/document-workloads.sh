#!/bin/bash
# Usage: document-workloads.sh VMTAX
# Prints docs/workloads.md, from the built-in workloads and the list of the reference results.
set -euo pipefail
top=$(dirname "$(readlink -f "$0")")/..

cat <<'END'
# Workloads

`make docs` generates this page from the files in `configs/workloads/`, which `vmtax show NAME` prints.

| Kind | Meaning |
|---|---|
| same program | The reference's program, in Debian's version. Inputs that cannot be had are generated from a seed. |
| re-implementation | Written afresh in the agent, from the original's description. |
| stand-in | Another program in the role of one that Debian does not package. It has a name of its own. |
| built-in | vmtax's own benchmark. |

Diskspd and WinSAT come with your [Windows image](own-images.md#windows).

Programs and compilers have changed since the reference studies, so compare ratios with them, never values. With SMT off, the L1TF
reference's vCPUs had more cores than pinned ones do: see [floating vCPUs](guest.md#placement).

## On a large guest

At size `standard`, a workload's work fits the guest, so that its figure means the same with 2 vCPUs and with 256.

| Workloads | How |
|---|---|
| Class `parallel` | Each keeps all vCPUs busy, and reports a rate. |
| The builds | Each vCPU compiles one file of the project again and again. At size `full` they are whole builds, which have serial stretches, and report a time. |
| `barrier-phases` | Each thread has 1 to 2 ms of work in a phase. A waiter spins for 0.2 ms, and then sleeps. |
| hackbench, siege, `sqlite-*` | Untimed trials find the amount that takes 5 s, and one batch of that amount is timed. |
| PostgreSQL | Connecting and a warm-up are left out. At every size there are 1,000 times pgbench's branches and tellers, so that clients seldom wait for one another's rows. |
| `page-faults`, `random-access` | They use 4 GiB, or the largest power of two in half the memory. |

`postgresql-paced` sends 5,000 requests a second to a guest of any size. It and `cyclictest` count each delay from the moment that was
due, so a stall shows in `p99` at its full length. Percentiles, and means that a few slow events decide, are shown but stay out of the summaries.
So does `osbench`'s `event`, which is the fastest of many short batches, as in the original. Of fio's eight variants with 2 MiB blocks, which all
wait for the same device, only `fio-libaio-rand*` count in summaries.

`make check-standard` [checks this](tests.md#campaigns) natively on two CPUs, with the threads of a larger guest. It counts a workload's
runnable tasks or, where they meet at barriers, divides their CPU time by the busiest one's. `random-access` is counted with an area of 512 MiB.
These are from one run of each, on an AMD EPYC:

| Check | Result |
|---|---|
| CPUs of 64 that class `parallel` would keep busy | 58.6 for `fft-3d`, 61.9 for `barrier-phases`, and at least 63.8 for the rest |
| The same of 256 | 225 for `barrier-phases` and `build-llvm`, 230 for `fft-3d`, and at least 248 for the rest. But stress-ng and `sysbench-cpu` count only 71 to 165, probably since two CPUs do not get all their workers going in time. |
| `barrier-phases` with two threads to a CPU | 0.46 of its speed with one |
| The kernel's count of faults or shootdowns, for each that is timed | 1.01 for `page-faults`, 1.00 for `ebizzy`, 1.13 for `tlb-shootdown` |
| `p99` with a stall of 500 ms | 451 ms for `cyclictest`, 441 ms for `postgresql-paced`, 443 ms for `nginx-wrk`; without, under 4 ms |

`iozone`, `vpxenc`, `postmark` and the Java workloads do a fixed amount of work, which a fast server may finish within a second.
END

"$1" list workloads --format json |
    jq -r --rawfile table "$top/docs/reference-results.tsv" -f "$top/scripts/document-workloads.jq"
