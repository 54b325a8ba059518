// Keeps a served page current. It changes elements in place, so scroll, focus, zoom and what is open all stay.
"use strict";

(() => {
  const EVERY_MS = 2000;
  const PATIENCE_MS = 10000;
  // Attributes that the reader sets, not the server.
  const READERS = new Set(["open", "data-shown", "aria-hidden", "aria-sort"]);
  const BEING_READ = ".messages > [data-shown], .pair:has([data-shown])";
  const byId = (id) => document.getElementById(id);
  const index = (root) => new Map([...root.querySelectorAll("[id]")].map((node) => [node.id, node]));
  const content = byId("content");
  let [paused, polling, wanted, erased] = [false, false, false, false];

  function morph(node, fresh, ids) {
    if (node.isEqualNode(fresh)) return;
    if (node.nodeType !== Node.ELEMENT_NODE) return void (node.nodeValue = fresh.nodeValue);
    if (node.hasAttribute("data-keep") && fresh.hasAttribute("data-keep")) return;
    for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
      if (READERS.has(name) || node.getAttribute(name) === fresh.getAttribute(name)) continue;
      if (fresh.hasAttribute(name)) node.setAttribute(name, fresh.getAttribute(name));
      else node.removeAttribute(name);
    }
    morphChildren(node, fresh, ids);
  }

  // An element with an id is found wherever it was. Any other node takes the next old one of its kind.
  function morphChildren(parent, fresh, ids) {
    const before = [...parent.childNodes];
    const spare = Map.groupBy(before.filter((node) => !node.id), (node) => node.nodeName);
    const after = [...fresh.childNodes].map((child) => {
      const old = child.id ? ids.old.get(child.id) : spare.get(child.nodeName)?.shift();
      const node = old ?? child.cloneNode(false);
      (old ? morph : morphChildren)(node, child, ids);
      return node;
    });
    // What is being read stays, marked as out of date, until the reader closes it.
    before.forEach((node, at) => {
      if (node.matches?.(".refusal")) after.push(node);
      if (!ids.lenient || !node.id || ids.fresh.has(node.id) || !node.matches(BEING_READ)) return;
      node.toggleAttribute("data-gone", true);
      after.splice(at, 0, node);
    });
    const staying = new Set(after);
    for (const node of [...parent.childNodes]) if (!staying.has(node)) node.remove();
    let next = parent.firstChild;
    for (const node of after) {
      if (node === next) next = next.nextSibling;
      else parent.insertBefore(node, next);
    }
  }

  function fill(region, html, lenient = false) {
    const fresh = Object.assign(document.createElement("template"), { innerHTML: html }).content;
    page.localise(fresh);
    morphChildren(region, fresh, { old: index(region), fresh: index(fresh), lenient });
  }

  function keepingPlace(change) {
    const focused = document.activeElement;
    const inView = (selector) =>
      [...content.querySelectorAll(selector)].find((node) => {
        const { top, bottom } = node.getBoundingClientRect();
        return bottom > innerHeight / 4 && top < innerHeight;
      });
    const anchor = scrollY > 0 && (inView("[data-shown]") ?? inView(".card > [id]") ?? inView(".card"));
    const top = anchor && anchor.getBoundingClientRect().top;
    change();
    if (anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - top);
    if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  }

  function show(state) {
    const badge = byId("state");
    if (!badge.classList.contains(state)) {
      badge.className = `badge ${state}`;
      badge.textContent = state[0].toUpperCase() + state.slice(1);
    }
    byId("disconnected").hidden = state !== "disconnected";
    document.body.toggleAttribute("data-outdated", state === "disconnected" || !!document.querySelector("#warnings .stale"));
  }

  function apply(update, asked) {
    fill(byId("status"), update.status);
    // A message that is being read may be the one that was erased.
    erased ||= `${update.erasures}` !== content.dataset.erasures;
    content.dataset.erasures = update.erasures;
    if (erased) for (const node of content.querySelectorAll("[data-gone]")) node.remove();
    if (update.content !== null && (asked || !paused)) {
      fill(content, update.content, !erased && !asked);
      content.dataset.version = update.version;
      for (const slider of content.querySelectorAll("[type=range]:not(:active)")) if (!wanted) slider.value = slider.defaultValue;
      page.refresh();
    }
    erased &&= paused;
    byId("simulated").hidden = !update.simulated;
    Object.assign(byId("open-count"), { textContent: update.incidents, hidden: !update.incidents });
    document.title = `${update.incidents ? `(${update.incidents}) ` : ""}${update.simulated ? "Simulated: " : ""}${update.title} · spillover`;
    // A pause holds the figures still, and never hides a fault.
    show(paused && update.state === "live" ? "paused" : update.state);
  }

  // One request at a time. What the reader asks for meanwhile follows it at once.
  async function poll(asked = false) {
    wanted ||= asked;
    if (polling) return;
    [polling, asked, wanted] = [true, wanted, false];
    try {
      const headers = { "Spillover-Have": content.dataset.version };
      const response = await fetch(location.href, { headers, signal: AbortSignal.timeout(PATIENCE_MS) });
      if (response.status === 401) return location.reload();
      if (!response.ok) throw new Error(response.statusText);
      const update = await response.json();
      keepingPlace(() => apply(update, asked));
    } catch {
      keepingPlace(() => show("disconnected"));
    }
    polling = false;
    if (wanted) await poll();
  }

  async function keepCurrent() {
    await poll();
    setTimeout(keepCurrent, document.hidden ? 10 * EVERY_MS : EVERY_MS);
  }

  function go(address) {
    history.replaceState(null, "", address);
    poll(true);
  }

  // A form with `data-live` holds the page's query. A slider's places stand for its `data-values`.
  content.addEventListener("input", ({ target: { form } }) => {
    if (!form?.matches("[data-live]")) return;
    const fields = [...form.elements].map(({ name, value, dataset }) => [name, dataset.values?.split(",")[value] ?? value]);
    go(`?${new URLSearchParams(fields.filter(([, value]) => value))}`);
  });
  content.addEventListener("click", (event) => {
    if (!event.target.matches("a[data-in-place]") || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    go(event.target.href);
  });
  byId("pause").addEventListener("click", ({ target }) => {
    paused = !paused;
    target.textContent = paused ? "Resume" : "Pause";
    if (byId("state").matches(".live, .paused")) show(paused ? "paused" : "live");
  });
  document.addEventListener("sent", () => poll(true));
  document.addEventListener("visibilitychange", () => poll());
  document.documentElement.style.overflowAnchor = "none";
  keepCurrent();
})();
