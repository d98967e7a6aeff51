// A design in words: wording.py, design_facts.py and verdicts.py.

const PLACEHOLDER = /\{([\w.]+)\}/g;

// Numbers

const grouped = (value) => value.toLocaleString("en-US", { maximumFractionDigits: 20 });
const significant = (value, digits = 12) => grouped(Number(value.toPrecision(digits)) + 0);
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
const joined = (items) => (items.length > 1 ? `${items.slice(0, -1).join(", ")} and ${items.at(-1)}` : items[0]);
const wholePercent = (whole) => (whole > 99 ? ">99%" : whole < 1 ? "<1%" : `${whole}%`);
const percent = (share) => wholePercent(nearest(100 * share));
const amount = (cost) => amounts([cost])[0];

function amounts(parts) {
  const totals = parts.map((_, place) => sum(parts.slice(0, place + 1)));
  const perUnit = totals.at(-1) >= C.SMALLEST_WHOLE_AMOUNT ? 1 : 100;
  const rounded = totals.map((total) => Math.ceil(Number((total * perUnit).toFixed(6))));
  return rounded.map((total, place) => significant((total - (rounded[place - 1] ?? 0)) / perUnit, 15));
}

function money(asked, text) {
  if (asked.sample_cost === null) return `${text} new samples`;
  return asked.currency + ([...asked.currency].length > 1 ? " " : "") + text;
}

function scoreText(inputs, value) {
  const decimals = Math.max(0, Math.round(-Math.log10(inputs.step)));
  return (nearest(value / inputs.step) * inputs.step + 0).toFixed(decimals);
}

function aboutReads(reads) {
  const lastDigit = 10 ** Math.max(String(nearest(reads)).length - 2, 0);
  const rounded = nearest(reads / lastDigit) * lastDigit;
  return rounded >= 1e6 ? `${rounded / 1e6}M` : rounded >= 1e3 ? `${rounded / 1e3}k` : `${rounded}`;
}

// Samples

function samplesText(samples, more = "") {
  const text = counted(samples, `${more}sample`);
  const patients = patientsFor(samples);
  return patients === samples ? text : `${text} from ${counted(patients, "patient")}`;
}

/** Shared out as the pilot's are, by largest remainder. */
function casesText(samples) {
  const { pilot } = data;
  if (!pilot.strata.length) return null;
  const parts = pilot.strata.map(([name, count]) => ({
    name,
    cases: Math.floor((samples * count) / pilot.samples),
    remainder: (samples * count) % pilot.samples,
  }));
  const left = samples - sum(parts.map((part) => part.cases));
  for (const part of [...parts].sort((a, b) => b.remainder - a.remainder).slice(0, left)) part.cases += 1;
  if (!pilot.has_events) return joined(parts.map((part) => `${grouped(part.cases)} ${part.name}`));
  const of = (name) => grouped(parts.find((part) => part.name === name).cases);
  return `${of("event")} with an event and ${of("censored")} without`;
}

function samplesWithCases(samples, more = "") {
  const cases = casesText(samples);
  return samplesText(samples, more) + (cases === null ? "" : ` (${cases})`);
}

// Facts

function goalFacts({ target, bar }) {
  return { target: target === null ? null : significant(target), bar: bar === null ? null : significant(bar) };
}

function questionFacts(inputs, asked) {
  const costs = new Costs(asked);
  const price = (value) => money(asked, significant(value));
  const share = (value) => value > 0 && `${nearest(1e3 * value) / 10}%`;
  return {
    has_goal: hasGoal(asked),
    seeks_cheapest: asked.target !== null || asked.budget === null,
    has_validation: asked.validation,
    is_priced: asked.sample_cost !== null,
    paid_samples: costs.paidSamples > 0 && grouped(costs.paidSamples),
    budget: asked.budget !== null && price(asked.budget),
    only_model: asked.model !== null && data.models.get(asked.model).method,
    sites: asked.sites !== null && counted(asked.sites, "centre"),
    site_sd: significant(siteSd(inputs, asked), 2),
    sample_cost: asked.sample_cost !== null && price(asked.sample_cost),
    patient_cost: asked.patient_cost > 0 && price(asked.patient_cost),
    million_reads_cost: asked.million_reads_cost > 0 && price(asked.million_reads_cost),
    site_cost: asked.site_cost > 0 && price(asked.site_cost),
    assurance: share(asked.assurance),
    failure_rate: share(asked.failure_rate),
    counted_share: share(costs.countedShare),
  };
}

function designFacts(design) {
  const { inputs, question: asked, new_site: site } = design;
  const facts = {
    [`is_${design.verdict}`]: true,
    [`leads_with_${design.lead}`]: true,
    is_short: ["undecided", "out_of_reach"].includes(design.verdict),
    has_costs: design.verdict !== "trivial",
    pilot_outlook: null,
    fewest_sites: design.fewest_sites > 1 && grouped(design.fewest_sites),
    ...inputs.gains.get(proposedBy(design)?.model),
  };
  if (asked.budget !== null && design.cheapest > asked.budget) {
    facts.cheapest = `${asked.sample_cost === null ? "needs" : "costs"} ${money(asked, amount(design.cheapest))}`;
  }
  if (site) {
    const [estimate, lower, upper] = [site.estimate, site.lower, site.upper].map((score) => scoreText(inputs, score));
    facts.new_site = `${estimate}, anywhere from ${lower} to ${upper}`;
  }
  return facts;
}

function depthFacts(asked, { depth, reads }) {
  if (Number.isNaN(reads)) return {};
  const { countedShare } = new Costs(asked);
  const isFull = depth === Infinity;
  return {
    is_full: isFull,
    counted: aboutReads(isFull ? reads : depth),
    sequenced: countedShare && aboutReads(reads / countedShare),
  };
}

function partsText(asked, cost) {
  if (asked.sample_cost === null || totalOf(cost) === 0) return null;
  const parts = [cost.fixed, cost.centres, cost.training, cost.validation];
  const names = ["fixed", "for opening centres", "for new training samples", "for validation"];
  const texts = amounts(parts).map((text, place) => `${money(asked, text)} ${names[place]}`);
  return joined(texts.filter((_, place) => parts[place]));
}

function validationFacts(plan) {
  if (plan === null) return {};
  return {
    validation: grouped(plan.patients),
    recruited: grouped(plan.recruited),
    is_case_control: plan.sampling === "case-control",
    half_width: significant(plan.half_width, 2),
    validation_cases: plan.cases !== null && grouped(plan.cases),
    validation_controls: plan.cases !== null && grouped(plan.patients - plan.cases),
    slope_half_width: plan.slope_half_width?.toFixed(2),
    for_calibration: plan.slope_half_width !== null && grouped(plan.patients_for_calibration),
  };
}

function protocolFacts(inputs, asked, protocol) {
  const { cost } = protocol;
  const recalls = inputs.recalls
    .map(([name, list]) => [name, data.lists[list][protocol.place]])
    .filter(([, whole]) => whole >= 0)
    .map(([name, whole]) => `${name} ${wholePercent(whole)}`);
  return {
    N: grouped(protocol.N),
    samples: samplesText(protocol.N),
    cases: casesText(protocol.N),
    new: protocol.new_samples > 0 && grouped(protocol.new_samples),
    to_recruit: protocol.to_recruit > 0 && counted(protocol.to_recruit, "new patient"),
    reads_genes: protocol.reads_genes,
    is_largest: inputs.max_N === protocol.N,
    is_extrapolated: protocol.extrapolated,
    is_sized_by_covariates: protocol.is_sized_by_covariates,
    estimate: scoreText(inputs, protocol.estimate),
    lower: scoreText(inputs, protocol.lower),
    upper: scoreText(inputs, protocol.upper),
    assured: scoreText(inputs, roundedDown(inputs, protocol.assured, inputs.step)),
    chance: protocol.chance !== null && percent(protocol.chance),
    recalls: recalls.join(", ") || null,
    cost: money(asked, amount(totalOf(cost))),
    is_free: totalOf(cost) === 0,
    parts: partsText(asked, cost),
    has_parts: [cost.fixed, cost.centres, cost.training, cost.validation].filter(Boolean).length > 1,
    pilot_credit: cost.pilot_credit > 0 && money(asked, amount(cost.pilot_credit)),
    ...goalFacts(protocol),
    ...depthFacts(asked, protocol),
    ...validationFacts(protocol.validation),
    ...data.models.get(protocol.model),
  };
}

function stageFacts(asked, nextStage) {
  return {
    ...depthFacts(asked, nextStage),
    samples: samplesWithCases(nextStage.samples),
    more: samplesWithCases(nextStage.new_samples, "more "),
    cost: money(asked, amount(nextStage.cost)),
    chance: percent(nextStage.chance),
  };
}

/** By the names under which the sentences know them. */
function studiesFacts(design) {
  const { inputs, question: asked } = design;
  const protocols = {
    plan: proposedBy(design),
    closest: design.closest,
    fallback: design.fallback,
    even: design.even_odds,
    other: design.case_control,
    clinical: design.clinical,
    in_hand: design.in_hand,
  };
  const studies = Object.entries(protocols)
    .filter(([, protocol]) => protocol)
    .map(([name, protocol]) => [name, protocolFacts(inputs, asked, protocol)]);
  return design.next_stage ? [...studies, ["next", stageFacts(asked, design.next_stage)]] : studies;
}

// Sentences

function fill(rules, facts) {
  const known = new Map(Object.entries(facts).filter(([, fact]) => fact || fact === ""));
  for (const [phrase, conditions, text] of rules) {
    const needs = [...conditions.split(" ").filter(Boolean), ...[...text.matchAll(PLACEHOLDER)].map((found) => found[1])];
    if (needs.every((need) => known.has(need.replace("!", "")) !== need.startsWith("!"))) {
      known.set(phrase, (known.get(phrase) ?? "") + text.replace(PLACEHOLDER, (_, name) => known.get(name)));
    }
  }
  return Object.fromEntries(known);
}

/** For a design or, if that is null, for what the pilot shows. */
function wordsFor(inputs, asked, design) {
  const facts = { ...data.facts, ...inputs.facts, ...questionFacts(inputs, asked) };
  const answer = fill(data.rules.goal, { ...facts, ...goalFacts({ target: asked.target, bar: asked.validate_above }) });
  if (design !== null) {
    Object.assign(answer, designFacts(design));
    for (const [name, study] of studiesFacts(design)) {
      const phrases = fill(data.rules.study, fill(data.rules.goal, { ...facts, ...study }));
      for (const [key, phrase] of Object.entries(phrases)) answer[`${name}.${key}`] = phrase;
    }
  }
  const phrases = fill(data.rules.answer, answer);
  return {
    title: phrases.title,
    headline: phrases.headline.trim(),
    details: phrases.details.split("\n").map((line) => line.trim()).filter(Boolean),
    grant: phrases.grant.trim(),
    methods: phrases.methods.trim(),
  };
}
