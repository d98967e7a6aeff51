// From what was typed to a question, and from that to a command. It refuses what question.py does.
// A scenario holds the value of each control, by name: text, or true or false.

/** A refusal that one control can mend. */
class ControlError extends InputError {
  constructor(control, message) {
    super(message);
    this.control = control;
  }
}

// Numbers as people write them

const POWERS = { "": 0, k: 3, K: 3, M: 6, "%": -2 };
/** As in 60,000 or 1.250, where the mark may group thousands or begin the decimals. */
const AMBIGUOUS = /^-?[1-9]\d{0,2}([.,])\d{3}$/;
const UNGROUPED = /^(?<whole>-?\d*)(?:[.,](?<decimals>\d*))?$/;
const GROUPED = /^(?<whole>-?[1-9]\d{0,2}(?<mark>[.,'’\s])\d{3}(?:\k<mark>\d{3})*)(?:(?!\k<mark>)[.,](?<decimals>\d*))?$/;

/** As text that reads the same in every locale. */
function plainNumber(value) {
  const text = value.toLocaleString("en-US", { useGrouping: false, maximumSignificantDigits: 15 });
  return AMBIGUOUS.test(text) ? `${text}0` : text;
}

/** `decimalMark` is that of the reader's locale. */
function readNumber(text, kind, decimalMark) {
  const [, digits, suffix] = text.trim().replace("−", "-").match(/^(.*?)\s*([kKM%]?)$/s);
  const ambiguousMark = digits.match(AMBIGUOUS)?.[1];
  const isThousands = Boolean(kind.isAmount) && !suffix;
  // What the control is for must agree with the locale.
  if (ambiguousMark && (ambiguousMark === decimalMark) === isThousands) {
    const readings = ["", "."].map((mark) => plainNumber(Number(digits.replace(ambiguousMark, mark))) + suffix);
    throw new InputError(`“${text}” can be read in two ways. Write ${readings.join(" or ")}.`);
  }
  const found = ambiguousMark && isThousands ? digits.match(GROUPED) : (digits.match(UNGROUPED) ?? digits.match(GROUPED));
  if (!found || !/\d/.test(digits) || !kind.suffixes.includes(suffix)) {
    throw new InputError(`“${text}” is not a number. Write it like ${kind.example}.`);
  }
  const whole = found.groups.whole.replace(/[^-\d]/g, "");
  const scaled = (power) => Number(`${whole}.${found.groups.decimals ?? ""}0e${power}`);
  if (!kind.isPercent) return scaled(POWERS[suffix]);
  if (!suffix && scaled(0) > 0 && scaled(0) <= 1) {
    throw new InputError(`“${text}” can be read in two ways. Write ${plainNumber(scaled(2))}% or ${plainNumber(scaled(0))}%.`);
  }
  return scaled(POWERS["%"]);
}

const AMOUNT = { isAmount: true, suffixes: "kKM", example: "150.50, 60000 or 60k" };
const SCORE = { suffixes: "%", example: "0.75" };
const PERCENT = { isPercent: true, suffixes: "%", example: "80%" };
const COUNT = { isAmount: true, suffixes: "", example: "6" };

const FINITE = [Number.isFinite, "a finite number"];
const POSITIVE = [(value) => value > 0 && value < Infinity, "a finite number above 0"];
const PRICE = [(value) => value >= 0 && value <= C.MOST_PRICE, "a price from 0 to a million million"];

/** For each option that is typed: its kind, and what is allowed. */
const NUMBERS = {
  validate_above: [SCORE, FINITE],
  target: [SCORE, FINITE],
  assurance: [PERCENT, [(value) => value >= 0.5 && value < 1, "from 50% to below 100%"]],
  budget: [AMOUNT, POSITIVE],
  sample_cost: [AMOUNT, PRICE],
  million_reads_cost: [AMOUNT, PRICE],
  patient_cost: [AMOUNT, PRICE],
  fixed_cost: [AMOUNT, PRICE],
  site_cost: [AMOUNT, PRICE],
  failure_rate: [PERCENT, [(value) => value >= 0 && value < 1, "from 0% to below 100%"]],
  counted_share: [PERCENT, [(value) => value > 0 && value <= 1, "above 0% and at most 100%"]],
  half_width: [SCORE, POSITIVE],
  sites: [COUNT, [(value) => value >= 1 && Number.isSafeInteger(value), "a whole number of centres, from 1 up"]],
  site_sd: [SCORE, [(value) => value >= 0 && value < Infinity, "a standard deviation of 0 or more"]],
};

function numberIn(name, text, decimalMark) {
  if (!text.trim()) return data.defaults[name];
  const [kind, [isAllowed, wanted]] = NUMBERS[name];
  try {
    const value = readNumber(text, kind, decimalMark);
    if (!isAllowed(value)) throw new InputError(`Give ${wanted}.`);
    return value;
  } catch (problem) {
    throw problem instanceof InputError ? new ControlError(name, problem.message) : problem;
  }
}

/** With each number that can be read written so that a colleague's browser reads it alike. */
function portable(scenario, decimalMark) {
  const rewritten = { ...scenario };
  for (const [name, [kind]] of Object.entries(NUMBERS)) {
    if (!scenario[name]?.trim()) continue;
    try {
      const value = readNumber(scenario[name], kind, decimalMark);
      rewritten[name] = kind.isPercent ? `${plainNumber(100 * value)}%` : plainNumber(value);
    } catch (problem) {
      if (!(problem instanceof InputError)) throw problem;
    }
  }
  return rewritten;
}

// The question

const metricIn = (scenario) => data.metrics.find((metric) => metric.text === scenario.metric);
const prevalenceKey = (setting) => (setting.options.prevalence === null ? "" : plainNumber(setting.options.prevalence));

function settingIn(scenario) {
  const metric = metricIn(scenario);
  if (!metric) throw new ControlError("metric", "This report does not hold that score. Choose another.");
  const setting = metric.prevalences.find((each) => prevalenceKey(each) === scenario.prevalence);
  if (setting) return setting;
  throw new ControlError("prevalence", `${metric.text} cannot be promised at that prevalence. Choose the pilot's, or another score.`);
}

/** The inputs of the design, and the question to ask of them. */
function questionIn(scenario, decimalMark) {
  const setting = settingIn(scenario);
  const asked = {
    ...data.asked,
    ...setting.options,
    model: scenario.model || null,
    currency: scenario.currency.trim(),
    reuse_pilot: scenario.reuse_pilot ?? data.asked.reuse_pilot,
    validation: scenario.validation !== "none",
    validation_sampling: scenario.validation === "none" ? data.defaults.validation_sampling : scenario.validation,
  };
  for (const name of Object.keys(NUMBERS).filter((each) => each in scenario)) {
    asked[name] = numberIn(name, scenario[name], decimalMark);
  }
  const inputs = inputsOf(setting);
  checkTogether(asked);
  checkAgainstMetric(inputs, asked);
  return { inputs, asked };
}

function checkTogether(asked) {
  const needsSampleCost = ["million_reads_cost", "patient_cost", "fixed_cost", "site_cost", "currency"];
  if (asked.sample_cost === null && needsSampleCost.some((name) => asked[name])) {
    throw new ControlError("sample_cost", "Give this too, since a design weighs it against the other costs.");
  }
  if (asked.site_cost && asked.sites === null) {
    throw new ControlError("sites", "Give their number, or clear the cost of a centre.");
  }
  if (asked.half_width !== null && asked.validate_above !== null) {
    throw new ControlError("half_width", "The claim to show already sizes the validation. Clear one of the two.");
  }
  const sizing = ["validate_above", "half_width", "sites"].find((name) => asked[name] !== null);
  if (sizing && !asked.validation) {
    throw new ControlError(sizing, "This needs a validation. Clear it, or choose whom to validate on.");
  }
  if (asked.model !== null && !data.models.has(asked.model)) {
    throw new ControlError("model", "This report has no design for that model. Choose another.");
  }
}

function checkAgainstMetric(inputs, asked) {
  const { metric } = inputs;
  for (const name of ["validate_above", "target"]) {
    if (asked[name] === null || isPossible(inputs, asked[name])) continue;
    const ends = [["above", metric.low], ["below", metric.high]].filter(([, end]) => Number.isFinite(end));
    const allowed = ends.map(([side, end]) => `${side} ${end}`).join(" and ");
    throw new ControlError(name, `For ${metric.title}, give a number ${allowed}.`);
  }
  if (metric.is_share && asked.half_width >= 0.5) {
    throw new ControlError("half_width", "Give a fraction above 0 and below 0.5, such as 0.05.");
  }
  if (!Object.hasOwn(inputs.precisions, asked.validation_sampling)) {
    throw new ControlError("validation", `Cases and controls cannot measure ${metric.title}. Choose consecutive patients, or a score of one class.`);
  }
}

// The command

const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u;

/** One word for a POSIX shell. */
function quoted(text) {
  if (/^[\w.,+:/-]+$/.test(text)) return text;
  if (!UNPRINTABLE.test(text)) return `'${text.replaceAll("'", "'\\''")}'`;
  // A terminal would obey these if they were pasted, so every byte is spelt out.
  const bytes = [...new TextEncoder().encode(text)];
  return `$'${bytes.map((byte) => `\\x${byte.toString(16).padStart(2, "0")}`).join("")}'`;
}

/** To run in the folder of the results, which the page does not name. A Python function has none. */
function commandFor(inputs, asked) {
  if (inputs.metric.is_users_own) return null;
  const words = ["lcurve", hasGoal(asked) ? "design" : "frontier", "."];
  for (const [name, flag] of Object.entries(data.flags)) {
    const value = asked[name];
    if (value === data.defaults[name]) continue;
    if (value === false) words.push(flag.replace("--", "--no-"));
    else words.push(flag, quoted(String(value)));
  }
  return words.join(" ");
}
