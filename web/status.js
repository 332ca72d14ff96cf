// status.js: lays out the status page, and keeps it fresh.

const REFRESH_MS = 5000;

// The agent's own figures at one moment, with the moment before for rates.
class Status {
  constructor(page, before) {
    this.page = page;
    this.figures = new Figures(page.metrics);
    this.seenMs = performance.now(); // The page's own time is a trace's in a replay.
    this.before = before;
    this.stalled = this.values("otlp.retries", "signal").filter((signal) => this.isStalled(signal));
    if (before) before.before = null;
  }

  // Its queue has been retried since it last delivered, as far as this page has seen.
  isStalled(signal) {
    const growth = (name) => this.total(name, {signal}) - (this.before?.total(name, {signal}) ?? 0);
    return this.total("otlp.queued", {signal}) > 0 && growth("otlp.delivered") === 0 &&
      (growth("otlp.retries") > 0 || this.before?.stalled.includes(signal));
  }

  total(name, labels) {
    return this.figures.total(`etwmeter.${name}`, labels);
  }

  points(name) {
    return this.figures.points(`etwmeter.${name}`);
  }

  values(name, key) {
    return this.figures.values(`etwmeter.${name}`, key);
  }

  // Per second. Undefined at first, and across a restart.
  rate(name, labels) {
    const growth = this.total(name, labels) - this.before?.total(name, labels);
    const seconds = (this.seenMs - this.before?.seenMs) / 1000;
    return growth >= 0 && seconds > 0 ? growth / seconds : undefined;
  }
}

function overview(status) {
  const down = (name, key) => status.points(name).filter((point) => point.value === 0)
    .map((point) => `${key} ${labelOf(point, key)}`);
  const problems = [...down("session.up", "session"), ...down("pack.up", "pack")];
  const shed = status.values("pack.shed", "pack")
    .filter((pack) => status.total("pack.shed", {pack}));
  const lost = sum(["session.events_lost", "events.dropped", "events.oversized", "events.unbound"],
                   (name) => status.total(name) ?? 0);
  const total = (name, labels) => status.total(name, labels) ?? 0;
  const losses = phrases([
    [total("session.log_buffers_lost") + total("session.realtime_buffers_lost"), "buffer",
     "of events that Windows could not deliver"],
    [total("session.damaged_parts"), "damaged place", "in the files"],
    [total("otlp.dropped") - total("otlp.dropped", {reason: "superseded"}) + total("file.dropped"),
     "item", "that an exporter dropped"],
    [total("otlp.rejected"), "item", "that the receiver rejected"],
    [sum(["down", "no_room", "failed"], (outcome) => total("recorder.captures", {outcome})),
     "capture", "that could not be saved"],
  ]);
  const refusals = status.total("memory.refusals");
  return [
    tiles([
      ["Sessions and packs", problems.length > 0 ? `${problems.length} down` : "All up",
       problems.length > 0 ? "bad" : "good"],
      ["Events", shown(status.total("events"))],
      ["Events lost", formatCount(lost), lost > 0 ? "bad" : "good"],
      ["Events a second", shown(status.rate("events"), formatShort)],
      ["CPU, of one core", shown(status.rate("cpu"), formatPercent)],
      ["Memory", shown(status.total("memory.resident"), formatBytes)],
    ]),
    problems.length > 0 && notice(`Down: ${problems.join(", ")}. The agent's log says why.`),
    shed.length > 0 && notice(`Shed for a time, to keep within limits.cpu: ${shed.join(", ")}.`),
    status.stalled.length > 0 &&
      notice(`OTLP cannot deliver ${status.stalled.join(", ")}. The agent's log says why.`),
    losses.length > 0 && notice(`Lost since the start: ${losses.join("; ")}.`),
    status.total("config.last_reload.successful") === 0 &&
      notice("The last reload failed, so older settings are in use. The agent's log says why."),
    status.total("recorder.up") === 0 && notice("The flight recorder is down."),
    refusals > 0 && notice(`${plural(refusals, "allocation")} failed. See limits.memory.`),
  ];
}

const card = (...args) => el("div.card", table(...args, Infinity));

function sessions(status) {
  return card(
    ["Session", "State", ">Events", ">Per second", ">Lag", ">Buffers", ">Free", ">Written",
     ">Events lost", ">Buffers lost", ">Dropped", ">Restarts"],
    status.values("session.up", "session"), (session) => {
      const of = (name) => status.total(name, {session});
      return [
        session, badge(of("session.up"), "up", "down"), shown(of("events")),
        shown(status.rate("events", {session}), formatShort),
        shown(of("session.lag"), formatSeconds), shown(of("session.buffers")),
        shown(of("session.free_buffers")), shown(of("session.buffers_written")),
        loss(of("session.events_lost")),
        loss(of("session.log_buffers_lost") + (of("session.realtime_buffers_lost") ?? 0)),
        loss(of("events.dropped")), shown(of("session.restarts"))];
    });
}

function packs(status) {
  const cpu = (pack) => status.total("pack.cpu", {pack}) ?? 0;
  const names = descending(status.values("pack.up", "pack"), cpu);
  return card(
    ["Pack", "State", ">Events", ">Per second", ">CPU time", "", ">CPU now", ">Series",
     ">Open spans", ">Unreadable"], names,
    (pack) => [
      pack, badge(status.total("pack.up", {pack}), "up",
                  status.total("pack.shed", {pack}) ? "shed" : "down"),
      shown(status.total("pack.events", {pack})),
      shown(status.rate("pack.events", {pack}), formatShort),
      shown(status.total("pack.cpu", {pack}), formatSeconds),
      meter(cpu(pack) / (cpu(names[0]) || 1)), shown(status.rate("pack.cpu", {pack}), formatPercent),
      shown(status.total("pack.series", {pack})), shown(status.total("spans.open", {pack})),
      loss(sum(["no_schema", "schema_mismatch", "malformed"],
               (reason) => status.total("rule.skipped", {pack, reason}) ?? 0))]);
}

function exporters(status) {
  const queue = (name, prefix, labels) => {
    const of = (figure, more) => status.total(`${prefix}.${figure}`, {...labels, ...more});
    return [name, shown(of("accepted")), shown(of("delivered")), shown(of("queued")),
            shown(of("disk.usage"), formatBytes), shown(of("retries")), loss(of("rejected")),
            loss(of("dropped") - (of("dropped", {reason: "superseded"}) ?? 0))];
  };
  const rows = status.values("otlp.accepted", "signal")
    .map((signal) => queue(`OTLP ${signal}`, "otlp", {signal}));
  if (status.total("file.accepted") !== undefined) rows.push(queue("Log file", "file"));
  return [
    el("p.card", el("a", {href: "metrics"}, "/metrics"), " and the other routes have had ",
       `${plural(status.total("http.requests"), "request")}, and ended `,
       `${plural(status.total("http.connections_dropped"), "connection")} early.`),
    status.total("recorder.kept") !== undefined && el("p.card",
      `The flight recorder keeps ${plural(status.total("recorder.kept"), "capture")}, in `,
      `${formatBytes(status.total("recorder.disk_usage"))}.`),
    rows.length > 0 && card(["Queue", ">Accepted", ">Delivered", ">Queued", ">On disk", ">Retries",
                             ">Rejected", ">Dropped"], rows, (row) => row),
  ];
}

function series(status) {
  const fill = (share) => [meter(share, share >= 1 ? "bad" : share >= 0.8 && "warn"),
                           shown(share, formatPercent)];
  const [used, limit] = [status.total("series"), status.total("series.limit")];
  const crowded = new Set([...status.values("series.fill", "metric"),
                           ...status.values("series.overflows", "metric")]);
  const shareOf = (metric) => status.total("series.fill", {metric});
  return card(["Limit", "", ">Used", ">Overflowed"], [
    [`All ${formatCount(used)} series, of ${formatCount(limit)} in limits.series`,
     ...fill(used / limit), loss(status.total("series.overflows") ?? 0)],
    ...descending(crowded, (metric) => shareOf(metric) ?? 0).map((metric) => [
      metric, ...shareOf(metric) ? fill(shareOf(metric)) : ["", "below half"],
      loss(status.total("series.overflows", {metric}) ?? 0)]),
  ], (row) => row);
}

function spans({page}) {
  return page.spans.length > 0 ? spanTable(page.spans, Infinity)
                               : emptyCard("No span was slow or failed in the last 15 minutes.");
}

const sections = [
  ["overview", "Overview", overview], ["sessions", "Sessions", sessions], ["packs", "Packs", packs],
  ["exporters", "Exporters", exporters], ["series", "Series limits", series],
  ["spans", "Recent slow spans", spans],
].map(([id, title, draw]) => ({node: addSection(id, title), draw}));

const stamp = el("span");
const pause = el("input", {type: "checkbox"});
let current = null;

function show(page) {
  current = new Status(page, current);
  stamp.replaceChildren(`As of ${formatTime(page.time_ms)}`);
  for (const {node, draw} of sections) {
    // Text that the reader has selected stays as it is.
    const selection = getSelection();
    if (!selection.isCollapsed && selection.containsNode(node, true)) continue;
    const focusable = () => [...node.querySelectorAll("a, .table")];
    const focused = focusable().indexOf(document.activeElement);
    const scrolled = node.querySelector(".table")?.scrollLeft;
    node.replaceChildren(node.firstChild, ...[draw(current)].flat().filter(Boolean));
    node.querySelector(".table")?.scrollTo(scrolled, 0);
    focusable()[focused]?.focus({preventScroll: true});
  }
}

// The page's own address is the only one, so a fresh copy of it is where new figures come from.
async function refresh() {
  if (!document.hidden && !pause.checked) {
    try {
      const reply = await fetch(location.origin + location.pathname,
                                {cache: "no-store", signal: AbortSignal.timeout(2 * REFRESH_MS)});
      show(JSON.parse((await reply.text()).match(/ id="data">([^<]*)/)[1]));
    } catch {
      stamp.replaceChildren(el("strong.bad",
        `The agent does not answer. These figures are of ${formatTime(current.page.time_ms)}`));
    }
  }
}

async function keepFresh() {
  await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}

const resource = new Figures(data.target).points("target.info")[0];
setHeader("status", (resource && labelOf(resource, "host_name")) ?? location.host,
          stamp, " · ", el("label", pause, " Pause"));
show(data);
setTimeout(keepFresh, REFRESH_MS / 5); // The first rates should not take long.
