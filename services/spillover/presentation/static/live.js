// Keeps a served page current. It changes elements in place, so scroll, focus, zoom and what is open all stay.
"use strict";

(() => {
  const EVERY_MS = 2000;
  const PATIENCE_MS = 10000;
  // Attributes that the reader sets, not the server.
  const READERS = new Set(["open", "data-shown", "aria-hidden", "aria-sort"]);
  const BEING_READ = ".edge[open], .pair:has([data-shown])";
  const byId = (id) => document.getElementById(id);
  const index = (root) => new Map([...root.querySelectorAll("[id]")].map((node) => [node.id, node]));
  const sections = byId("sections");
  let paused = false;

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
      if (!node.id || ids.fresh.has(node.id) || !node.matches(BEING_READ)) return;
      node.toggleAttribute("data-gone", true);
      after.splice(at, 0, node);
    });
    const wanted = new Set(after);
    for (const node of [...parent.childNodes]) if (!wanted.has(node)) node.remove();
    let next = parent.firstChild;
    for (const node of after) {
      if (node === next) next = next.nextSibling;
      else parent.insertBefore(node, next);
    }
  }

  function fill(region, html) {
    const { content } = Object.assign(document.createElement("template"), { innerHTML: html });
    morphChildren(region, content, { old: index(region), fresh: index(content) });
  }

  function keepingPlace(change) {
    const focused = document.activeElement;
    const inView = (selector) =>
      [...sections.querySelectorAll(selector)].find((node) => {
        const { top, bottom } = node.getBoundingClientRect();
        return bottom > innerHeight / 4 && top < innerHeight;
      });
    const anchor = scrollY > 0 && (inView(".edge[open]") ?? inView(".card > [id]") ?? inView(".card"));
    const top = anchor && anchor.getBoundingClientRect().top;
    change();
    if (anchor?.isConnected) {
      if (anchor.matches(".edge")) anchor.parentElement.closest("details")?.toggleAttribute("open", true);
      scrollBy(0, anchor.getBoundingClientRect().top - top);
    }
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

  function apply(update) {
    fill(byId("status"), update.status);
    if (update.sections !== null && !paused) {
      fill(sections, update.sections);
      sections.dataset.version = update.version;
      page.refresh();
    }
    byId("simulated").hidden = !update.simulated;
    for (const link of byId("contents").children) link.hidden = !byId(link.hash.slice(1));
    // A pause holds the figures still, and never hides a fault.
    show(paused && update.state === "live" ? "paused" : update.state);
  }

  async function poll() {
    try {
      const query = new URLSearchParams({ have: sections.dataset.version, paused });
      const response = await fetch(`api/page?${query}`, { signal: AbortSignal.timeout(PATIENCE_MS) });
      if (!response.ok) throw new Error(response.statusText);
      const update = await response.json();
      keepingPlace(() => apply(update));
    } catch {
      keepingPlace(() => show("disconnected"));
    }
  }

  async function keepCurrent() {
    if (!document.hidden) await poll();
    setTimeout(keepCurrent, EVERY_MS);
  }

  byId("pause").addEventListener("click", ({ target }) => {
    paused = !paused;
    target.textContent = paused ? "Resume" : "Pause";
    if (byId("state").matches(".live, .paused")) show(paused ? "paused" : "live");
  });
  document.documentElement.style.overflowAnchor = "none";
  keepCurrent();
})();
