#!/bin/bash
# Reporting and checking the newest run of a long history, and the memory that a long run takes.
# shellcheck source=bench/common.sh
. "$(dirname "$0")/../common.sh"

# Usage: make_store FILE NIGHTS ROUNDS CONFIGURATIONS. Each night has 50 workloads of one metric.
# The schema is this vmtax's. The study, the visits' states and the texts are those of a real run.
make_store() {
    printf 'configuration,workload,value\na,b,1\n' >seed.csv
    "$vmtax" import seed.csv --store "$1" >/dev/null 2>&1
    cp "$top/tests/fixtures/stores/format-1.db" real.db
    sqlite3 -bail "$1" >/dev/null <<END
PRAGMA foreign_keys = ON;
DELETE FROM run;
PRAGMA foreign_keys = OFF;
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
ATTACH 'real.db' AS real;
BEGIN;
CREATE TEMP TABLE n (i INTEGER PRIMARY KEY);
INSERT INTO n WITH RECURSIVE up (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM up LIMIT 10000)
  SELECT i FROM up;
INSERT INTO host SELECT * FROM real.host;
INSERT INTO run (id, uuid, host_id, host_name, kind, study, baseline, started, status, rounds_done,
    emulated, seed, precision, image_hash, software, resolved_study)
  SELECT i, printf('%08x', i) || substr(uuid, 9), host_id, host_name, kind, study, baseline,
    strftime('%Y-%m-%dT23:00:00Z', '2016-01-01', i || ' days'), 'complete', $3, 0, i, precision,
    image_hash, software, resolved_study FROM n, real.run WHERE i <= $2;
INSERT INTO configuration (run_id, position, name, place)
  SELECT run.id, position, name, place FROM run, real.configuration WHERE position <= $4;
INSERT INTO workload (run_id, position, name)
  SELECT run.id, i, printf('workload-%02d', i) FROM run, n WHERE i <= 50;
INSERT INTO workload_class (run_id, workload, class) SELECT run_id, name, 'service' FROM workload;
INSERT INTO visit (run_id, round, configuration, attempt, segment, started, ended, status, boot_id, state)
  SELECT run.id, i, configuration, 1, 1, run.started, run.started, 'ok', boot_id,
    json_set(state, '\$.guest.boot_id', lower(hex(randomblob(18))))
  FROM run CROSS JOIN n CROSS JOIN real.visit
  WHERE i <= $3 AND configuration IN (SELECT name FROM configuration WHERE run_id = 1);
INSERT INTO execution (visit_id, workload, definition_hash, origin, version, status, command, ending,
    duration_ns, elapsed_ms, exits, flushes, evidence)
  SELECT visit.id, printf('workload-%02d', 1 + (i * 7 + round * 11) % 50),
    printf('%02d', (i * 7 + round * 11) % 50) || substr(definition_hash, 3), origin, version, 'ok',
    command || ' ' || ((i * 7 + round * 11) % 50), ending, duration_ns + i, 600 + i, exits + i, flushes + i,
    '{"seconds":10.512,"own_cpu_s":0.012,"run_queue_delay_s":0.003,"other_cpu_s":0.04,"mhz":3400}'
  FROM visit CROSS JOIN n CROSS JOIN real.execution WHERE i <= 50 AND execution.id = 1;
INSERT INTO value (execution_id, metric, unit, better, value)
  SELECT id, 'rate-' || substr(workload, -2), 'requests/s', 'higher',
    1000 * (1 + substr(workload, -2)) * (1 + id * id % 1000003 * id % 1009 / 50000.0) FROM execution;
COMMIT;
END
}

make_store year.db 365 5 4
make_store decade.db 3650 5 4
sync year.db decade.db
for command in check report "report --format html"; do
    year_s=$(median_s --warmup 1 --runs 5 "${vmtax@Q} $command --store year.db")
    decade_s=$(median_s --warmup 1 --runs 3 "${vmtax@Q} $command --store decade.db")
    bar="at most 12 times"
    condition="$decade_s <= 12 * $year_s"
    if [[ $command == check ]]; then
        bar="under 1 s, and $bar"
        condition+=" && $year_s < 1"
    fi
    row "\`vmtax $command\` after 365 nights of 200 series, and after 3,650" \
        "$(compute "$year_s") s and $(compute "$decade_s") s: $(compute "$decade_s / $year_s") times" \
        "$bar" "$condition"
done

make_store short.db 1 10 2
make_store long.db 1 1000 2
short_mib=$(peak_mib "$vmtax" report short.db)
long_mib=$(peak_mib "$vmtax" report long.db)
long_s=$(median_s --warmup 1 --runs 5 "${vmtax@Q} report long.db")
row "The report of a run of 100,000 samples" \
    "$(compute "$long_s") s and $long_mib MiB: $(compute "($long_mib - $short_mib) * 2^20 / 99000") bytes a sample"
