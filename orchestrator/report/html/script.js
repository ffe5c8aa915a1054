// Sorts and filters each run's results, and reads out the points of its history.
// The page is whole without it. It writes only text, so no name is ever read as markup.
"use strict";

const collator = new Intl.Collator("en", { numeric: true });

// A result without a ratio has NaN as its key, and comes last.
function byKey(key) {
    return (a, b) => isNaN(key(a)) - isNaN(key(b)) || key(a) - key(b) || a.index - b.index;
}

const orders = {
    study: (a, b) => a.index - b.index,
    name: (a, b) => collator.compare(a.name, b.name) || a.index - b.index,
    cost: byKey((result) => result.least),
    gain: byKey((result) => -result.most),
};

// A ratio that is printed as 0.0% is neither a cost nor a gain.
const directions = {
    cost: (value) => value.ratio < 0.9995,
    gain: (value) => value.ratio >= 1.0005,
};

function readResult(card) {
    const name = card.querySelector("b").textContent;
    const version = card.querySelector(".version")?.textContent.replace("version ", "") ?? "";
    return {
        index: Number(card.dataset.result),
        name,
        values: Array.from(card.querySelectorAll("tr"), (row) => ({
            column: row.dataset.column,
            verdict: row.className,
            ratio: Number(row.dataset.ratio),
            text: `${name} ${version} ${row.cells[0].textContent}`.toLowerCase(),
        })),
        elements: [],
    };
}

// The bar charts have every result, and the other sections follow them.
function readResults(scope) {
    const results = Array.from(scope.querySelectorAll(".samples > [data-result]"), readResult);
    for (const element of scope.querySelectorAll("[data-result]"))
        results[element.dataset.result].elements.push(element);
    return results;
}

function hasWords(text, words) {
    return words.every((word) => text.includes(word));
}

// Every ratio is one to the baseline, so words that find the baseline find them all.
function chooseValues(result, { words, column, verdict, baseline }) {
    const found = result.values.filter((value) => hasWords(value.text, words));
    const hasBaseline = found.some((value) => value.column === baseline);
    const hasVerdict = directions[verdict] ?? ((value) => value.verdict === verdict);
    return (hasBaseline ? result.values : found).filter(
        (value) =>
            (!column || value.column === column) &&
            (!verdict || (!isNaN(value.ratio) && hasVerdict(value))),
    );
}

// The baseline's rows stay, for comparison. Returns whether any row was left out.
function filterResult(result, choice) {
    const values = chooseValues(result, choice);
    const ratios = values.map((value) => value.ratio).filter((ratio) => !isNaN(ratio));
    const columns = new Set([choice.baseline, ...values.map((value) => value.column)]);
    result.isShown = values.length > 0;
    result.least = ratios.length ? Math.min(...ratios) : NaN;
    result.most = ratios.length ? Math.max(...ratios) : NaN;
    for (const element of result.elements) {
        const rows = Array.from(element.querySelectorAll("[data-column]"));
        for (const row of rows) row.hidden = !columns.has(row.dataset.column);
        element.hidden = !result.isShown || rows.every((row) => row.hidden);
    }
    return !result.isShown || result.values.some((value) => !columns.has(value.column));
}

// A failure has no verdict, so only the words and the configuration choose among them.
function filterFailures(cards, { words, column, baseline }) {
    for (const card of cards) {
        const parts = card.querySelectorAll("h3, dd");
        const text = Array.from(parts, (part) => part.textContent).join(" ").toLowerCase();
        const isOfColumn = !column || [column, baseline].includes(card.dataset.column);
        card.hidden = !isOfColumn || !hasWords(text, words);
    }
    return cards.filter((card) => !card.hidden).length;
}

function share(shown, all, noun) {
    return `${shown} of ${all} ${noun}${all === 1 ? "" : "s"}`;
}

// Emptying a list at once is linear, where moving its rows one by one is not.
function reorder(results) {
    const lists = new Map();
    for (const element of results.flatMap((result) => result.elements)) {
        if (!lists.has(element.parentNode))
            lists.set(element.parentNode, element.parentNode.tHead ? [element.parentNode.tHead] : []);
        lists.get(element.parentNode).push(element);
    }
    for (const [list, elements] of lists) {
        list.replaceChildren();
        for (const element of elements) list.append(element);
    }
}

function update(controls, results) {
    const field = (name) => controls.querySelector(`[name=${name}]`)?.value ?? "";
    const choice = {
        words: field("words").toLowerCase().split(/\s+/),
        column: field("column"),
        verdict: field("verdict"),
        baseline: controls.dataset.baseline,
    };
    const narrowed = results.filter((result) => filterResult(result, choice));
    const failures = Array.from(controls.closest("article").querySelectorAll(".failure"));
    const shownFailures = filterFailures(failures, choice);
    const sorted = results.slice().sort(orders[field("order")]);
    if (sorted.some((result, i) => result !== results[i])) reorder(sorted);

    const isFiltered = narrowed.length > 0 || shownFailures < failures.length;
    const shown = results.filter((result) => result.isShown).length;
    const counts = [share(shown, results.length, "result")];
    if (failures.length > 0) counts.push(share(shownFailures, failures.length, "failure"));
    controls.classList.toggle("filtered", isFiltered);
    controls.querySelector("output").value = isFiltered ? counts.join(", ") : "";
    return sorted;
}

for (const controls of document.querySelectorAll(".controls")) {
    let results;
    controls.hidden = false;
    controls.addEventListener("input", () => {
        results = update(controls, results ?? readResults(controls.parentNode));
    });
}

// A card's table of runs has a column for each of its charts, and each row's place on the axis.
function findPoint(chart, clientX) {
    const card = chart.closest(".card");
    const column = 1 + Array.from(card.querySelectorAll(".chart")).indexOf(chart);
    const box = chart.getBoundingClientRect();
    const pointer = (100 * (clientX - box.left)) / box.width;
    const points = Array.from(card.querySelectorAll("[data-at]"), (row) => ({
        at: Number(row.dataset.at),
        run: row.cells[0].textContent,
        value: row.cells[column].textContent,
    }));
    const distance = (point) => Math.abs(point.at - pointer);
    return points.filter((point) => point.value !== "-").sort((a, b) => distance(a) - distance(b))[0];
}

const readout = document.createElement("span");

function readOut(event) {
    const chart = event.target.closest?.(".chart");
    const point = chart && findPoint(chart, event.clientX);
    if (!point) {
        readout.remove();
        return;
    }
    readout.className = point.at > 50 ? "readout leftward" : "readout";
    readout.textContent = `${point.run}: ${point.value}`;
    readout.style.left = `${point.at}%`;
    chart.before(readout);
}

document.addEventListener("pointermove", readOut);
document.addEventListener("pointerdown", readOut);
