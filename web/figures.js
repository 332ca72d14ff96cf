// figures.js: arithmetic on a snapshot's metrics, and the wording of numbers.

const sum = (items, of = (item) => item) => items.reduce((total, item) => total + of(item), 0);
const descending = (items, of) => [...items].sort((a, b) => of(b) - of(a));

function formatShort(number) {
  return number.toLocaleString("en-US", Math.abs(number) >= 100 ? {maximumFractionDigits: 0}
                                                                : {maximumSignificantDigits: 3});
}

// `steps` are [size, name], ascending.
function formatScaled(number, steps) {
  const [size, name] = steps.findLast(([size]) => Math.abs(number) >= size * 0.9995) ?? steps[0];
  return `${formatShort(number / size)} ${name}`;
}

function formatSeconds(seconds) {
  if (seconds === 0 || (seconds >= 60 && seconds < 180)) return `${formatShort(seconds)} s`;
  return formatScaled(seconds, [
    [1e-9, "ns"], [1e-6, "µs"], [1e-3, "ms"], [1, "s"], [60, "min"], [3600, "h"], [86400, "d"]]);
}

function formatBytes(bytes) {
  const names = ["B", "KiB", "MiB", "GiB", "TiB"];
  return formatScaled(bytes, names.map((name, power) => [1024 ** power, name]));
}

const formatPercent = (share) => `${formatShort(Math.round(share * 1000) / 10)}%`;
const formatTime = (ms) => new Date(ms).toISOString().slice(0, 19).replace("T", " ") + " UTC";

function formatterOf(unit) {
  if (unit === "s") return formatSeconds;
  if (unit === "By") return formatBytes;
  return /^(1?|\{.*\})$/.test(unit) ? formatShort : (number) => `${formatShort(number)} ${unit}`;
}

const labelOf = (point, key) => point.labels.find(([name]) => name === key)?.[1];

// A Map from each result of `keyOf` to its points.
function groupPoints(points, keyOf) {
  const groups = new Map();
  for (const point of points) {
    const key = keyOf(point);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(point);
  }
  return groups;
}

class Figures {
  constructor(metrics) {
    this.metrics = new Map(metrics.map((metric) => [metric.name, metric]));
  }

  // Those with the given labels.
  points(name, labels = {}) {
    return (this.metrics.get(name)?.points ?? []).filter(
      (point) => Object.entries(labels).every(([key, value]) => labelOf(point, key) === value));
  }

  // Undefined without any such point.
  total(name, labels) {
    const points = this.points(name, labels);
    return points.length === 0 ? undefined : sum(points, (point) => point.value);
  }

  values(name, key) {
    return [...new Set(this.points(name).map((point) => labelOf(point, key)))];
  }
}

// The exponential buckets that are not empty, each narrowed to the series' extremes.
function bucketsOf(point) {
  const edge = (index) => 2 ** ((point.offset + index) / 2 ** point.scale);
  const narrow = (value) => Math.min(Math.max(value, point.min), point.max);
  return point.buckets
    .map((count, index) => ({low: narrow(edge(index)), high: narrow(edge(index + 1)), count}))
    .concat({low: 0, high: 0, count: point.zeros})
    .filter((bucket) => bucket.count > 0);
}

// Several series of a histogram as one. Measurements count as spread evenly within their bucket.
class Distribution {
  constructor(points) {
    this.buckets = points.flatMap(bucketsOf);
    this.count = sum(points, (point) => point.count);
    this.min = points.reduce((least, point) => Math.min(least, point.min), Infinity);
    this.max = points.reduce((most, point) => Math.max(most, point.max), 0);
  }

  countUpTo(value) {
    return sum(this.buckets, ({low, high, count}) =>
      value >= high ? count : value <= low ? 0 : count * (value - low) / (high - low));
  }

  // By nearest rank, so the result is in the bucket of a real measurement.
  quantile(share) {
    const rank = Math.ceil(share * this.count);
    if (rank >= this.count) return this.max;
    if (rank <= 1 || this.countUpTo(this.min) >= rank) return this.min;
    let [low, high] = [this.min, this.max];
    for (let step = 0; step < 64 && high - low > high * 1e-5; step++) {
      const middle = (low + high) / 2;
      if (this.countUpTo(middle) >= rank - 0.5) high = middle;
      else low = middle;
    }
    return high;
  }
}
