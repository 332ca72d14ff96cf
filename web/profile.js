// profile.js: the page of `etwmeter profile`.
"use strict";

{
  const {unit, total, idle} = data.flame;
  setHeader("profile", data.files.join(", "), [
    plural(total, unit === "sample" ? "CPU sample" : unit),
    idle > 0 && `${formatCount(idle)} idle left out`,
    data.choice.join(" "),
  ].filter(Boolean).join(" · "));
  const missing = phrases([[data.lost, "event", "that Windows lost while recording"],
                           [data.damaged, "damaged place", "in the files"]]);
  if (missing.length > 0) main.append(notice(`Counts may be low. They lack ${missing.join("; ")}.`));
  drawFlame(main.appendChild(el("div.card")), data.flame);
}
