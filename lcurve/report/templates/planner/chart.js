// The planner's one chart, drawn as SVG that also stands alone in a file.

const SVG = "http://www.w3.org/2000/svg";
const [INK, MUTED, RULE] = ["#22272e", "#5b6470", "#e3e6ea"];
const DASHES = ["none", "7 3", "2 3", "8 3 2 3"];
const FONT_SIZE = 12;
const LINE_HEIGHT = 17;
// A generous mean, since text cannot be measured before it is on the page.
const LETTER_WIDTH = 6.8;
const MARGIN = { left: 56, right: 22, below: 44 };
const PLOT_HEIGHT = 190;
const KEY_WIDTH = 30;
const PIXELS_PER_TICK = 90;

// What is drawn

/** A title, axes, and `lines` of [cost, height] points; null if there is nothing to draw. */
function chartOf(inputs, asked, design) {
  if (design?.verdict === "trivial") return null;
  const goal = { target: asked.target, bar: asked.validate_above };
  const chart = hasAim(goal) ? chanceChart(inputs, asked, design, goal) : scoreChart(inputs, asked, design);
  if (!chart.lines.length) return null;
  const currency = asked.currency && ` (${asked.currency})`;
  const xTitle = asked.sample_cost === null ? "New samples, with validation" : `Cost of the whole study${currency}`;
  return { ...chart, xTitle, budget: asked.budget };
}

function chanceChart(inputs, asked, design, goal) {
  const studies = [design.protocol, design.unlimited, design.closest, design.even_odds].filter(Boolean);
  const marked = studies.map((study) => totalOf(study.cost));
  const mostCost = C.COSTS_BEYOND * greatest([...marked, asked.budget ?? 0, design.cheapest, 1]);
  // With no study to show, the chart goes on to the most promising one.
  const lastCost = marked.length ? mostCost : Math.max(mostCost, costOf(new Search(inputs, asked).promising(goal, null)));
  const lines = [];
  for (const [place, [model, { choice }]] of [...data.models].entries()) {
    if ((asked.model ?? model) !== model || !inputs.rows.some((row) => row.model === model)) continue;
    const search = new Search(inputs, { ...asked, model });
    const { leastCost } = search;
    if (leastCost > lastCost) continue;
    // Closer together at first, where the chance rises fastest.
    const spread = range(C.COSTS_DRAWN + 1).map((step) => leastCost + (lastCost - leastCost) * (step / C.COSTS_DRAWN) ** 2);
    const costs = [...spread, ...marked.filter((cost) => cost >= leastCost)].sort((a, b) => a - b);
    lines.push({ name: choice, place, points: costs.map((cost) => [cost, 100 * search.bestChance(goal, cost, false)]) });
  }
  const study = design.protocol ?? design.unlimited;
  const [beyond, side] = [inputs.facts.beyond, inputs.facts.side];
  const aims = [goal.bar !== null && `shown to be ${beyond} ${goal.bar}`, goal.target !== null && `truly ${side} ${goal.target}`];
  return {
    title: `The best chance that each cost buys: ${inputs.metric.title} ${aims.filter(Boolean).join(" and ")}`,
    yTitle: "Chance of success",
    yRange: [0, 100],
    ySuffix: "%",
    lines,
    level: 100 * asked.assurance,
    point: study && [totalOf(study.cost), 100 * study.chance],
  };
}

function scoreChart(inputs, asked, design) {
  const steps = frontierOf(inputs, asked).map((choice) => [costOf(choice), choice.offers.scoreWith(choice.row, asked.assurance)]);
  const points = steps.flatMap((step, place) => (place ? [[step[0], steps[place - 1][1]], step] : [step]));
  const scores = steps.map(([, score]) => score);
  const study = design?.protocol;
  return {
    title: `The ${inputs.metric.title} that each cost assures, with a chance of ${significant(100 * asked.assurance)}%`,
    yTitle: "Assured score",
    yRange: [least(scores) - inputs.step / 2, greatest(scores) + inputs.step / 2],
    ySuffix: "",
    lines: steps.length > 1 ? [{ name: "The best study for the cost", place: 0, points }] : [],
    level: null,
    point: study && [totalOf(study.cost), study.assured],
  };
}

// How it is drawn

function shape(tag, attributes, text = "") {
  const made = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

/** About `count` round values between two ends. */
function ticks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((times) => times * power >= rough * (1 - C.TOLERANCE));
  const first = Math.ceil(low / step);
  return range(Math.floor(high / step) - first + 1).map((place) => (first + place) * step);
}

function wrapped(text, width) {
  const letters = Math.floor(width / LETTER_WIDTH);
  return text.match(new RegExp(`\\S.{0,${letters - 1}}(?=\\s|$)|\\S{${letters}}`, "gu"));
}

const compact = (cost) => cost.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 }).replace("K", "k");
const lineStyle = (place) => ({
  stroke: data.palette[place % data.palette.length],
  "stroke-dasharray": DASHES[place % DASHES.length],
  "stroke-width": 2.2,
  fill: "none",
});
const LEVEL_STYLE = { stroke: INK, "stroke-dasharray": "1 3" };
const BUDGET_STYLE = { stroke: MUTED, "stroke-dasharray": "6 4" };
const dot = (cx, cy) => shape("circle", { cx, cy, r: 5.5, fill: INK, stroke: "white", "stroke-width": 2 });

function drawChart(chart, width) {
  const titleLines = wrapped(chart.title, 0.9 * width);
  const top = (titleLines.length + 1) * LINE_HEIGHT;
  const frame = { left: MARGIN.left, right: width - MARGIN.right, top, bottom: top + PLOT_HEIGHT };
  const title = titleLines.map((line, place) =>
    shape("text", { y: (place + 0.8) * LINE_HEIGHT, "font-weight": 600, "font-size": FONT_SIZE + 1 }, line),
  );
  const [legend, height] = drawLegend(chart, width, frame.bottom + MARGIN.below);
  const svg = shape("svg", {
    viewBox: `0 0 ${width} ${height}`,
    width,
    height,
    role: "img",
    "aria-label": chart.title,
    "font-family": "system-ui, Helvetica, Arial, sans-serif",
    "font-size": FONT_SIZE,
    fill: INK,
  });
  svg.append(shape("rect", { width, height, fill: "white" }), ...title, ...drawPlot(chart, frame), ...legend);
  return svg;
}

function drawPlot(chart, { left, right, top, bottom }) {
  const mostCost = greatest(chart.lines.map((line) => line.points.at(-1)[0]), chart.budget ?? 0);
  const [low, high] = chart.yRange;
  const x = (cost) => (left + ((right - left) * cost) / mostCost).toFixed(1);
  const y = (height) => (bottom - ((bottom - top) * (height - low)) / (high - low)).toFixed(1);
  const across = (height, style) => shape("line", { x1: left, x2: right, y1: y(height), y2: y(height), ...style });
  const label = (place, text) => shape("text", { "text-anchor": "middle", fill: MUTED, ...place }, text);

  const shapes = [];
  for (const tick of ticks(low, high, 5)) {
    const place = { x: left - 6, y: y(tick), dy: "0.35em", "text-anchor": "end" };
    shapes.push(across(tick, { stroke: RULE }), label(place, significant(tick, 6) + chart.ySuffix));
  }
  for (const tick of ticks(0, mostCost, Math.max((right - left) / PIXELS_PER_TICK, 4))) {
    shapes.push(shape("line", { x1: x(tick), x2: x(tick), y1: bottom, y2: bottom + 4, stroke: MUTED }));
    shapes.push(label({ x: x(tick), y: bottom + LINE_HEIGHT }, compact(tick)));
  }
  shapes.push(across(low, { stroke: MUTED }));
  shapes.push(label({ x: (left + right) / 2, y: bottom + 2 * LINE_HEIGHT }, chart.xTitle));
  shapes.push(label({ transform: `translate(${FONT_SIZE} ${(top + bottom) / 2}) rotate(-90)` }, chart.yTitle));

  if (chart.level !== null) shapes.push(across(chart.level, LEVEL_STYLE));
  if (chart.budget !== null) {
    shapes.push(shape("line", { x1: x(chart.budget), x2: x(chart.budget), y1: top, y2: bottom, ...BUDGET_STYLE }));
  }
  for (const line of chart.lines) {
    const points = line.points.map(([cost, height]) => `${x(cost)},${y(height)}`).join(" ");
    shapes.push(shape("polyline", { points, ...lineStyle(line.place) }));
  }
  if (chart.point) shapes.push(dot(x(chart.point[0]), y(chart.point[1])));
  return shapes;
}

/** Under the plot, where no line can cross a label. Returns its shapes, and where it ends. */
function drawLegend(chart, width, top) {
  const stroke = (style) => (x, y) => shape("line", { x1: x, x2: x + KEY_WIDTH - 6, y1: y, y2: y, ...style });
  const entries = chart.lines.map((line) => [line.name, stroke(lineStyle(line.place))]);
  if (chart.point) entries.push(["This study", (x, y) => dot(x + KEY_WIDTH / 2 - 3, y)]);
  if (chart.level !== null) entries.push(["The chance asked for", stroke(LEVEL_STYLE)]);
  if (chart.budget !== null) entries.push(["The budget", stroke(BUDGET_STYLE)]);

  const shapes = [];
  let [x, y] = [0, top + LINE_HEIGHT / 2];
  for (const [name, key] of entries) {
    const needed = KEY_WIDTH + LETTER_WIDTH * (name.length + 1);
    if (x > 0 && x + needed > width) [x, y] = [0, y + LINE_HEIGHT];
    shapes.push(key(x, y));
    for (const [place, line] of wrapped(name, width - KEY_WIDTH).entries()) {
      if (place > 0) y += LINE_HEIGHT;
      shapes.push(shape("text", { x: x + KEY_WIDTH, y, dy: "0.35em" }, line));
    }
    x += needed;
  }
  return [shapes, y + LINE_HEIGHT];
}
