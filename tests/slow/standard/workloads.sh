#!/bin/bash
# The workloads of the built-in studies at their default size, natively on two CPUs. With 256
# threads the builds need 16 GiB of memory.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../../support/harness.sh"
# shellcheck source=tests/support/guests.sh
. "$top/tests/support/guests.sh"

# A CPU of each of two cores.
mapfile -t cpus < <(lscpu --parse=CORE,CPU | sed '/^#/d' | sort -t , -k 1,1n -u | cut -d , -f 2)
two_cpus=${cpus[0]},${cpus[1]}

# Writes all.xml and catalog.json, which have the workloads of every study for Linux, and sets `image`.
gather_studies() {
    {
        echo '<study name="all"><guest max-vcpus="2" memory="8G"/><method rounds="1"/>'
        echo '<configuration name="host" place="host"/>'
        grep -h '<workload ' "$top"/configs/studies/*.xml --exclude='*-windows.xml' | sort -u
        echo '</study>'
    } >all.xml
    "$vmtax" list workloads --format json |
        jq --argjson names "$(sed -n 's/.*<workload name="\([^"*]*\).*/"\1"/p' all.xml | jq -s)" '
            map(. as $it | select(.systems[0] == "linux" and (.places | index("host")) and
                (.references != [] or any($names[]; . as $name | $it.name | startswith($name)))))' \
            >catalog.json
    image=$("$vmtax" image build all.xml 2>err) || fail "$(<err)"
}

# Usage: execute CPUS THREADS WORKLOAD [MEMORY_MIB]. Leaves its figures in out, and its output in err.
execute() {
    taskset --cpu-list "$1" "${vmtax%/*}/standard/execute" "$image" standard "$2" "${4-20000}" "$3" \
        >out 2>err
}

figure() {
    sed -n "s/^\(metric \)\?$1 //p" out
}

is_true() {
    awk "BEGIN { exit !($1) }"
}

test_every_workload_runs_in_place_host() {
    gather_studies
    expect 0 "$vmtax" run all.xml --store store.db
    jq -r '.[] | "\(.name)|\(.metrics[].name)"' catalog.json | sort >wanted
    query store.db "SELECT workload, metric FROM sample WHERE status = 'ok'" | sort -u >got
    prints_nothing comm -23 wanted got
    prints_nothing query store.db 'SELECT workload, duration_ns FROM execution WHERE duration_ns < 1e9'
    measured "$(query store.db "SELECT count(DISTINCT workload) || ' workloads; the shortest took ' ||
        round(min(duration_ns) / 1e9, 1) || ' s' FROM execution")"
}

# On two CPUs the threads of these reach each barrier one by one, so few are runnable at a time.
# Their CPU times tell instead how much of the work can be done at once.
meets_at_barriers='^(barrier-phases|fft-3d)$'

# Usage: runs_with THREADS LEAST_BUSY_CPUS. A workload whose file does not name the threads is the same with any.
runs_with() {
    gather_studies
    local name class memory busy failures=
    while read -r name class; do
        "$vmtax" show "$name" >source
        grep -qE '\$\{?threads|\(threads' source || continue
        # Two CPUs would spend half the time on filling 4 GiB, before anything is timed.
        memory=20000
        [[ $name != random-access ]] || memory=1024
        if ! execute "$two_cpus" "$1" "$name" $memory; then
            failures+="$name: $(tail -n 5 err)"$'\n'
            continue
        fi
        busy=$(figure runnable)
        [[ ! $name =~ $meets_at_barriers ]] || busy=$(figure balanced)
        measured "$name with $1 threads: $(figure seconds) s${busy:+, $busy CPUs busy}"
        is_true "$(figure seconds) >= 1" || failures+="$name is too short"$'\n'
        [[ $class != parallel ]] || is_true "$busy >= $2" ||
            failures+="$name keeps only $busy CPUs busy"$'\n'
    done < <(jq -r '.[] | "\(.name) \(.class)"' catalog.json)
    [[ -z $failures ]] || fail "$failures"
}

test_with_64_threads() {
    runs_with 64 56
}

# On two CPUs, far fewer than 256 of stress-ng's or sysbench's workers are runnable at once, probably
# because they start too slowly. So here the counts are only shown.
test_with_256_threads() {
    runs_with 256 0
}

test_no_iteration_of_mariadb_is_under_a_second() {
    gather_studies
    local name shortest
    for name in mariadb-8 mariadb-256; do
        execute "$two_cpus" 2 "$name"
        shortest=$(sed -n 's/.*Minimum number of seconds.*: \(.*\) seconds/\1/p' err | sort -n | head -n 1)
        measured "$name: $shortest s"
        is_true "$shortest >= 1"
    done
}

test_barrier_phases_has_about_half_its_speed_on_half_the_cpus() {
    gather_studies
    execute "$two_cpus" 2 barrier-phases
    local apart ratio
    apart=$(figure bands)
    execute "${cpus[0]}" 2 barrier-phases
    ratio=$(awk "BEGIN { print $(figure bands) / $apart }")
    measured "barrier-phases with two threads to a CPU: $ratio of $apart bands/s"
    is_true "$ratio >= 0.3 && $ratio <= 0.6"
}

count_faults() {
    sed -n 's/^pgfault //p' /proc/vmstat
}

count_shootdowns() {
    awk '$1 == "TLB:" { for (i = 2; $i ~ /^[0-9]+$/; i++) sum += $i; print sum }' /proc/interrupts
}

# Usage: counted_for_each COUNTER WORKLOAD EVENTS_IN_FIVE_SECONDS, in which FIGURE is its first metric
counted_for_each() {
    local before events ratio
    before=$("$1")
    execute "$two_cpus" 2 "$2"
    events=${3/FIGURE/$(awk '{ print $3; exit }' out)}
    ratio=$(awk "BEGIN { print ($("$1") - $before) / ($events) }")
    measured "$2: $1 gives $ratio for each event"
    is_true "$ratio >= 0.9"
}

test_the_kernel_counts_the_faults_and_the_shootdowns() {
    gather_studies
    # Before it is timed, page-faults touches each page of its 4 GiB once.
    counted_for_each count_faults page-faults '5e9 / FIGURE + 2^20'
    counted_for_each count_shootdowns tlb-shootdown '5e9 / FIGURE'
    counted_for_each count_faults ebizzy '5 * FIGURE * 128'
}

# Usage: descendants PID PATTERN. Those whose command line matches.
descendants() {
    local child
    for child in $(pgrep --parent "$1"); do
        ! ps -o args= -p "$child" | grep -qE "$2" || echo "$child"
        descendants "$child" "$2"
    done
}

has_descendant() {
    [[ -n $(descendants "$@") ]]
}

# Usage: stall WORKLOAD COMMAND_PATTERN DELAY_S VICTIM_PATTERN. Stops the victims for half a second.
stall() {
    execute "$two_cpus" 2 "$1"
    local calm victims job
    calm=$(figure p99)
    execute "$two_cpus" 2 "$1" &
    job=$!
    await 120 has_descendant "$job" "$2"
    sleep "$3"
    mapfile -t victims < <(descendants "$job" "$4")
    kill -STOP "${victims[@]}"
    sleep 0.5
    kill -CONT "${victims[@]}"
    wait "$job"
    measured "$1: p99 is $calm us, and $(figure p99) us with a stall of 500 ms"
    # The stall covers up to a tenth of the time, so the slowest hundredth waits for most of it.
    is_true "$calm < 100000 && $(figure p99) > 380000 && $(figure p99) < 600000"
}

test_a_stall_shows_in_the_tail() {
    gather_studies
    stall cyclictest '^vmtax-agent bench cyclictest' 1 '^vmtax-agent bench cyclictest'
    stall postgresql-paced '^[^ ]*/pgbench .*--rate' 6 '^postgres: bench'
    stall nginx-wrk '^wrk ' 1 '^nginx: worker'
}

run_tests
