// What planner.py embedded, as the inputs of a design. It follows inputs.py, scale.py and belief.py.

/** The embedded data, and the constants of Python's modules. */
let data;
let C;
let studentQuantile;

/** A question that cannot be answered. Its message is for the reader. */
class InputError extends Error {}

function load(embedded) {
  data = embedded;
  C = data.constants;
  data.models = new Map(data.models);
  studentQuantile = inverse((t) => studentCdf(t, C.TAIL_DEGREES), 1e3);
  for (const list of data.lists) {
    for (let place = 1; place < list.length; place++) list[place] += list[place - 1];
  }
}

/** For one of a metric's `prevalences`. */
function inputsOf(setting) {
  const view = data.views[setting.view];
  view.rows ??= candidateRows(view);
  const metric = { ...view.metric, low: view.metric.low ?? -Infinity, high: view.metric.high ?? Infinity };
  return { ...view, ...setting, metric, gains: new Map(view.gains), pilot: data.pilot };
}

function candidateRows(view) {
  const rows = view.curves.flatMap((curve) =>
    data.lists[curve.sizes].map((N) => ({ ...curve, N, depth: curve.depth ?? Infinity, reads: curve.reads ?? NaN })),
  );
  rows.forEach((row, place) => {
    const stored = (name) => data.lists[view.columns[name]][place];
    row.place = place;
    row.centre = stored("centre") / 10 ** C.CENTRE_DECIMALS;
    for (const name of ["below", "above", "level_sd", "gain_sd", "cutoff_sd"]) {
      row[name] = stored(name) / 10 ** C.SPREAD_DECIMALS;
    }
    for (const name of ["estimate", "lower", "upper"]) row[name] = stored(name) * view.step;
    row.extrapolated = Boolean(stored("extrapolated"));
    row.expected = valueOf(view.scale, row.centre);
  });
  return rows;
}

// Scores

function lead(inputs, score) {
  return inputs.baseline === null ? Infinity : inputs.sign * (score - inputs.baseline);
}

function roundedDown(inputs, score, step) {
  return tidy(inputs.sign * Math.floor((inputs.sign * score) / step + C.TOLERANCE) * step);
}

const meritOf = (inputs, score) => inputs.sign * roundedDown(inputs, score, inputs.step / C.RESOLUTION);
const isPerfectBaseline = (inputs) => inputs.baseline !== null && inputs.baseline === inputs.metric.best;

function angleOf(scale, value) {
  if (scale.kind === "open") return Math.atan(value / scale.unit);
  if (scale.kind === "share") return Math.asin(Math.sqrt(clip(value, 0, 1)));
  const loss = Math.max((value - scale.best) / scale.unit, 0);
  return Math.max(Math.asin(Math.sqrt(0.5 ** loss)), C.LEAST_ANGLE);
}

function valueOf(scale, angle) {
  if (scale.kind === "open") {
    const steepest = C.PERFECT - C.LEAST_ANGLE;
    return scale.unit * Math.tan(clip(angle, -steepest, steepest));
  }
  if (scale.kind === "share") return Math.sin(clip(angle, 0, C.PERFECT)) ** 2;
  return scale.best - scale.unit * Math.log2(Math.sin(clip(angle, C.LEAST_ANGLE, C.PERFECT)) ** 2);
}

// A row's belief about its own model

function studentScale(row, isBelow) {
  return Math.max(isBelow ? row.below : row.above, C.LEAST_SD) * Math.sqrt((C.TAIL_DEGREES - 2) / C.TAIL_DEGREES);
}

const chanceOf = (row, angle) => studentCdf((row.centre - angle) / studentScale(row, angle < row.centre), C.TAIL_DEGREES);
const quantileOf = (row, share) => row.centre + studentQuantile(share) * studentScale(row, share < 0.5);

// Samples and their costs, as costs.py has them

const patientsFor = (samples) => Math.ceil((samples * data.pilot.patients) / data.pilot.samples);

class Costs {
  constructor(asked) {
    this.asked = asked;
    this.countedShare = asked.counted_share || data.pilot.counted_share;
    this.paidSamples = asked.reuse_pilot && data.pilot.is_own ? data.pilot.samples : 0;
    this.ofCentres = (asked.sites ?? 0) * asked.site_cost;
  }

  newSamples(N) {
    return Math.max(N - this.paidSamples, 0);
  }

  withFailures(usable) {
    return Math.ceil(usable / (1 - this.asked.failure_rate) - C.TOLERANCE) + 0;
  }

  perSample(reads) {
    const sequenced = (reads || 0) / (this.countedShare || 1);
    return (this.asked.sample_cost ?? 1) + this.asked.million_reads_cost * (sequenced / 1e6);
  }

  of(samples, patients, reads) {
    return this.withFailures(samples) * this.perSample(reads) + this.withFailures(patients) * this.asked.patient_cost;
  }

  ofSamples(samples, reads) {
    return this.of(samples, patientsFor(samples), reads);
  }
}
