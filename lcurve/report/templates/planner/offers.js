// Every whole study on offer, and the search among them: offers.py and search.py.
// A choice is {offers, goal, row, column}, where the column is a size of validation.

const NO_GOAL = { target: null, bar: null };
const hasAim = (goal) => goal.target !== null || goal.bar !== null;
const siteSd = (inputs, asked) => asked.site_sd ?? C.SITE_SD * inputs.unit;
const totalOf = (cost) => cost.fixed + cost.centres + cost.training + cost.validation;
const costOf = (choice) => choice.offers.cost(choice.row, choice.column);
const protocolOf = (choice) => choice && choice.offers.protocol(choice.goal, choice.row, choice.column);

class Offers {
  constructor(inputs, asked, precision) {
    Object.assign(this, { inputs, asked, costs: new Costs(asked), needed: new Map(), measuring: new Map() });
    this.precision = new Precision(precision, asked.sites ? siteSd(inputs, asked) ** 2 / asked.sites : 0);
    this.halfWidth = wantedHalfWidth(inputs, asked);
    const fewestSamples = Math.min(this.costs.paidSamples, inputs.max_N);
    this.rows = inputs.rows.filter((row) => row.N >= fewestSamples && (asked.model ?? row.model) === row.model);
    if (!this.rows.length) throw new InputError("That model has no design for this score. Choose another.");
    if (this.rows.some((row) => !(this.costs.perSample(row.reads) + asked.patient_cost))) {
      throw new InputError("Every design would be free. Give a sample a cost above 0.");
    }
    this.fewest = fewestPatients(this.precision, inputs.pilot_score);
    this.toConfirm = patientsToConfirm(this.precision, inputs.metric.fixed_rate, asked.assurance);
    this.ladder = asked.validate_above === null ? null : this.sizesOfValidation();
  }

  // What each costs

  sizesOfValidation() {
    const toConfirm = patientsToConfirm(this.precision, this.inputs.metric.fixed_rate, 0.5);
    const timesFewest = Math.max(C.MOST_CASES, this.inputs.max_N) / C.FEWEST_CASES;
    const most = timesFewest * Math.max(this.fewest, toConfirm / C.FEWEST_CASES);
    return roundSizes(this.fewest, Math.floor(Math.min(most, C.MOST_PATIENTS)));
  }

  patients(row, column) {
    if (!this.asked.validation) return 0;
    if (this.ladder) return this.ladder[column];
    if (!this.measuring.has(row)) {
      const { assurance } = this.asked;
      const scores = [row.expected, valueOf(this.inputs.scale, quantileOf(row, 1 - assurance))];
      const needed = scores.map((score) => patientsToMeasure(this.precision, score, this.halfWidth, assurance));
      this.measuring.set(row, Math.max(...needed, this.fewest, this.toConfirm));
    }
    return this.measuring.get(row);
  }

  recruited(row, column) {
    return Math.ceil(this.patients(row, column) * this.precision.recruited_per_assayed - C.TOLERANCE) + 0;
  }

  parts(row, column) {
    return {
      fixed: this.asked.fixed_cost,
      centres: this.costs.ofCentres,
      training: this.costs.ofSamples(this.costs.newSamples(row.N), row.reads),
      validation: this.costs.of(this.patients(row, column), this.recruited(row, column), row.reads),
    };
  }

  cost(row, column) {
    const total = totalOf(this.parts(row, column));
    return Number.isNaN(total) ? Infinity : total;
  }

  /** The rows that a budget pays for, each with its largest validation that it does. */
  affordable(budget) {
    const most = budget === null ? Number.MAX_VALUE : budget * (1 + C.TOLERANCE);
    const columns = range(this.ladder?.length ?? 1);
    return this.rows
      .map((row) => [row, firstPassing(columns, (column) => this.cost(row, column) > most) - 1])
      .filter(([, column]) => column >= 0);
  }

  // What each is likely to achieve

  isEligible(row) {
    return row.beats_chance && row.least_N <= row.N;
  }

  cutoffHolds(row) {
    const level = this.inputs.metric.fixed_rate;
    if (level === null) return 1;
    return normalCdf((linked(ANGLE, level) - linked(ANGLE, fixedRateBar(level))) / row.cutoff_sd);
  }

  neededAngles(bar, column) {
    const key = `${bar} ${column}`;
    if (!this.needed.has(key)) {
      const { link } = this.precision;
      const critical = this.precision.critical(bar, this.ladder[column]);
      const error = Math.sqrt(this.precision.variance(unlinked(link, critical), this.ladder[column]));
      const angles = C.NODES.map((node) => {
        const value = critical - error * node;
        const isBeyondPerfect = link.kind === "angle" && value >= C.RIGHT_ANGLE;
        return isBeyondPerfect ? Infinity : angleOf(this.inputs.scale, unlinked(link, value));
      });
      this.needed.set(key, angles);
    }
    return this.needed.get(key);
  }

  chance(goal, row, column) {
    const leastAngle = goal.target === null ? -Infinity : angleOf(this.inputs.scale, goal.target);
    if (goal.bar === null) return chanceOf(row, leastAngle) * this.cutoffHolds(row);
    const needed = this.neededAngles(goal.bar, column);
    const ofScore = sum(needed.map((angle, node) => chanceOf(row, Math.max(angle, leastAngle)) * C.NODE_WEIGHTS[node]));
    return ofScore * chanceToConfirm(this.precision, this.inputs.metric.fixed_rate, this.ladder[column], row.cutoff_sd ** 2);
  }

  /** The rows that can have this chance, each with the smallest validation for it. */
  leastValidation(goal, level, budget) {
    const able = this.affordable(budget).filter(([row, column]) => this.chance(goal, row, column) >= level);
    return able.map(([row, largest]) => {
      let [tooFew, enough] = [-1, largest];
      while (enough - tooFew > 1) {
        const middle = (tooFew + enough + 1) >> 1;
        if (this.chance(goal, row, middle) >= level) enough = middle;
        else tooFew = middle;
      }
      return [row, enough];
    });
  }

  validationVariance(goal, column) {
    if (goal.bar === null) return 0;
    const needed = this.neededAngles(goal.bar, column).map((angle) => Math.min(angle, C.RIGHT_ANGLE));
    const mean = sum(needed.map((angle, node) => angle * C.NODE_WEIGHTS[node]));
    return sum(needed.map((angle, node) => (angle - mean) ** 2 * C.NODE_WEIGHTS[node]));
  }

  scoreWith(row, level) {
    const ofScore = level / this.cutoffHolds(row);
    return ofScore < 1 ? valueOf(this.inputs.scale, quantileOf(row, 1 - ofScore)) : NaN;
  }

  isWorthABudget(row) {
    const assured = this.scoreWith(row, this.asked.assurance);
    if (!this.isEligible(row) || Number.isNaN(assured)) return false;
    if (isPerfectBaseline(this.inputs)) return true;
    return lead(this.inputs, roundedDown(this.inputs, assured, this.inputs.step)) > C.TOLERANCE;
  }

  // One of them

  protocol(goal, row, column) {
    const { costs } = this;
    const newSamples = costs.newSamples(row.N);
    const cost = this.parts(row, column);
    return {
      ...row,
      ...goal,
      new_samples: newSamples,
      to_recruit: costs.withFailures(patientsFor(newSamples)) + costs.withFailures(this.recruited(row, column)),
      validation: this.asked.validation ? this.plan(row, column) : null,
      cost: { ...cost, pilot_credit: costs.ofSamples(row.N, row.reads) - cost.training },
      chance: hasAim(goal) ? this.chance(goal, row, column) : null,
      assured: this.scoreWith(row, this.asked.assurance),
      is_sized_by_covariates: row.least_N === row.N && row.least_N > costs.paidSamples,
    };
  }

  plan(row, column) {
    const { precision, inputs } = this;
    const patients = this.patients(row, column);
    const share = precision.case_share;
    const plan = {
      patients,
      cases: share === null ? null : nearest(share * patients),
      recruited: this.recruited(row, column),
      sampling: precision.sampling,
      half_width: this.ladder ? precision.halfWidth(row.expected, patients) : this.halfWidth,
      slope_half_width: null,
    };
    if (inputs.slope_variance === null) return plan;
    const risk = share === null ? null : share / precision.recruited_per_assayed;
    const variance = Math.max(slopeVariance(inputs, risk), risk === null ? 0 : (1 - risk) / risk);
    plan.slope_half_width = twoSided() * Math.sqrt(slopeVariance(inputs, share) / patients);
    plan.patients_for_calibration = Math.ceil(variance / (C.CALIBRATION_HALF_WIDTH / twoSided()) ** 2);
    return plan;
  }
}

function slopeVariance(inputs, risk) {
  if (risk === null || inputs.pilot_risk === null) return inputs.slope_variance;
  let ratio = inputs.pilot_risk / risk;
  if (!inputs.pilot.has_events) ratio *= (1 - inputs.pilot_risk) / (1 - risk);
  return inputs.slope_variance * ratio;
}

/** By `before`, then by cost, then by the expected score, then by size and depth. */
function orderOf(choice, before = 0) {
  return [before, costOf(choice), -meritOf(choice.offers.inputs, choice.row.expected), choice.row.N, choice.row.place];
}

class Search {
  constructor(inputs, asked) {
    const ways = inputs.precisions[asked.validation_sampling];
    if (!ways) throw new InputError("A case-control sample cannot measure this score. Choose consecutive patients.");
    Object.assign(this, { inputs, asked, offers: ways.map((precision) => new Offers(inputs, asked, precision)) });
  }

  /** `cells` gives the rows and columns of each mix of cases and controls. */
  choices(goal, cells) {
    return this.offers.flatMap((offers) => cells(offers).map(([row, column]) => ({ offers, goal, row, column })));
  }

  get leastCost() {
    return least(this.offers.flatMap((offers) => offers.rows.map((row) => offers.cost(row, 0))));
  }

  bestChance(goal, budget, onlyEligible = true) {
    const affordable = this.choices(goal, (offers) => offers.affordable(budget));
    const counted = affordable.filter(({ offers, row }) => !onlyEligible || offers.isEligible(row));
    return greatest(counted.map(({ offers, row, column }) => offers.chance(goal, row, column)), 0);
  }

  leastCostly(goal, level, budget, onlyEligible = true) {
    const able = this.choices(goal, (offers) => offers.leastValidation(goal, level, budget));
    return firstBy(able.filter(({ offers, row }) => !onlyEligible || offers.isEligible(row)), (choice) => orderOf(choice));
  }

  cheapest(goal, level, budget) {
    const leastCostly = this.leastCostly(goal, level, budget);
    if (leastCostly === null) return null;
    return this.likeliest(goal, Math.min(C.NEARLY_AS_CHEAP * costOf(leastCostly), budget ?? Infinity), level);
  }

  likeliest(goal, budget, atLeast = 0) {
    const best = this.bestChance(goal, budget);
    let level = Math.floor(best / C.CHANCE_STEP) * C.CHANCE_STEP;
    if (best >= atLeast) level = Math.max(level, atLeast);
    return this.leastCostly(goal, Math.min(level, best), budget);
  }

  promising(goal, budget) {
    return this.leastCostly(goal, C.NEARLY_AS_LIKELY * this.bestChance(goal, budget, false), budget, false);
  }

  bestScore(level, budget) {
    const affordable = this.choices(NO_GOAL, (offers) => offers.affordable(budget));
    const worthwhile = affordable.filter(({ offers, row }) => offers.isWorthABudget(row));
    return firstBy(worthwhile, (choice) => orderOf(choice, -meritOf(this.inputs, choice.offers.scoreWith(choice.row, level))));
  }
}
