// Fetching pages from `hpp serve`, and keeping the one in view up to date.

const RETRY_MS = 2000;
const HIDDEN_MS = 30000;
let token, shownAt, asking, again, wake;

class Denied extends Error {}

async function ask(path) {
  const response = await fetch(path, { headers: { Authorization: `Bearer ${token}` } });
  if (response.status === 401) throw new Denied();
  return response;
}

function takeToken() {
  const given = location.hash.match(/^#token=([\w-]+)$/)?.[1];
  // Storage belongs to this port alone, and the token leaves the address bar at once.
  token = given ? stored("token", given) : (stored("token") ?? token);
  if (given) history.replaceState(null, "", "#/board");
}

function showLine(error) {
  const denied = error instanceof Denied;
  byId("line").textContent = error ? (denied ? "locked" : "offline") : "live";
  byId("line").className = `lane ${error ? "suspect" : "alive"}`;
  byId("notice").hidden = !error;
  byId("notice").textContent = denied
    ? "Open the link that hpp serve printed. Each start has a new one."
    : "hpp serve does not answer, so this page may be out of date.";
  root.classList.toggle("offline", Boolean(error));
}

const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

// Changes only what differs, so that focus, selection, scrolling and open panels stay.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (isText(old)) return void (old.nodeValue = fresh.nodeValue);
  if (old.hasAttribute("data-drawn")) return;
  for (const { name } of [...old.attributes, ...fresh.attributes]) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    value === null ? old.removeAttribute(name) : old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

const isText = (node) => node?.nodeType === Node.TEXT_NODE;

function patchChildren(old, fresh) {
  const spare = Map.groupBy(old.children, keyOf);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(keyOf(node))?.shift(), node]);
  for (const node of [...spare.values()].flat()) node.remove();
  let next = old.firstChild;
  const drop = () => {
    const gone = next;
    next = next.nextSibling;
    gone.remove();
  };
  for (const [match, node] of pairs) {
    while (!isText(node) && isText(next)) drop();
    const kept = isText(node) && isText(next) ? next : match;
    if (kept) patch(kept, node);
    if (kept && kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? node, next);
  }
  while (next) drop();
}

function show(html, at) {
  const fresh = Object.assign(document.createElement("template"), { innerHTML: html }).content;
  showTimes(fresh);
  const focused = document.activeElement;
  const arrived = at.split("?")[0] !== shownAt?.split("?")[0];
  arrived ? page().replaceChildren(fresh) : patchChildren(page(), fresh);
  if (arrived) page().focus({ preventScroll: true });
  else if (focused !== document.activeElement && focused.dataset.key) {
    all("[data-stop]").find((each) => each.dataset.key === focused.dataset.key)?.focus({ preventScroll: true });
  }
  if (at !== shownAt && focused.id !== "search") {
    scrollTo(0, 0);
    if (byId("search")) byId("search").value = byId("search").defaultValue;
  }
  shownAt = at;
  settle();
  if (arrived) dispatchEvent(new Event("hpp:arrived"));
}

// One request at a time. Whatever asks meanwhile is served by one more.
function refresh() {
  again = true;
  asking ??= (async () => {
    while (again) {
      again = false;
      const at = address();
      const html = await (await ask(`/page${at}`)).text();
      if (at === address()) show(html, at);
    }
  })().finally(() => (asking = null));
  return asking;
}

const pause = (ms) => new Promise((resolve) => setTimeout((wake = resolve), ms));

async function follow() {
  for (let mark = ""; ; ) {
    try {
      if (!mark) byId("name").textContent = (await (await ask("/project")).json()).name ?? "";
      mark = (await (await ask(`/changes?mark=${mark}`)).json()).mark;
      const began = performance.now();
      await refresh();
      showLine();
      const rest = Math.max(100, performance.now() - began);
      // A hidden tab holds no connection open: a browser allows a host only six.
      await pause(document.hidden ? HIDDEN_MS : rest);
    } catch (error) {
      showLine(error);
      mark = "";
      await pause(RETRY_MS);
      takeToken();
    }
  }
}

if (isLive) {
  addEventListener("hashchange", () => {
    takeToken();
    wake?.();
    refresh().catch(showLine);
  });
  addEventListener("visibilitychange", () => wake?.());
  addEventListener("input", ({ target }) => {
    const query = new URLSearchParams(address().split("?")[1]);
    query.delete("start");
    query.set("search", target.value);
    history.replaceState(null, "", `#/work?${query}`);
    refresh().catch(showLine);
  });
  takeToken();
  follow();
}
