// The controls, and the keeping of their scenario: in the address, in a saved page and on paper.

// An answer waits for a pause in typing, so that half a number is not refused.
const TYPING_PAUSE_MS = 250;
const DECIMAL_MARK = (0.5).toLocaleString(navigator.language, { numberingSystem: "latn" })[1];

const controls = () => [...byId("controls").querySelectorAll("input, select")];
const control = (name) => byId("controls").elements[name];
const isTick = (field) => field.type === "checkbox";

/** The scenario that this file opens on. */
let opening;
let pendingUpdate = null;

// The scenario

function scenarioShown() {
  return Object.fromEntries(controls().map((field) => [field.name, isTick(field) ? field.checked : field.value]));
}

function showScenario(scenario) {
  for (const field of controls()) {
    const value = scenario[field.name];
    // A choice that this report lacks is shown and refused, so that no other stands in for it.
    if (field.options && ![...field.options].some((choice) => choice.value === value)) field.add(new Option(value, value));
    field[isTick(field) ? "checked" : "value"] = value;
    const isUnusual = isTick(field) ? !value : value !== "";
    if (isUnusual) field.closest("details")?.setAttribute("open", "");
  }
}

function scenarioInAddress() {
  const changes = new URLSearchParams(location.hash.slice(1));
  const scenario = { ...opening };
  for (const field of controls().filter(({ name }) => changes.has(name))) {
    scenario[field.name] = isTick(field) ? changes.get(field.name) === "true" : changes.get(field.name);
  }
  return scenario;
}

function keepInAddress(scenario) {
  const changes = Object.entries(portable(scenario, DECIMAL_MARK)).filter(([name, value]) => value !== opening[name]);
  byId("start-again").hidden = !changes.length;
  const address = new URL(location.href);
  address.hash = new URLSearchParams(changes);
  try {
    history.replaceState(null, "", address);
  } catch (problem) {
    // A notebook's frame has no address of its own.
    if (problem.name !== "SecurityError") throw problem;
  }
}

// The answer

function update() {
  clearTimeout(pendingUpdate);
  pendingUpdate = null;
  const scenario = scenarioShown();
  keepInAddress(scenario);
  nameByMetric(metricIn(scenario));
  for (const field of controls()) field.removeAttribute("aria-invalid");
  for (const button of document.querySelectorAll("[data-copies]")) button.textContent = "Copy";
  try {
    const { inputs, asked } = questionIn(scenario, DECIMAL_MARK);
    showAnswer(inputs, asked);
  } catch (problem) {
    refuse(problem);
  } finally {
    byId("answer").setAttribute("aria-busy", false);
  }
}

function updateSoon({ target }) {
  clearTimeout(pendingUpdate);
  byId("answer").setAttribute("aria-busy", true);
  pendingUpdate = setTimeout(update, target.type === "text" ? TYPING_PAUSE_MS : 0);
}

function finishUpdate() {
  if (pendingUpdate !== null) update();
}

function refuse(problem) {
  if (!(problem instanceof InputError)) {
    showRefusal(`The planner failed on this question (${problem}). “lcurve design” can answer it.`);
    throw problem;
  }
  const field = problem.control && control(problem.control);
  if (!field) return showRefusal(problem.message);
  field.setAttribute("aria-invalid", true);
  field.closest("details")?.setAttribute("open", "");
  return showRefusal(`${field.labels[0].querySelector("span").textContent}: ${problem.message}`);
}

/** The labels that depend on the score: which way is better, and whose prevalence it is. */
function nameByMetric(metric) {
  if (!metric) return;
  const { beyond, side } = metric.prevalences[0].facts;
  byId("beyond").textContent = beyond;
  byId("side").textContent = side;
  for (const choice of control("prevalence").options) {
    choice.text = metric.prevalences.find((setting) => prevalenceKey(setting) === choice.value)?.text ?? choice.text;
  }
}

/** The arrow keys move a claim or a target by the least difference that matters. */
function stepScore(event) {
  const direction = { ArrowUp: 1, ArrowDown: -1 }[event.key];
  const metric = metricIn(scenarioShown());
  if (!direction || !metric) return;
  event.preventDefault();
  const field = event.target;
  const inputs = inputsOf(metric.prevalences[0]);
  const typed = field.value.trim() ? portable({ [field.name]: field.value }, DECIMAL_MARK)[field.name] : null;
  const score = typed === null ? roundedDown(inputs, inputs.pilot_score, inputs.step) : tidy(Number(typed) + direction * inputs.step);
  if (!isPossible(inputs, score)) return;
  field.value = plainNumber(score);
  updateSoon(event);
}

// Taking it away

function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  element("a", "", { href, download: name }).click();
}

/** A copy of the page as it stands, so it shows this scenario with or without its script. */
function savePage() {
  finishUpdate();
  const scenario = portable(scenarioShown(), DECIMAL_MARK);
  const copy = document.documentElement.cloneNode(true);
  for (const field of copy.querySelectorAll("#controls :is(input, select)")) {
    const value = scenario[field.name];
    if (isTick(field)) field.defaultChecked = value;
    else if (field.options) for (const choice of field.options) choice.defaultSelected = choice.value === value;
    else field.defaultValue = value;
  }
  copy.querySelector("#every-control").disabled = true;
  copy.querySelector("body").classList.remove("live");
  for (const link of copy.querySelectorAll("a[download]")) link.removeAttribute("href");
  download("scenario.html", "text/html", `<!doctype html>\n${copy.outerHTML}`);
}

function saveChart() {
  finishUpdate();
  if (shownChart) download("chart.svg", "image/svg+xml", new XMLSerializer().serializeToString(byId("chart").firstChild));
}

async function copyText({ target: button }) {
  finishUpdate();
  const source = byId(button.dataset.copies);
  getSelection().selectAllChildren(source);
  const isCopied = await navigator.clipboard?.writeText(source.textContent).then(() => true, () => false);
  button.textContent = isCopied ? "Copied" : "Selected: press Ctrl+C";
}

/** Style sheets alone can do this only in the newest browsers. */
function unfoldForPrint() {
  finishUpdate();
  const folded = [...document.querySelectorAll("details:not([open])")];
  const setOpen = (isOpen) => folded.forEach((each) => each.toggleAttribute("open", isOpen));
  setOpen(true);
  addEventListener("afterprint", () => setOpen(false), { once: true });
}

// Starting

/** Numbers and sentences alone: no code is packed. */
async function embeddedData() {
  if (!globalThis.DecompressionStream) throw new Error("This browser is too old to unpack its data: use one from 2023 or later.");
  try {
    const bytes = Uint8Array.from(atob(byId("planner-data").textContent), (letter) => letter.charCodeAt(0));
    return await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
  } catch (cause) {
    throw new Error("Its data is damaged, as by a mail filter or an editor: ask for the file again.", { cause });
  }
}

async function startPlanner() {
  load(await embeddedData());
  opening = portable(scenarioShown(), DECIMAL_MARK);
  const open = (scenario) => {
    showScenario(scenario);
    update();
  };
  byId("every-control").disabled = false;
  byId("until-drawn")?.remove();
  document.body.classList.add("drawn");
  byId("controls").addEventListener("input", updateSoon);
  byId("controls").addEventListener("submit", (event) => event.preventDefault());
  for (const name of ["validate_above", "target"]) control(name).addEventListener("keydown", stepScore);
  byId("save-page").addEventListener("click", savePage);
  byId("save-chart").addEventListener("click", saveChart);
  byId("start-again").addEventListener("click", () => open(opening));
  addEventListener("hashchange", () => open(scenarioInAddress()));
  addEventListener("resize", showChart);
  open(scenarioInAddress());
}

async function start() {
  for (const link of document.querySelectorAll("a[download]")) link.href = link.closest("figure").querySelector("img").src;
  for (const button of document.querySelectorAll("[data-copies]")) button.addEventListener("click", copyText);
  addEventListener("beforeprint", unfoldForPrint);
  try {
    if (byId("controls")) await startPlanner();
    document.body.classList.add("live");
  } catch (problem) {
    Object.assign(byId("still"), { textContent: `The planner could not start. ${problem.message}`, className: "warning" });
  }
}

start();
