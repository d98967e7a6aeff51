// The arithmetic that Python takes from NumPy and SciPy.

const BISECTIONS = 60;
// Beyond this many standard deviations, a normal tail is below the precision of a float.
const NORMAL_LIMIT = 8.5;

const clip = (value, low, high) => Math.min(Math.max(value, low), high);
const nearest = (value) => Math.floor(value + 0.5);
const range = (length) => Array.from({ length }, (_, place) => place);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const greatest = (values, start = -Infinity) => values.reduce((high, value) => Math.max(high, value), start);
const least = (values) => values.reduce((low, value) => Math.min(low, value), Infinity);

/** Without the error that sums of decimal fractions leave. */
const tidy = (value) => Math.round(value * 1e12) / 1e12 + 0;

/** The first item in the order of the arrays that `keys` gives. */
function firstBy(items, keys) {
  let first = null;
  let firstKeys = null;
  for (const item of items) {
    const own = keys(item);
    if (firstKeys === null || compare(own, firstKeys) < 0) [first, firstKeys] = [item, own];
  }
  return first;
}

function compare(keys, others) {
  const place = keys.findIndex((key, at) => key !== others[at]);
  return place < 0 ? 0 : keys[place] - others[place];
}

/** The place of the first item that passes, where all later ones pass too; else the length. */
function firstPassing(items, passes) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Linear between ascending points, and level beyond them. */
function interpolate(x, xs, ys) {
  const after = firstPassing(xs, (point) => point > x);
  if (after === 0) return ys[0];
  if (after === xs.length) return ys.at(-1);
  const slope = (ys[after] - ys[after - 1]) / (xs[after] - xs[after - 1]);
  return slope * (x - xs[after - 1]) + ys[after - 1];
}

function normalCdf(x) {
  if (Math.abs(x) > NORMAL_LIMIT) return x > 0 ? 1 : 0;
  let [term, series] = [x, x];
  for (let odd = 3; series + term !== series && odd < 1000; odd += 2) {
    term *= (x * x) / odd;
    series += term;
  }
  return 0.5 + (series * Math.exp((-x * x) / 2)) / Math.sqrt(2 * Math.PI);
}

/** Student's t, which has a closed form for an even number of degrees of freedom. */
function studentCdf(t, degrees) {
  if (!Number.isFinite(t)) return t > 0 ? 1 : 0;
  const shrink = degrees / (degrees + t * t);
  let [term, series] = [1, 1];
  for (let step = 1; step < degrees / 2; step++) {
    term *= (shrink * (2 * step - 1)) / (2 * step);
    series += term;
  }
  return 0.5 + (series * t) / (2 * Math.sqrt(degrees + t * t));
}

/** The quantile function of a distribution, which remembers what it has solved. */
function inverse(cdf, limit) {
  const known = new Map([[0.5, 0]]);
  return (probability) => {
    if (Number.isNaN(probability)) return NaN;
    if (!known.has(probability)) {
      let [low, high] = [-limit, limit];
      for (let step = 0; step < BISECTIONS; step++) {
        const middle = (low + high) / 2;
        if (cdf(middle) < probability) low = middle;
        else high = middle;
      }
      known.set(probability, (low + high) / 2);
    }
    return known.get(probability);
  };
}

const normalQuantile = inverse(normalCdf, NORMAL_LIMIT);

/** Round numbers at most 5% apart, with both ends, as forecasts.py has them. */
function roundSizes(smallest, largest) {
  const run = (start, stop, step) => range((stop - start) / step).map((place) => start + place * step);
  const decade = [...run(20, 50, 1), ...run(50, 100, 2), ...run(100, 200, 5)];
  const sizes = [...run(2, 20, 1), ...range(8).flatMap((power) => decade.map((size) => size * 10 ** power))];
  return [...new Set([smallest, ...sizes.filter((size) => smallest < size && size < largest), largest])];
}
