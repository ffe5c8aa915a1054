def kind: if .origin == "program" then "same program" else .origin end;
def code: "`\(.)`";
def row: "| " + (map(gsub("\\|"; "\\|")) | join(" | ")) + " |";

def catalogue:
    "", "## All workloads", "",
    "| Workload | Class | Measures | Kind | Systems | Metrics | Packages |", "|---|---|---|---|---|---|---|",
    (.[] | [(.name | code), .class, .title, kind, (.systems | join(", ")),
        (.metrics | map("\(.name | code) (\(.unit))") | join(", ")), (.packages | join(" "))] | row);

def mapping($workloads):
    . as [$study, $result, $version, $unit]
    | [$workloads[] | . as $workload | .references[]
        | select(.study == $study and .result == $result)
        | . as $reference | ($workload.metrics[] | select(.name == $reference.metric)) as $metric
        | {is_iops: ($metric.unit == "IOPS"),
           cells: [($workload.name | code), (.metric | code), ($workload | kind)]}]
    # Diskspd's results differ only in their units.
    | (if length > 1 then map(select(.is_iops == ($unit == "IOPS"))) else . end | map(.cells)) as $found
    | [$result, $version, $unit] +
        if ($found | length) == 1 then $found[0]
        else ["", "", "UNMAPPED"] end
    | row;

. as $workloads
| ($table | split("\n")[1:] | map(select(. != "") | split("\t"))) as $results
| catalogue,
  (
  ("l1tf", "meltdown", "mds", "taa") as $study
  | ($results | map(select(.[0] == $study))) as $own
  | "", "## The \($own | length) results of the reference study `\($study)`", "",
    "A study selects these with `<workload reference=\"\($study)\"/>`.", "",
    "| Result | Version | Unit | Workload | Metric | Kind |", "|---|---|---|---|---|---|",
    ($own[] | mapping($workloads))
  )
