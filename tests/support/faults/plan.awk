# Usage: awk -v seed=N -v count=N -v kinds='KIND...' -v leased_only=0|1 -f plan.awk TRACE
# Prints a line "KIND MOMENT" for each trial, from the trace of an undisturbed run. The kinds take
# turns. A fifth of the moments are random; the rest go through the steps, those that change
# something first.

# Not rand(), which differs between awks.
function draw(below) {
    state = state * 16807 % 2147483647
    return int(state / 2147483647 * below)
}

function shuffle(list, first, last,    i, j, kept) {
    for (i = last; i > first; i--) {
        j = first + draw(i - first + 1)
        kept = list[i]; list[i] = list[j]; list[j] = kept
    }
}

# Position 2 * i is just before step i, and the next one just after it.
function queue_up(changing, flipped,    i, first) {
    first = queued + 1
    for (i = 1; i <= steps; i++)
        if (changes[i] == changing)
            queue[++queued] = 2 * i + (side[i] + flipped) % 2
    shuffle(queue, first, queued)
}

function is_between(position, first, last) {
    return position > 2 * number[first] && position <= 2 * number[last]
}

function suits(kind, position) {
    if (kind ~ /^(qemu|libvirtd)$/)
        return is_between(position, "create-domain.1", "destroy-domain.1")
    if (kind ~ /^(guardian|both|all|.*_stopped|frozen_disk.*|lost_journals?|reader)$/)
        return is_between(position - 1, "start-guardian.1", "release.1") &&
            position != 2 * number["release.1"] + 1
    return !leased_only || is_between(position, "start-guardian.1", "release.1")
}

function next_step(kind,    i) {
    for (i = 1; i <= queued; i++)
        if (!(i in used) && suits(kind, queue[i])) {
            used[i] = 1
            return (queue[i] % 2 ? "after:" : "before:") name[int(queue[i] / 2)]
        }
    return random_moment(kind)
}

# Uniform in time, and counted from the step before it.
function random_moment(kind,    at, i) {
    do {
        at = time[1] + draw(time[steps] - time[1])
        for (i = steps; time[i] > at; i--)
            continue
    } while (!suits(kind, 2 * i + 1))
    return name[i] "+" (at - time[i])
}

# Renewals come by the clock, so only the first is sure to come again.
$1 !~ /^renew\./ || $1 == "renew.1" {
    name[++steps] = $1
    time[steps] = $2
    number[$1] = steps
    changes[steps] = $3
}

END {
    state = seed % 2147483646 + 1
    for (i = 0; i < 3; i++)
        draw(1)
    for (i = 1; i <= steps; i++)
        side[i] = draw(2)
    queue_up(1, 0); queue_up(1, 1); queue_up(0, 0); queue_up(0, 1)
    kind_count = split(kinds, kind_list, " ")
    for (trial = 0; trial < count; trial++) {
        if (trial % kind_count == 0)
            shuffle(kind_list, 1, kind_count)
        kind = kind_list[trial % kind_count + 1]
        # These leave the run alone, so they would use a step up without testing it.
        harmless = kind ~ /^(sigpipe|closed_pipe)$/
        print kind, (harmless || draw(5) == 0 ? random_moment(kind) : next_step(kind))
    }
}
