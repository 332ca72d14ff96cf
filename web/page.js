// page.js: what every page starts with. Text reaches the document only through text nodes and
// attributes; the page's policy makes the browser refuse innerHTML and its kin.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main");

// el("td.number", {title: "..."}, children...). The attributes are optional; among them `style` is
// an object and "on..." a listener. Children are nodes, text or lists, and null and false are none.
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  if (classes.length > 0) node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "style") Object.assign(node.style, value);
    else if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value != null) node.setAttribute(key, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) node.append(child);
  }
  return node;
}

function setHeader(kind, title, ...details) {
  document.title = `${title} · etwmeter ${kind}`;
  document.querySelector("body > header").replaceChildren(
    el("p.kind", `etwmeter ${kind}`), el("h1", title), el("p.muted", ...details));
}

// Adds a section and its link in the page's menu, and returns the section.
function addSection(id, title, ...children) {
  document.querySelector("body > nav").append(el("a", {href: `#${id}`}, title));
  return main.appendChild(el("section", {id}, el("h2", title), ...children));
}

const formatCount = (number) => number.toLocaleString("en-US", {maximumFractionDigits: 0});
const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const notice = (text) => el("p.card.notice", text);

// Each is [count, noun, the rest of a phrase]. Returns the phrases of those that count any.
function phrases(items) {
  return items.filter(([count]) => count > 0)
    .map(([count, noun, rest]) => `${plural(count, noun)} ${rest}`);
}
