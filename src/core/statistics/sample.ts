/** The upper tail of a two-sided 95% interval. */
export const UPPER_TAIL = 0.975;

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** The mean, and the sum of squared distances from it. */
export function spread(values: readonly number[]): { mean: number; squares: number } {
  const mean = sum(values) / values.length;
  return { mean, squares: sum(values.map((value) => (value - mean) ** 2)) };
}

/** The chance that |t| is below √freedom · tan(angle). For whole degrees of freedom it is a finite series. */
function centralChance(angle: number, freedom: number): number {
  const odd = freedom % 2;
  const cosine = Math.cos(angle);
  let series = 0;
  for (let power = odd, term = cosine ** odd; power < freedom - 1; power += 2) {
    series += term;
    term *= (cosine ** 2 * (power + 1)) / (power + 2);
  }
  return odd ? ((angle + Math.sin(angle) * series) * 2) / Math.PI : Math.sin(angle) * series;
}

// Written here because the library for Student's t would add 188 KB to the Worker.
/** The quantile of Student's t for the mean of `size` values, at a probability above one half. */
export function tQuantile(probability: number, size: number): number {
  let angle = 0;
  for (let step = Math.PI / 4; step > 1e-12; step /= 2) {
    if (centralChance(angle + step, size - 1) < 2 * probability - 1) angle += step;
  }
  return Math.sqrt(size - 1) * Math.tan(angle);
}

const LANES = 8;
const BLOCK = 128;

function pairwiseSum(values: number[]): number {
  if (values.length < LANES) return sum(values);
  if (values.length > BLOCK) {
    const half = Math.floor(values.length / 2 / LANES) * LANES;
    return pairwiseSum(values.slice(0, half)) + pairwiseSum(values.slice(half));
  }
  const whole = values.length - (values.length % LANES);
  const lane = (first: number) => sum(values.filter((_, at) => at < whole && at % LANES === first));
  const four = (first: number) => lane(first) + lane(first + 1) + (lane(first + 2) + lane(first + 3));
  return sum([four(0) + four(4), ...values.slice(whole)]);
}

/**
 * The mean of the values that are known, added in NumPy's order, because the reference's validator compares a
 * submission's figures with its own to the last bit. Undefined if none is known.
 */
export function numpyMean(values: (number | null)[]): number | undefined {
  const known = values.filter((value) => value !== null).length;
  return known > 0 ? pairwiseSum(values.map((value) => value ?? 0)) / known : undefined;
}
