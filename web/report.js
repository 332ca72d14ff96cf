// report.js: lays out the page of `etwmeter report`.

const figures = new Figures(data.metrics);
const PROCESS = "process.executable.name";
const OVERFLOW = "otel.metric.overflow";
const files = figures.values("etwmeter.events", "session");
const eventCount = figures.total("etwmeter.events");
const valueOf = (points) => sum(points, (point) => point.value);
const keysOf = ({points}) => [...new Set(points.flatMap(({labels}) => labels.map(([key]) => key)))];

// The busiest providers have a colour each, and the rest share one.
function layersOf(providers) {
  const COLOURS = 6;
  const layers = descending(providers, (provider) => sum(provider.counts));
  if (layers.length > COLOURS + 1) {
    const rest = layers.splice(COLOURS);
    layers.push({
      name: `${rest.length} more`,
      counts: rest[0].counts.map((_, slot) => sum(rest, (provider) => provider.counts[slot])),
    });
  }
  return layers.map((layer, colour) => ({...layer, colour, isShown: true}));
}

function timelineChart(layers, slotCount, seconds) {
  const totals = Array.from({length: slotCount},
    (_, slot) => sum(layers, (layer) => layer.counts[slot] ?? 0));
  const peak = Math.max(...totals);
  const bars = totals.map((total, slot) => ({
    title: [`At ${formatSeconds(slot * seconds)}: ${plural(total, "event")}`,
            ...layers.filter((layer) => layer.counts[slot] > 0)
              .map((layer) => `${layer.name}: ${formatCount(layer.counts[slot])}`)].join("\n"),
    parts: layers.map((layer) => [layer.counts[slot], layer.colour]),
  }));
  const length = slotCount * seconds;
  const unit = [86400, 3600, 60].find((size) => length >= 3 * size) ?? 1;
  const step = roundUp(length / unit / 7) * unit;
  const ticks = Array.from({length: Math.ceil(0.97 * length / step)},
    (_, i) => [i * step / length, formatSeconds(i * step)]);
  return [
    el("p.muted", `Each bar is ${formatSeconds(seconds)}. The highest has ${plural(peak, "event")}` +
                  `, or ${formatShort(peak / seconds)} a second.`),
    columns("Events over time, by provider", bars, peak), axis(ticks)];
}

function timeline({providers, slot_ns}) {
  const layers = layersOf(providers);
  const slotCount = Math.max(layers[0].counts.length, 50); // An instant is no wall.
  const view = el("div");
  const draw = () => view.replaceChildren(...timelineChart(
    layers.filter((layer) => layer.isShown), slotCount, slot_ns / 1e9));
  const key = (layer) => el("button", {
    title: "Show or hide", "aria-pressed": true,
    onclick(event) {
      layer.isShown = !layer.isShown;
      event.currentTarget.ariaPressed = layer.isShown;
      draw();
    },
  }, el("i", {style: {background: `var(--c${layer.colour})`}}), el("bdi", layer.name), " ",
  el("span.muted", formatCount(sum(layer.counts))));
  draw();
  return el("div.card.timeline", el("h3", "Events over time"), view,
            el("div.legend", layers.map(key)));
}

// All that makes the figures lower than the truth.
function gaps() {
  const skipped = (reason) => figures.total("etwmeter.rule.skipped", {reason});
  return phrases([
    [figures.total("etwmeter.session.events_lost"), "event", "that Windows lost while recording"],
    [figures.total("etwmeter.session.log_buffers_lost"), "buffer", "that Windows could not write"],
    [figures.total("etwmeter.session.damaged_parts"), "damaged place", "in the files"],
    [skipped("no_schema"), "rule run", "on events with no known schema (see --manifest)"],
    [skipped("schema_mismatch"), "rule run", "on events whose schema does not fit"],
    [skipped("malformed"), "rule run", "on malformed events"],
    [skipped("invalid_value"), "value", "out of range"],
    [figures.total("etwmeter.spans.ended", {outcome: "evicted"}), "span", "evicted for room"],
    [figures.total("etwmeter.table.evictions"), "table row", "evicted for room"],
    [figures.total("etwmeter.events.unbound"), "event", "for want of memory"],
    [skipped("no_memory"), "item", "for want of memory"],
  ]);
}

function addOverview() {
  const lost = figures.total("etwmeter.session.events_lost");
  const memory = figures.total("system.memory.limit");
  const cpus = figures.total("system.cpu.logical.count") ?? data.host.cpus;
  const missing = gaps();
  addSection("overview", "Overview",
    tiles([
      ["Events", formatCount(eventCount)],
      ["Length", formatSeconds(data.activity.length_ns / 1e9)],
      ["Providers", formatCount(data.activity.providers.length)],
      ["Events lost", formatCount(lost), lost > 0 ? "bad" : "good"],
      ["Logical processors", cpus > 0 ? formatCount(cpus) : null],
      ["Clock", data.host.mhz > 0 ? `${formatShort(data.host.mhz / 1000)} GHz` : null],
      ["Memory", memory && formatBytes(memory)],
    ]),
    missing.length > 0 && notice(`Totals may be low. They lack ${missing.join("; ")}.`),
    !data.packs.some((pack) => pack.metrics.some((name) => figures.metrics.has(name))) &&
      notice("No pack measured anything here. 'etwmeter summary' lists the events, and " +
             "'etwmeter new' drafts a pack for them, which 'report --pack' then charts."),
    data.activity.providers.length > 0 && timeline(data.activity));
}

function addProcesses() {
  const cards = [
    ["CPU samples", "windows.cpu.samples"], ["Disk", "process.disk.io"],
    ["Network", "process.network.io"], ["GC pauses", "dotnet.gc.pause.time"],
  ].filter(([, name]) => figures.metrics.has(name)).map(([title, name]) => {
    const groups = groupPoints(figures.points(name), (point) => labelOf(point, PROCESS) ?? "other");
    groups.delete("idle");
    return groups.size > 0 && el("div.card", el("h3", title),
      barList([...groups].map(([process, points]) => [process, valueOf(points)]),
              formatterOf(figures.metrics.get(name).unit), 5));
  }).filter(Boolean);
  if (cards.length > 0) addSection("processes", "Top processes", el("div.grid.tight", cards));
}

function summaryOf(metric, distribution) {
  const format = formatterOf(metric.unit);
  return [formatCount(distribution.count), format(distribution.quantile(0.5)),
          el("span.tail", format(distribution.quantile(0.99))), format(distribution.max)];
}

const SUMMARY = ["Count", "p50", "p99", "Max"];
const SUMMARY_COLUMNS = SUMMARY.map((name) => `>${name}`);
const measurements = (metric) => sum(metric.points, (point) => point.count ?? 0);

function addLatency() {
  const metrics = data.metrics.filter((metric) => metric.unit === "s" && measurements(metric) > 0);
  if (metrics.length === 0) return;
  addSection("latency", "Latency", el("div.card.latency",
    table(["Metric", "Distribution", ...SUMMARY_COLUMNS], descending(metrics, measurements),
      (metric) => {
        const all = new Distribution(metric.points);
        return [el("a", {href: `#metric-${metric.name}`}, metric.name),
                distributionChart(metric, all, true), ...summaryOf(metric, all)];
      })));
}

// Shows `draw(groups)` for one of the metric's labels, and lets the reader choose another.
function breakdown(metric, draw) {
  const groupsBy = (key) => groupPoints(metric.points, (point) =>
    labelOf(point, key) ?? (labelOf(point, OVERFLOW) ? "(over the limit)" : "(none)"));
  const sizes = new Map(keysOf(metric).filter((key) => key !== OVERFLOW)
    .map((key) => [key, groupsBy(key).size + (key === PROCESS ? 0.5 : 0)]));
  const keys = descending(sizes.keys(), (key) => sizes.get(key));
  if (keys.length === 0) return null;
  const view = el("div");
  const show = (key) => view.replaceChildren(draw([...groupsBy(key)]));
  show(keys[0]);
  return [keys.length === 1 ? el("p.picker", `By ${keys[0]}`) : el("label.picker", "By ",
    el("select", {onchange: (event) => show(event.target.value)},
       keys.map((key) => el("option", key)))), view];
}

function stats(names, texts) {
  return el("dl.stats", names.map((name, i) => el("div", el("dt", name), el("dd", texts[i]))));
}

function histogramView(metric) {
  const all = new Distribution(metric.points);
  const rows = breakdown(metric, (groups) => table(["Value", ...SUMMARY_COLUMNS],
    descending(groups, ([, points]) => measurements({points})),
    ([name, points]) => [name, ...summaryOf(metric, new Distribution(points))], 5));
  return el("div.halves",
    el("div", stats(SUMMARY, summaryOf(metric, all)), distributionChart(metric, all)),
    rows && el("div", rows));
}

function sumView(metric) {
  const format = formatterOf(metric.unit);
  return [
    stats([metric.type === "counter" ? "Total" : "At the end"], [format(valueOf(metric.points))]),
    breakdown(metric, (groups) =>
      barList(groups.map(([name, points]) => [name, valueOf(points)]), format)),
  ];
}

// Gauges do not add up, so each series stands alone.
function gaugeView(metric) {
  const keys = keysOf(metric);
  const hasValue = !metric.name.endsWith(".info");
  return table([...keys, ...hasValue ? [">Last value"] : []], metric.points, (point) => [
    ...keys.map((key) => labelOf(point, key) ?? NO_VALUE),
    ...hasValue ? [shown(point.value, formatterOf(metric.unit))] : []]);
}

function metricCard(metric) {
  const view = {histogram: histogramView, gauge: gaugeView}[metric.type] ?? sumView;
  return el(view === histogramView ? "div.card.wide" : "div.card", {id: `metric-${metric.name}`},
    el("h3", metric.name), el("p.muted", metric.help), view(metric));
}

// Returns the names of those without data.
function addPacks() {
  const packs = data.packs.map((pack) => ({
    ...pack, metrics: pack.metrics.map((name) => figures.metrics.get(name)).filter(Boolean)}));
  for (const pack of descending(packs, ({metrics}) => sum(metrics, measurements))) {
    if (pack.metrics.length > 0) {
      addSection(`pack-${pack.name}`, pack.name, el("p.muted", pack.help ?? ""),
                 el("div.grid", descending(pack.metrics, measurements).map(metricCard)));
    }
  }
  return packs.filter((pack) => pack.metrics.length === 0).map((pack) => pack.name);
}

function addFiles(idlePacks) {
  addSection("files", "Files",
    el("div.card", table(
      ["File", ">Events", ">Events lost", ">Buffers", ">Buffers lost", ">Damaged places"], files,
      (session) => {
        const of = (name) => figures.total(`etwmeter.${name}`, {session});
        return [session, shown(of("events")), loss(of("session.events_lost")),
                shown(of("session.buffers_written")), loss(of("session.log_buffers_lost")),
                loss(of("session.damaged_parts"))];
      })),
    idlePacks.length > 0 && emptyCard(`Packs that measured nothing: ${idlePacks.join(", ")}.`));
}

setHeader("report", files.length > 3 ? `${files[0]} and ${files.length - 1} more` : files.join(", "),
          eventCount > 0 ? `Recorded from ${formatTime(data.activity.first_ms)}` : "No events",
          data.host.build > 0 && ` on Windows build ${data.host.build}`);
addOverview();
addProcesses();
addLatency();
if (data.spans.length > 0) addSection("spans", "Slowest spans", spanTable(data.spans, 5));
if (data.profile !== null) {
  const card = el("div.card");
  addSection("stacks", "CPU stacks", card);
  drawFlame(card, data.profile);
}
addFiles(addPacks());
