// profile.js: the page of `etwmeter profile`.
"use strict";

{
  const {unit, total, idle, stackless} = data.flame;
  setHeader("profile", data.files.join(", "), [
    `${formatCount(total)} ${unit === "sample" ? "CPU sample" : unit}${total === 1 ? "" : "s"}`,
    stackless > 0 && `${formatCount(stackless)} with no stack`,
    idle > 0 && `${formatCount(idle)} idle left out`,
    data.choice.join(" "),
  ].filter(Boolean).join(" · "));
  drawFlame(main.appendChild(el("div.card")), data.flame);
}
