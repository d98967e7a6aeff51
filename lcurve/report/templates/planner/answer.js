// Shows an answer: its words, its tables and its chart. Text reaches the page through textContent alone.

const byId = (id) => document.getElementById(id);
const element = (tag, text, properties = {}) => Object.assign(document.createElement(tag), { textContent: text }, properties);
const LEAST_CHART_WIDTH = 280;

let shownChart = null;

function showAnswer(inputs, asked) {
  const design = hasGoal(asked) ? decide(inputs, asked) : null;
  const budgets = design === null ? budgetsTable(inputs, asked) : null;
  shownChart = chartOf(inputs, asked, design);
  showWords(design?.verdict ?? "none", wordsFor(inputs, asked, design));
  showTable("parts", design && partsTable(design));
  showTable("budgets", budgets);
  showChart();
  showCommand(commandFor(inputs, asked));
}

function showRefusal(message) {
  const grant = "There is no paragraph until the question above is mended.";
  showWords("problem", { title: "No answer", headline: message, details: [], grant, methods: "" });
  shownChart = null;
  showTable("parts", null);
  showTable("budgets", null);
  showChart();
  showCommand(null);
}

function showCommand(command) {
  byId("reproduce").hidden = command === null;
  // Each option is a box, so that no line ends at one of its hyphens.
  const options = command?.split(/(?<= )(?=--)/) ?? [];
  byId("command").replaceChildren(...options.map((text) => element("span", text)));
}

function showWords(verdict, words) {
  document.body.dataset.verdict = verdict;
  byId("verdict").textContent = words.title;
  byId("headline").textContent = words.headline;
  byId("details").replaceChildren(...words.details.map((line) => element("li", line)));
  byId("grant-text").textContent = words.grant;
  byId("design-methods").textContent = words.methods;
}

function showChart() {
  const figure = byId("chart").closest("figure");
  figure.hidden = shownChart === null;
  const width = Math.max(figure.clientWidth, LEAST_CHART_WIDTH);
  byId("chart").replaceChildren(...(shownChart ? [drawChart(shownChart, width)] : []));
}

// A table is {columns, rows}: each column a [heading, CSS class], each row a text for each column.

function showTable(id, table) {
  byId(id).closest("figure").hidden = !table;
  if (!table) return byId(id).replaceChildren();
  const line = (tag, texts) => {
    const row = element("tr", "");
    row.append(...table.columns.map(([, className], place) => element(tag, texts[place], { className })));
    return row;
  };
  const [head, body] = [element("thead", ""), element("tbody", "")];
  head.append(line("th", table.columns.map(([heading]) => heading)));
  body.append(...table.rows.map((texts) => line("td", texts)));
  return byId(id).replaceChildren(head, body);
}

/** Of the study, or the stage, that the answer leads with. */
function partsTable(design) {
  const asked = design.question;
  const isStage = design.lead === "next_stage";
  const study = isStage ? design.next_stage : proposedBy(design);
  if (study === null) return null;
  const heading = { next_stage: "The next stage", fallback: "The study for the lesser claim" }[design.lead] ?? "The study";
  const columns = [[heading, ""], ["Usable samples", "number"], ["Patients to recruit", "number"]];
  if (asked.sample_cost !== null) columns.push(["Cost", "number"]);
  const cell = (count) => (count ? grouped(count) : "");
  const rows = (isStage ? stageParts(study) : studyParts(asked, study))
    .filter(([name, samples, , cost]) => samples > 0 || cost !== "0" || name === "Total")
    .map(([name, samples, patients, cost]) => [name, cell(samples), cell(patients), money(asked, cost)]);
  return { columns, rows };
}

function stageParts(next) {
  return [
    ["From the pilot", next.samples - next.new_samples, 0, "0"],
    ["New", next.new_samples, next.to_recruit, amount(next.cost)],
    ["Total", next.samples, next.to_recruit, amount(next.cost)],
  ];
}

function studyParts(asked, study) {
  const { cost } = study;
  const [fixed, centres, training, validation] = amounts([cost.fixed, cost.centres, cost.training, cost.validation]);
  const forTraining = new Costs(asked).withFailures(patientsFor(study.new_samples));
  const validated = study.validation?.patients ?? 0;
  return [
    ["Training, from the pilot", study.N - study.new_samples, 0, "0"],
    ["Training, new", study.new_samples, forTraining, training],
    ["Validation", validated, study.to_recruit - forTraining, validation],
    ["Opening centres", 0, 0, centres],
    ["Fixed", 0, 0, fixed],
    ["Total", study.N + validated, study.to_recruit, amount(totalOf(cost))],
  ];
}

function budgetsTable(inputs, asked) {
  const studies = roundSteps(frontierOf(inputs, asked)).map((choice) => protocolFacts(inputs, asked, protocolOf(choice)));
  const columns = [
    ["Budget", "number", "cost"],
    ["Training samples", "number", "N"],
    ["Counted reads", "number", "counted"],
    ["Validation patients", "number", "validation"],
    ["Expected score", "number", "estimate"],
    ["Assured score", "number", "assured"],
  ].filter(([, , fact]) => studies.some((study) => study[fact]));
  if (data.models.size > 1) columns.push(["Model", "prose", "choice"]);
  const rows = studies.map((study) => columns.map(([, , fact]) => study[fact] ?? "none"));
  return rows.length ? { columns, rows } : null;
}
