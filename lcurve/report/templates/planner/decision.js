// From the inputs and a question to a design: decision.py, next_stage.py and frontier.py.
// `asked` has the fields of Python's Question, with null for None.

const hasGoal = (asked) => [asked.validate_above, asked.target, asked.budget].some((value) => value !== null);
const isPossible = (inputs, score) => inputs.metric.low < score && score < inputs.metric.high;
const proposedBy = (design) =>
  ({ protocol: design.protocol, budget: design.unlimited, fallback: design.fallback })[design.lead] ?? null;

function decide(inputs, asked) {
  const goal = { target: asked.target, bar: asked.validate_above };
  const design = { verdict: "undecided", lead: "nothing", question: asked, inputs };
  if (hasAim(goal) && isTrivial(inputs, goal)) return { ...design, verdict: "trivial" };

  const search = searchFor(inputs, asked);
  Object.assign(design, hasAim(goal) ? forGoal(search, goal) : forBudget(search), { cheapest: search.leastCost });
  const proposed = proposedBy(design);
  if (proposed === null) return design;
  if (hasAim(goal) && design.lead !== "fallback") Object.assign(design, alternatives(design, goal, proposed));
  return { ...design, new_site: newSite(design, proposed) };
}

function searchFor(inputs, asked) {
  const search = new Search(inputs, asked);
  if (Number.isFinite(search.leastCost)) return search;
  const remedy = asked.sites === null
    ? "Accept a wider interval."
    : `The spread between centres alone takes at least ${sitesToMeasure(search)} of them.`;
  throw new InputError(`No validation set can measure ${inputs.metric.title} that closely. ${remedy}`);
}

function isTrivial(inputs, goal) {
  const meetsTarget = goal.target === null || lead(inputs, goal.target) <= C.TOLERANCE;
  const clearsBar = goal.bar === null || isPerfectBaseline(inputs) || lead(inputs, goal.bar) < -C.TOLERANCE;
  return meetsTarget && clearsBar;
}

function forGoal(search, goal) {
  const { assurance, budget } = search.asked;
  const design = {
    even_odds: protocolOf(search.cheapest(goal, C.EVEN_ODDS, budget)),
    fewest_sites: fewestSites(search, goal),
  };
  const assured = assuredChoice(search, goal);
  if (assured) return { ...design, verdict: "assured", lead: "protocol", protocol: protocolOf(assured) };

  design.closest = protocolOf(closest(search, goal));
  design.fallback = protocolOf(fallback(search, goal));
  const unlimited = search.cheapest(goal, assurance, null);
  if (unlimited) return { ...design, verdict: "out_of_reach", lead: "budget", unlimited: protocolOf(unlimited) };
  if (design.fewest_sites !== null) return { ...design, verdict: "out_of_reach", lead: "sites" };

  design.lead = design.fallback ? "fallback" : "nothing";
  const bestChance = search.bestChance(goal, budget, false);
  if (bestChance <= C.OUT_OF_REACH) return { ...design, verdict: "out_of_reach" };
  return withStage(design, stage(search, goal, bestChance));
}

function assuredChoice(search, goal) {
  const { assurance, budget } = search.asked;
  if (goal.target !== null || budget === null) return search.cheapest(goal, assurance, budget);
  return search.bestChance(goal, budget) < assurance ? null : search.likeliest(goal, budget, assurance);
}

function closest(search, goal) {
  const { budget } = search.asked;
  if (search.bestChance(goal, budget) > C.OUT_OF_REACH) return search.likeliest(goal, budget);
  const best = search.bestScore(C.EVEN_ODDS, budget);
  return best && { ...best, goal };
}

function forBudget(search) {
  const { inputs } = search;
  const { assurance, budget } = search.asked;
  const design = { fewest_sites: fewestSites(search, NO_GOAL) };
  const best = search.bestScore(assurance, budget);
  if (best) {
    const evenOdds = protocolOf(search.bestScore(C.EVEN_ODDS, budget));
    return { ...design, verdict: "assured", lead: "protocol", protocol: protocolOf(best), even_odds: evenOdds };
  }

  const guessing = inputs.baseline === null || isPerfectBaseline(inputs) ? inputs.pilot_score : inputs.baseline;
  const goal = { target: tidy(roundedDown(inputs, guessing, inputs.step) + inputs.sign * inputs.step), bar: null };
  const unlimited = search.cheapest(goal, assurance, null);
  if (unlimited) return { ...design, verdict: "out_of_reach", lead: "budget", unlimited: protocolOf({ ...unlimited, goal: NO_GOAL }) };
  if (search.leastCost > budget) return { ...design, verdict: "out_of_reach" };
  return withStage(design, stage(search, goal, search.bestChance(goal, budget, false)));
}

function fallback(search, goal) {
  const { inputs } = search;
  const { assurance, budget } = search.asked;
  const leading = goal.target ?? goal.bar;
  const start = roundedDown(inputs, leading, inputs.step);
  const leastBar = -roundedDown(inputs, -(inputs.baseline ?? 0), inputs.step) + 0;
  const ladder = range(C.MOST_STEPS)
    .map((steps) => {
      const shift = start - inputs.sign * steps * inputs.step - leading;
      const eased = (score) => (score === null ? null : tidy(score + shift));
      const lesser = { target: eased(goal.target), bar: eased(goal.bar) };
      if (lesser.bar !== null && lead(inputs, lesser.bar) < 0) lesser.bar = lead(inputs, goal.bar) < 0 ? goal.bar : leastBar;
      return lesser;
    })
    .filter((lesser) => Object.values(lesser).every((score) => score === null || isPossible(inputs, score)))
    .filter((lesser) => !isTrivial(inputs, lesser));
  const first = firstPassing(ladder, (lesser) => search.bestChance(lesser, budget) >= assurance);
  return first === ladder.length ? null : search.cheapest(ladder[first], assurance, budget);
}

function fewestSites(search, goal) {
  const { inputs, asked } = search;
  if (asked.sites === null) return null;
  if (goal.bar === null) {
    const isAssured = !hasAim(goal) || search.bestChance(goal, null) >= asked.assurance;
    return isAssured ? sitesToMeasure(search) : null;
  }
  const choices = range(Math.max(C.MOST_SITES, asked.sites)).map((place) => place + 1);
  const isAssuredWith = (sites) => new Search(inputs, { ...asked, sites }).bestChance(goal, null) >= asked.assurance;
  return choices[firstPassing(choices, isAssuredWith)] ?? null;
}

function sitesToMeasure(search) {
  const margin = twoSided() * siteSd(search.inputs, search.asked);
  return Math.floor((margin / search.offers[0].halfWidth) ** 2) + 1;
}

// Beside the design

function caseControl({ inputs, question: asked }, goal, proposed) {
  const plan = proposed.validation;
  if (plan === null || plan.cases === null || !inputs.precisions["case-control"]) return null;
  if (plan.sampling === "case-control" || plan.cases >= C.RARE_CASES * plan.patients) return null;
  const search = new Search(inputs, { ...asked, validation_sampling: "case-control" });
  const other = search.cheapest(goal, asked.assurance, null);
  return other && costOf(other) <= C.WORTHWHILE_COST * totalOf(proposed.cost) ? protocolOf(other) : null;
}

function alternatives(design, goal, proposed) {
  const { inputs, question: asked } = design;
  const cheapestAmong = (isKept, question) => {
    const rows = inputs.rows.filter(isKept);
    return rows.length ? protocolOf(new Search({ ...inputs, rows }, question).cheapest(goal, asked.assurance, null)) : null;
  };
  const isInHand = (row) => row.N === proposed.N - proposed.new_samples && (asked.model ?? row.model) === row.model;
  return {
    case_control: caseControl(design, goal, proposed),
    clinical: proposed.reads_genes ? cheapestAmong((row) => !row.reads_genes, { ...asked, model: null }) : null,
    in_hand: proposed.new_samples ? cheapestAmong(isInHand, asked) : null,
  };
}

function newSite({ inputs, question: asked }, protocol) {
  if (inputs.pilot.was_tested_elsewhere) return null;
  const margin = twoSided() * siteSd(inputs, asked);
  const estimate = protocol.estimate - inputs.sign * C.NEW_SITE_LOSS * inputs.unit;
  const lower = estimate - Math.hypot(protocol.estimate - protocol.lower, margin);
  const upper = estimate + Math.hypot(protocol.upper - protocol.estimate, margin);
  const within = (score) => clip(score, inputs.metric.low, inputs.metric.high);
  return { estimate: within(estimate), lower: within(lower), upper: within(upper) };
}

// The next stage

function withStage(design, nextStage) {
  const isLikely = nextStage !== null && nextStage.chance > C.EVEN_ODDS;
  return { ...design, next_stage: nextStage, ...(isLikely && { lead: "next_stage" }) };
}

function stage(search, goal, chance) {
  const { inputs, asked } = search;
  const { pilot } = inputs;
  const promising = search.promising(goal, asked.budget);
  const { costs } = promising.offers;
  const parts = promising.offers.parts(promising.row, promising.column);
  const mostCost = asked.budget === null ? Infinity : asked.budget - (totalOf(parts) - parts.training);
  const { depth, reads } = depthForGenes(promising);
  const stages = C.GROWTHS.map((growth) => {
    const samples = C.STAGE_ROUNDING * Math.ceil((growth * pilot.samples) / C.STAGE_ROUNDING);
    const newSamples = pilot.is_own ? samples - pilot.samples : samples;
    return {
      samples,
      new_samples: newSamples,
      to_recruit: costs.withFailures(patientsFor(newSamples)),
      depth,
      reads,
      cost: costs.ofSamples(newSamples, reads),
      chance: chanceToSettle(chance, varianceLeft(promising, samples / pilot.samples), asked.assurance),
    };
  });
  const fitting = stages.filter((each) => each.samples <= inputs.max_N && each.cost <= mostCost);
  return fitting.find((each) => each.chance > 0.5) ?? fitting.at(-1) ?? null;
}

function depthForGenes({ offers, row }) {
  const withGenes = offers.rows.filter((other) => other.reads_genes);
  if (row.reads_genes || !withGenes.length) return row;
  return firstBy(withGenes, (other) => [-meritOf(offers.inputs, other.expected), Math.min(other.depth, Number.MAX_VALUE)]);
}

function varianceLeft({ offers, goal, row, column }, growth) {
  const whole = (row.below ** 2 + row.above ** 2) / 2 + offers.validationVariance(goal, column);
  const curve = offers.inputs.rows.filter((other) => other.model === row.model && other.depth === row.depth);
  const gainVariance = interpolate(row.N / growth, curve.map((other) => other.N), curve.map((other) => other.gain_sd ** 2));
  const ofLevel = row.level_sd ** 2 * (1 - 1 / growth);
  const ofGain = row.gain_sd ** 2 - gainVariance;
  const leftWithout = (removed) => clip(1 - removed / whole, 1 - C.MOST_VARIANCE_LEFT, C.MOST_VARIANCE_LEFT);
  const left = leftWithout(ofLevel + ofGain);
  const hasLimit = offers.asked.max_N !== null || offers.asked.budget !== null;
  return { left, leftAtFurthest: hasLimit ? left : leftWithout(ofLevel) };
}

function chanceToSettle(chance, { left, leftAtFurthest }, assurance) {
  const now = normalQuantile(clip(chance, C.OUT_OF_REACH, assurance));
  const moves = Math.sqrt(1 - left);
  const toGiveUp = (normalQuantile(C.OUT_OF_REACH) * Math.sqrt(leftAtFurthest) - now) / moves;
  const toBeAssured = (normalQuantile(assurance) * Math.sqrt(left) - now) / moves;
  return normalCdf(toGiveUp) + normalCdf(-toBeAssured);
}

// What each cost can buy

/** With no goal: the studies whose model is assured of a better score than that of every cheaper one. */
function frontierOf(inputs, asked) {
  const search = searchFor(inputs, { ...asked, target: null, budget: null, validate_above: null });
  const ranked = search
    .choices(NO_GOAL, (offers) => offers.affordable(null))
    .filter(({ offers, row }) => offers.isWorthABudget(row))
    .map((choice) => {
      const merit = meritOf(inputs, choice.offers.scoreWith(choice.row, asked.assurance));
      const [, cost, ...others] = orderOf(choice);
      return { choice, merit, order: [cost, -merit, ...others] };
    })
    .sort((first, second) => compare(first.order, second.order));
  const steps = [];
  for (const each of ranked) {
    if (each.merit > (steps.at(-1)?.merit ?? -Infinity)) steps.push(each);
  }
  return steps.map((each) => each.choice);
}

/** Of those, the cheapest, the best, and some about 50% apart in cost. */
function roundSteps(steps) {
  const kept = [];
  for (const choice of steps) {
    const isFarEnough = !kept.length || costOf(choice) > C.BUDGET_STEP * costOf(kept.at(-1));
    if (isFarEnough || choice === steps.at(-1)) kept.push(choice);
  }
  return kept;
}
