// charts.js: the tiles, tables and charts that the report and the status page are made of.

const NO_VALUE = "–";
const percentOf = (share) => `${100 * share}%`;
const shown = (number, format = formatCount) => number == null ? NO_VALUE : format(number);

// Each is [name, text, tone]; those without a text are left out.
function tiles(items) {
  return el("dl.tiles", items.filter(([, text]) => text != null).map(([name, text, tone]) =>
    el("div.card", el("dt", name), el(tone ? `dd.${tone}` : "dd", text))));
}

const emptyCard = (text) => el("p.card.muted", text);
const badge = (isGood, good, bad) => el(`span.badge.${isGood ? "good" : "bad"}`, isGood ? good : bad);
const loss = (count) => count > 0 ? el("strong.bad", formatCount(count)) : shown(count);

function meter(share, tone) {
  return el("span.meter", el(tone ? `i.${tone}` : "i",
    {style: {width: percentOf(Math.min(Math.max(share, 0), 1))}}));
}

// A heading that starts with ">" marks a column of numbers. Rows after the first `visible` are made
// when a button asks for them.
function table(headings, items, cellsOf, visible = 10) {
  const cell = (tag, content, column) =>
    el(headings[column].startsWith(">") ? `${tag}.number` : tag, content);
  const rows = (some) => some.map((item) =>
    el("tr", cellsOf(item).map((content, column) => cell("td", content, column))));
  const body = el("tbody", rows(items.slice(0, visible)));
  const frame = el(headings.length > 6 ? "div.table.broad" : "div.table", el("table", el("thead", el("tr",
    headings.map((text, column) => cell("th", text.replace(/^>/, ""), column)))), body));
  const more = el("button.more", {onclick() {
    body.append(...rows(items.slice(visible)));
    more.remove();
    frame.tabIndex = -1;
    frame.focus({preventScroll: true});
  }}, `Show all ${formatCount(items.length)}`);
  return el("div", frame, items.length > visible && more);
}

// `items` are [name, value].
function barList(items, format, visible = 6) {
  const sorted = descending(items, ([, value]) => value);
  const list = table(["", "", ">"], sorted, ([name, value]) =>
    [name, meter(value / (sorted[0][1] || 1)), shown(value, format)], visible);
  list.classList.add("bars");
  return list;
}

// Each bar is {title, parts: [[value, colour]]}.
function columns(description, bars, top) {
  return el("div.columns", {role: "img", "aria-label": description}, bars.map(({title, parts}) =>
    el("div", {title}, parts.filter(([value]) => value > 0).map(([value, colour]) =>
      el("i", {style: {height: percentOf(value / top), background: `var(--c${colour})`}})))));
}

// Each tick is [share of the width, text].
function axis(ticks) {
  return el("div.axis", {"aria-hidden": "true"}, ticks.map(([share, text]) =>
    el("span", {style: {left: percentOf(share)}}, text)));
}

// The least of 1, 2, 5, 10... that is not below `number`.
function roundUp(number) {
  const power = 10 ** Math.floor(Math.log10(number));
  return [1, 2, 5, 10].map((factor) => factor * power).find((round) => round >= number);
}

// A logarithmic scale over whole powers.
function binsOf(metric, distribution) {
  const format = formatterOf(metric.unit);
  const base = metric.unit === "By" ? 4 : 10;
  const power = (value) => Math.log(value) / Math.log(base);
  const least = distribution.buckets.reduce(
    (found, {low}) => low > 0 ? Math.min(found, low) : found, distribution.max || 1);
  const first = Math.floor(power(least));
  const span = Math.max(1, Math.ceil(power(distribution.max || 1)) - first);
  const count = 60;
  return {
    edges: Array.from({length: count},
      (_, i) => i + 1 === count ? Infinity : base ** (first + span * (i + 1) / count)),
    ticks: Array.from({length: span + 1}, (_, i) => [i / span, format(base ** (first + i))])
      .filter((_, i) => i % Math.ceil(span / 5) === 0),
    ends: [format(base ** first), format(base ** (first + span))],
  };
}

// Bins from the one with p99 on stand out. A small one has the ends of its scale for an axis.
function distributionChart(metric, distribution, isSmall = false) {
  const format = formatterOf(metric.unit);
  const {edges, ticks, ends} = binsOf(metric, distribution);
  const p99 = distribution.quantile(0.99);
  const totals = edges.map((edge) => Math.round(distribution.countUpTo(edge)));
  const bars = edges.map((edge, i) => {
    const count = totals[i] - (totals[i - 1] ?? 0);
    const range = `${format(edges[i - 1] ?? 0)} to ${format(Math.min(edge, distribution.max))}`;
    return {title: count > 0 ? `${range}: ${formatCount(count)}` : null,
            parts: [[count, edge >= p99 ? 1 : 0]]};
  });
  const top = Math.max(...bars.map((bar) => bar.parts[0][0]));
  const chart = columns(`Distribution of ${metric.name}`, bars, top);
  return isSmall ? el("div.spark", el("span", ends[0]), chart, el("span", ends[1]))
                 : el("div.distribution", chart, axis(ticks));
}

function spanTable(spans, visible) {
  const sorted = descending(spans, (span) => span.seconds);
  const list = table([">Duration", "Span", "Attributes", ">Ended (UTC)"], sorted, (span) => {
    const [pack, name, ...rest] = span.texts;
    return [
      [el("strong", formatSeconds(span.seconds)), meter(span.seconds / (sorted[0].seconds || 1))],
      [el("strong", el("bdi", name)), " ", span.failed && badge(false, "", "failed"), el("p.muted", pack)],
      el("div.pairs", rest.map((key, i) =>
        i % 2 === 0 && el("span", el("span.muted", key), " ", el("bdi", rest[i + 1])))),
      new Date(span.end_ms).toISOString().slice(11, 23),
    ];
  }, visible);
  list.classList.add("card", "spans");
  return list;
}
