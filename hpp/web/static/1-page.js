// What the live dashboard and a report share: times, edges, keys and the theme.
"use strict";

const root = document.documentElement;
const isLive = root.classList.contains("live");
const byId = (id) => document.getElementById(id);
const address = () => (location.hash.startsWith("#/") ? location.hash.slice(1) : "/board");
const page = () => document.querySelector(".page:target") ?? document.querySelector(".page:last-child");
const all = (selector, within = page()) => [...within.querySelectorAll(selector)];

// A browser may forbid storage, and then the page only forgets.
function stored(name, value) {
  try {
    if (value) localStorage.setItem(name, value);
    return localStorage.getItem(name);
  } catch {
    return value;
  }
}

function ago(date) {
  const minutes = Math.floor((Date.now() - date) / 60000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} d ago`;
}

function showTimes(within) {
  for (const time of all("time", within)) {
    const date = new Date(time.dateTime);
    time.title = date.toLocaleString();
    time.textContent = isLive ? ago(date) : date.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}

const MOST_NODES_JOINED = 400;
const MOST_EDGES_AT_REST = 60;

function drawEdges() {
  const svg = page().querySelector(".edges");
  if (!svg) return;
  const cards = all(".node:not([hidden])");
  const nodes = new Map(cards.length > MOST_NODES_JOINED ? [] : cards.map((n) => [n.dataset.key, n]));
  const frame = svg.getBoundingClientRect();
  const paths = [];
  for (const [name, node] of nodes) {
    for (const need of node.dataset.after.split(" ").filter((each) => nodes.has(each))) {
      const [from, to] = [nodes.get(need), node].map((each) => each.getBoundingClientRect());
      const [x1, x2] = [from.right - frame.left, to.left - frame.left];
      const [y1, y2] = [from, to].map((box) => box.top + box.height / 2 - frame.top);
      const path = document.createElementNS(svg.namespaceURI, "path");
      path.setAttribute("d", `M${x1} ${y1}C${x1 + 30} ${y1} ${x2 - 30} ${y2} ${x2} ${y2}`);
      Object.assign(path.dataset, { from: need, to: name });
      if (x1 < x2) paths.push(path);
    }
  }
  svg.classList.toggle("many", paths.length > MOST_EDGES_AT_REST);
  svg.replaceChildren(...paths);
}

function showRelated({ target }) {
  const name = target.closest?.(".node")?.dataset.key;
  const related = new Set();
  for (const path of all(".edges path")) {
    const { from, to } = path.dataset;
    if (path.classList.toggle("related", from === name || to === name)) related.add(from).add(to);
  }
  for (const node of all(related.size ? ".node" : ".node.related")) {
    node.classList.toggle("related", related.has(node.dataset.key));
  }
}

function settle() {
  const section = { item: "work", run: "runs" }[address().split("/")[1]] ?? address().split(/[/?]/)[1];
  for (const link of all(".top nav a", document)) link.ariaCurrent = link.hash === `#/${section}`;
  const waiting = Number(page().querySelector("[data-waiting]")?.dataset.waiting);
  const parts = [page().querySelector("h1")?.textContent, byId("name").textContent, "hpp"];
  document.title = (waiting ? `(${waiting}) ` : "") + parts.filter(Boolean).join(" · ");
  drawEdges();
}

const stops = (within) => all("a[href][data-stop]:not([hidden]), summary[data-stop]", within);

function step(by) {
  const list = stops();
  list[Math.min(Math.max(list.indexOf(document.activeElement) + by, 0), list.length - 1)]?.focus();
}

function stepAcross(by) {
  const columns = all("[data-column]").filter((column) => stops(column).length);
  const at = columns.findIndex((column) => column.contains(document.activeElement));
  if (at < 0) return step(1);
  const beside = stops(columns[at + by] ?? columns[at]);
  beside[Math.min(stops(columns[at]).indexOf(document.activeElement), beside.length - 1)]?.focus();
}

async function copy(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  } catch {
    getSelection().selectAllChildren(code);
  }
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  root.dataset.theme = stored("theme", wanted === system ? "system" : wanted);
  if (wanted === system) delete root.dataset.theme;
}

function goToSearch() {
  if (page().querySelector("#search")) return byId("search").select();
  addEventListener("hpp:arrived", () => byId("search")?.focus(), { once: true });
  location.hash = "/work";
}

const KEYS = {
  b: () => (location.hash = "/board"),
  w: () => (location.hash = "/work"),
  r: () => (location.hash = "/runs"),
  m: () => (location.hash = "/benchmark"),
  j: () => step(1),
  k: () => step(-1),
  h: () => stepAcross(-1),
  l: () => stepAcross(1),
  c: () => page().querySelector("[data-copy]")?.click(),
  t: switchTheme,
  "/": goToSearch,
  "?": () => byId("keys").showModal(),
};

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const typing = event.target.id === "search";
  const action = typing ? { Enter: () => step(1), Escape: () => event.target.blur() } : KEYS;
  if (Object.hasOwn(action, event.key)) {
    event.preventDefault();
    byId("keys").close();
    action[event.key]();
  }
});
addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
  if (target.id === "theme") switchTheme();
  if (target.id === "help") byId("keys").showModal();
  if (target.id === "keys") target.close();
});
addEventListener("mouseover", showRelated);
addEventListener("focusin", showRelated);
addEventListener("resize", drawEdges);

root.classList.add("running");
if (["light", "dark"].includes(stored("theme"))) root.dataset.theme = stored("theme");

if (!isLive) {
  const arrive = () => {
    showTimes(page());
    settle();
    dispatchEvent(new Event("hpp:arrived"));
  };
  addEventListener("hashchange", arrive);
  addEventListener("input", ({ target }) => {
    const words = target.value.toLowerCase().split(/\s+/);
    for (const node of all(".node")) {
      const text = node.textContent.toLowerCase();
      node.hidden = !words.every((word) => text.includes(word));
    }
    for (const part of all("[data-column], .stack")) part.hidden = !part.querySelector(".node:not([hidden])");
    drawEdges();
  });
  addEventListener("DOMContentLoaded", arrive);
  showTimes(document.querySelector(".top"));
}
