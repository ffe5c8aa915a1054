# shellcheck shell=bash
# What must be true of the store, which is read with sqlite3 and not through vmtax.

# Adds the samples that vmtax reported in the file err to the file reported, as rows for SQL.
note_reported() {
    local line pattern='^round ([0-9]+)/[0-9]+, ([a-z]+): draw = ([0-9]{3})(\.0*)? points'
    while read -r line; do
        if [[ $line =~ $pattern ]]; then
            echo ", (${BASH_REMATCH[1]}, '${BASH_REMATCH[2]}', ${BASH_REMATCH[3]})"
        fi
    done <err >>reported
}

# Each row is something wrong.
store_faults() {
    cat <<END
SELECT 'damage: ' || integrity_check FROM pragma_integrity_check WHERE integrity_check != 'ok';
SELECT 'a dangling row in ' || "table" FROM pragma_foreign_key_check;
CREATE TEMP TABLE reported (round, configuration, value);
INSERT INTO reported VALUES (0, NULL, NULL) $(<reported);
SELECT 'lost: ' || round || ' ' || configuration || ' ' || value FROM reported AS r WHERE round > 0
    GROUP BY round, configuration, value HAVING count(*) > (SELECT count(*) FROM sample
        WHERE (round, configuration, value) = (r.round, r.configuration, r.value));
SELECT 'doubled: ' || round || ' ' || configuration FROM sample WHERE status = 'ok'
    GROUP BY round, configuration, workload, metric HAVING count(*) > 1;
SELECT 'paired across an interruption: round ' || visit.round
    FROM sample JOIN visit ON visit.id = visit_id WHERE sample.status = 'ok'
    GROUP BY visit.round HAVING count(DISTINCT segment) > 1;
SELECT 'a finished round is forgotten' FROM run
    WHERE rounds_done < (SELECT max(round) - 1 FROM reported);
SELECT 'more than one run' FROM run LIMIT 1 OFFSET 1;
END
}

store_summary() {
    cat <<END
SELECT status, (SELECT count(*) FROM sample WHERE status = 'ok'),
    (SELECT count(*) - 1 FROM reported),
    (SELECT group_concat(execution_id) FROM (SELECT execution_id FROM sample
        WHERE status = 'ok' AND round <= rounds_done ORDER BY execution_id)) FROM run;
END
}

# Checks store.db against the file reported. Sets run_status (none, if there is no run),
# ok_samples, reported_samples, and settled_samples, which lists those of the finished rounds.
check_store() {
    local before=${settled_samples-} findings suffix
    note_reported
    # sqlite3 gets a copy, since recovering a log or a journal is left for vmtax to do.
    rm -f copy.db copy.db-{wal,shm,journal}
    for suffix in '' -wal -journal; do
        [[ ! -e store.db$suffix ]] || cp "store.db$suffix" "copy.db$suffix"
    done
    findings=$(sqlite3 copy.db "$(store_faults && store_summary)" 2>&1) || true
    if [[ ! -s reported && (-z $findings || $findings == *'no such table: sample'*) ]]; then
        findings='none|0|0|'
    fi
    [[ $findings =~ ^[a-z]+\|[0-9]+\|[0-9]+\|[0-9,]*$ ]] || fail "the store is wrong: $findings"
    # shellcheck disable=SC2034 # for the caller
    IFS='|' read -r run_status ok_samples reported_samples settled_samples <<<"$findings"
    [[ $settled_samples, == "${before:+$before,}"* ]] ||
        fail "the finished rounds had the samples $before, and now have $settled_samples"
}

has_ended() {
    [[ $run_status == complete || $run_status == incomplete ]]
}

forget_store() {
    rm -f store.db store.db-{wal,shm,journal}
    : >reported
    run_status=none settled_samples=''
}
