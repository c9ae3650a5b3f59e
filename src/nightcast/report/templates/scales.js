// Axes: from values to pixels, and to the text of ticks and tooltips.

const MINUTE = 60_000, DAY = 1440 * MINUTE;
const CLOCK_STEPS = [1, 5, 15, 30, 60, 180, 360, 720, 1440, 2880, 10080, 20160].map((n) => n * MINUTE);

const numberText = (value, options) => value.toLocaleString("en-US", options).replace("-", "−");

// Times are on the data's own clock, so they are never shifted into the reader's zone.
function timeParts(time) {
  const [weekday, day, month, year, clock] = new Date(time).toUTCString().split(/,? /);
  return { weekday, day: Number(day), month, year, clock: clock.slice(0, 5) };
}

function valueText(axis, value) {
  if (axis.labels) return axis.labels[Math.round(value)];
  if (axis.share) return numberText(value, { style: "percent", maximumFractionDigits: 1 });
  if (!axis.time) return numberText(value, Math.abs(value) < 1000 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
  const { weekday, day, month, year, clock } = timeParts(value);
  return `${weekday} ${day} ${month} ${year}${axis.hours ? `, ${clock}` : ""}`;
}

function multiples(step, low, high, offset = 0) {
  const first = Math.ceil((low - offset) / step - 1e-9), last = Math.floor((high - offset) / step + 1e-9);
  return Array.from({ length: last - first + 1 }, (_, at) => (first + at) * step + offset);
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => power * factor >= least);
}

function timeTicks(low, high, most, hours, anchor) {
  const least = Math.max((high - low) / most, hours ? 0 : DAY);
  const step = CLOCK_STEPS.find((each) => each >= least);
  if (step) {
    return multiples(step, low, high, anchor - (anchor % DAY)).map((value) => {
      const { weekday, day, month, clock } = timeParts(value);
      return [value, value % DAY ? clock : `${step <= DAY ? `${weekday} ` : ""}${day} ${month}`];
    });
  }
  const months = [1, 2, 3, 6].find((count) => count * 31 * DAY >= least) ?? 12 * roundStep(Math.max(least / 365 / DAY, 1));
  const [first, last] = [low, high].map((time) => new Date(time)).map((d) => 12 * d.getUTCFullYear() + d.getUTCMonth());
  const times = multiples(months, first, last).map((month) => Date.UTC(2000, month - 24_000));
  return times.filter((time) => time >= low).map((time) => {
    const { month, year } = timeParts(time);
    return [time, months < 12 ? `${month} ${year}` : year];
  });
}

// Pairs of a value and its text, about `most` at the most.
function ticksOf(axis, [low, high], most) {
  if (axis.time) return timeTicks(low, high, most, axis.hours, axis.anchor);
  if (axis.labels) return multiples(Math.ceil(axis.labels.length / most) || 1, 0, axis.labels.length - 1).map((at) => [at, axis.labels[at]]);
  const step = Math.max(roundStep((high - low) / most), axis.whole ? 1 : 0);
  const values = axis.log ? multiples(1, Math.log10(low), Math.log10(high)).map((power) => 10 ** power) : multiples(step, low, high);
  const notation = Math.max(-low, high) >= 100_000 ? "compact" : "standard";
  const style = axis.share ? "percent" : "decimal";
  return values.map((value) => [value, numberText(value + 0, { notation, style, maximumSignificantDigits: 7 })]);
}

// The span of the values, with a margin of that share of it on each side that is not zero.
function extentOf(axis, values, margin) {
  if (axis.range) return axis.range;
  const all = [...values, axis.guide, axis.zero ? 0 : NaN].filter(Number.isFinite);
  const low = all.reduce((a, b) => Math.min(a, b), all[0] ?? 0), high = all.reduce((a, b) => Math.max(a, b), low);
  if (axis.log) return [low, Math.max(high, 2 * low)];
  const room = (high - low) * margin || (axis.time ? DAY : Math.abs(low) / 10 || 1);
  return [low === 0 ? 0 : low - room, high + room];
}

function scaleOf(axis, extent, pixels) {
  const warp = axis.log ? Math.log : Number;
  const [low, high] = extent.map(warp), [from, to] = axis.reversed ? [pixels[1], pixels[0]] : pixels;
  const scale = (value) => Math.round(10 * (from + ((warp(value) - low) / (high - low)) * (to - from))) / 10;
  return Object.assign(scale, { invert: (pixel) => low + ((pixel - from) / (to - from)) * (high - low) });
}
