// How closely a validation measures a score, and how large it must be: precision.py and validation.py.

const ANGLE = { kind: "angle" };
const twoSided = () => normalQuantile(0.5 + C.LEVEL / 2);
const distance = (link, score) => Math.max(link.sign * (link.best - score), C.EDGE ** 2);

function linked(link, score) {
  if (link.kind === "angle") return Math.asin(Math.sqrt(clip(score, 0, 1)));
  return link.kind === "distance" ? -Math.log(distance(link, score)) : link.sign * score;
}

function unlinked(link, value) {
  if (link.kind === "angle") return Math.sin(clip(value, 0, C.RIGHT_ANGLE)) ** 2;
  return link.kind === "distance" ? link.best - link.sign * Math.exp(-value) : link.sign * value;
}

function linkSlope(link, score) {
  if (link.kind === "angle") return 0.5 / Math.sqrt(Math.max(score * (1 - score), C.EDGE));
  return link.kind === "distance" ? 1 / distance(link, score) : 1;
}

class Precision {
  constructor(fields, siteVariance = 0) {
    Object.assign(this, fields, { site_variance: siteVariance });
  }

  static ofIndependentCases(share) {
    return new Precision({ link: ANGLE, scores: [0], unit_variance: [1 / (4 * share)] });
  }

  unitVariance(score) {
    return interpolate(score, this.scores, this.unit_variance);
  }

  variance(score, patients) {
    return this.unitVariance(score) / patients + this.site_variance * linkSlope(this.link, score) ** 2;
  }

  independentCases(score, patients) {
    return 1 / (4 * this.variance(score, patients));
  }

  halfWidth(score, patients) {
    if (this.link.kind === "angle") {
      const cases = this.independentCases(score, patients);
      const weight = twoSided() ** 2 / cases;
      return Math.sqrt(weight * score * (1 - score) + weight ** 2 / 4) / (1 + weight);
    }
    const margin = twoSided() * Math.sqrt(this.variance(score, patients));
    const centre = linked(this.link, score);
    return Math.abs(unlinked(this.link, centre + margin) - unlinked(this.link, centre - margin)) / 2;
  }

  critical(bar, patients) {
    const isShare = this.link.kind === "angle";
    let score = bar;
    for (let step = 0; step < C.CRITICAL_ITERATIONS; step++) {
      if (isShare) score = bar + twoSided() * Math.sqrt((bar * (1 - bar)) / this.independentCases(score, patients));
      else score = unlinked(this.link, linked(this.link, bar) + twoSided() * Math.sqrt(this.variance(score, patients)));
    }
    return isShare && score >= 1 ? Infinity : linked(this.link, score);
  }
}

const fixedRateBar = (level) => tidy(level - Math.min(1 - level, level / 2, C.FIXED_RATE_MARGIN));

function wantedHalfWidth(inputs, asked) {
  if (asked.half_width !== null) return asked.half_width;
  const isError = inputs.metric.best === 0 && inputs.pilot_score > 0;
  return isError ? Number((C.RELATIVE_HALF_WIDTH * inputs.pilot_score).toPrecision(1)) : C.HALF_WIDTH;
}

/** By bisection; NaN if no number will do. */
function fewest(suffice) {
  let [tooFew, enough] = [1, C.MOST_PATIENTS];
  if (!suffice(enough)) return NaN;
  while (enough - tooFew > 1) {
    const middle = Math.ceil((tooFew + enough) / 2);
    if (suffice(middle)) enough = middle;
    else tooFew = middle;
  }
  return enough;
}

function patientsToMeasure(precision, score, halfWidth, assurance) {
  const { link } = precision;
  const step = Math.sqrt(C.EDGE);
  const [before, after] = [-step, step].map((by) => linkSlope(link, unlinked(link, linked(link, score) + by)));
  const noise = precision.variance_noise + (Math.log(before / after) / step) ** 2 * precision.unitVariance(score);
  return fewest((patients) => {
    const unlucky = 1 + normalQuantile(assurance) * Math.sqrt(noise / patients + precision.variance_error);
    return precision.halfWidth(score, patients / unlucky) <= halfWidth;
  });
}

function patientsToConfirm(precision, level, assurance) {
  if (level === null || precision.reference_share === null) return 0;
  const references = Precision.ofIndependentCases(precision.reference_share);
  return fewest((patients) => {
    const critical = references.critical(fixedRateBar(level), patients);
    const halfHit = (0.5 / references.independentCases(level, patients)) * linkSlope(ANGLE, unlinked(ANGLE, critical));
    const error = Math.sqrt(references.variance(level, patients));
    return linked(ANGLE, level) - (critical + halfHit) >= normalQuantile(assurance) * error;
  });
}

function chanceToConfirm(precision, level, patients, cutoffVariance) {
  if (level === null || precision.reference_share === null) return 1;
  const references = Precision.ofIndependentCases(precision.reference_share);
  const margin = linked(ANGLE, level) - references.critical(fixedRateBar(level), patients);
  return normalCdf(margin / Math.sqrt(references.variance(level, patients) + cutoffVariance));
}

function fewestPatients(precision, score) {
  if (precision.link.kind !== "angle") return C.FEWEST_PATIENTS;
  const casesPerPatient = 1 / (4 * precision.unitVariance(score));
  return Math.max(C.FEWEST_PATIENTS, Math.ceil(C.FEWEST_CASES / casesPerPatient));
}
