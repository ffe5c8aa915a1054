def kind: if .origin == "program" then "same program" else .origin end;
def code: "`\(.)`";
def row: "| " + (map(gsub("\\|"; "\\|")) | join(" | ")) + " |";

def catalogue:
    "", "## All workloads", "",
    "| Workload | Measures | Kind | Metrics | Packages |", "|---|---|---|---|---|",
    (.[] | [(.name | code), .title, kind, (.metrics | map("\(.name | code) (\(.unit))") | join(", ")),
        (.packages | join(" "))] | row);

def mapping($workloads):
    . as [$study, $result, $version, $unit, $note]
    | [$workloads[] | . as $workload | .references[]
        | select(.study == $study and .result == $result)
        | [($workload.name | code), (.metric | code), ($workload | kind)]] as $found
    | [$result, $version, $unit] +
        if ($found | length) == 1 then $found[0]
        elif ($found | length) == 0 and $note != "" then ["", "", $note]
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
