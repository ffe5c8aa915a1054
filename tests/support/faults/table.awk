# Sums up the lines that trials.sh prints.

function field(name,    i) {
    for (i = 1; i <= NF; i++)
        if (index($i, name "=") == 1)
            return substr($i, length(name) + 2)
    return ""
}

function raise(longest, row, value) {
    if (value != "" && (!(row in longest) || value + 0 > longest[row]))
        longest[row] = value + 0
}

function seconds(longest, row) {
    return row in longest ? sprintf("%.2f s", longest[row] / 1000) : "-"
}

function count(row) {
    if (!(row in trials) && row != "all trials")
        rows[++row_count] = row
    trials[row]++
    failures[row] += failed
    changed[row] += field("host") == "changed"
    swept[row] += field("restore") != ""
}

/^(not )?ok [0-9]+ (local|lab) / {
    failed = sub(/^not /, "")
    if (!failed && field("host") == "") {
        others++
        next
    }
    row = $3 " " $4
    count(row)
    count("all trials")
    raise(restored, row, field("restored_ms"))
    raise(ended, row, field("ended_ms"))
}

END {
    format = "%-23s %6s %6s %13s %13s %13s %14s\n"
    printf format, "Fault", "Trials", "Failed", "Host changed", "Restored in", "All ended in",
        "Used restore"
    for (i = 1; i <= row_count; i++)
        for (j = i + 1; j <= row_count; j++)
            if (rows[j] < rows[i]) {
                row = rows[i]; rows[i] = rows[j]; rows[j] = row
            }
    rows[++row_count] = "all trials"
    for (i = 1; i <= row_count; i++) {
        row = rows[i]
        printf format, row, trials[row] + 0, failures[row] + 0, changed[row] + 0,
            seconds(restored, row), seconds(ended, row), swept[row] + 0
    }
    if (others)
        print "Not counted: " others " run(s) that passed without being struck."
}
