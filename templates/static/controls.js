// Sorting, filtering and choosers, with all their state in the address. Pages read without any of this.
(() => {
  "use strict";
  const ROWS_WORTH_A_FILTER = 12;
  const RESULTS_AT_ONCE = 200;
  // A judge follows the reader only to pages about judges. On others it would change the models' figures.
  const ABOUT_JUDGES = /\/(judges|cascades|audit|plan|evidence\/open)\.html$/;
  const follows = (key, path) => ["Subject", "Criterion"].includes(key) || (["Config", "Judge"].includes(key) && ABOUT_JUDGES.test(path));
  // Strings become text nodes, so users' text is never read as HTML.
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children.flat(Infinity).filter((child) => child || child === ""));
    return element;
  };
  const byText = new Intl.Collator("en", { numeric: true }).compare;

  // The address is the one state: `#Config=brief&sort.files=-3&at=anchor`. A control writes to it, and shows what it holds.
  const parse = (hash) =>
    hash.includes("=") ? new URLSearchParams(hash.slice(1)) : new URLSearchParams(hash.length > 1 ? { at: hash.slice(1) } : {});
  const watchers = [];
  let state = parse(location.hash);
  let writing;
  const show = () => watchers.forEach((watcher) => watcher(state));

  function write() {
    clearTimeout(writing);
    writing = undefined;
    history.replaceState(null, "", location.pathname + location.search + (state.size ? `#${state}` : ""));
  }

  const address = {
    // Null removes a key. Browsers limit how often a page may write its address, so a dragged slider writes `soon`.
    set(changes, { soon = false } = {}) {
      state.delete("at");
      for (const [key, value] of Object.entries(changes)) value === null ? state.delete(key) : state.set(key, value);
      if (soon) writing ??= setTimeout(write, 350);
      else write();
      show();
    },
    flush: () => writing && write(),
    watch(watcher) {
      watchers.push(watcher);
      watcher(state);
    },
  };

  // A long table that shows more rows on request. `row` makes the one for an entry, and `key` holds their number.
  function longTable(key, headings, entries, row) {
    const body = make("tbody");
    const more = make("button", { type: "button" });
    const extend = () => {
      body.append(...entries.slice(body.rows.length, Math.max(Number(state.get(key)) || 0, RESULTS_AT_ONCE)).map(row));
      const left = entries.length - body.rows.length;
      Object.assign(more, { hidden: !left, textContent: `Show more (${left.toLocaleString("en")} left)` });
    };
    more.addEventListener("click", () => {
      address.set({ [key]: body.rows.length + RESULTS_AT_ONCE });
      extend();
    });
    extend();
    const heads = headings.map(([title, className = ""]) => make("th", { scope: "col", className }, title));
    const table = make("table", {}, make("thead", {}, make("tr", {}, heads)), body);
    return [make("div", { className: "scroll long", tabIndex: 0 }, table), make("p", {}, more)];
  }

  window.jurybox = Object.assign(window.jurybox ?? {}, { address, make, longTable });

  // A link within the site takes the chosen model, config and judge along, unless it names its own.
  function carryChoices(event) {
    const link = event.target.closest?.("a[href]");
    if (!link) return;
    address.flush();
    link.dataset.href ??= link.getAttribute("href");
    const target = new URL(link.dataset.href, location.href);
    const samePage = target.pathname === location.pathname && link.dataset.href.startsWith("#");
    if (target.origin !== location.origin || !target.pathname.endsWith(".html") || link.matches(".skip, [data-whole]")) return;
    const ofPage = Object.entries(JSON.parse(document.getElementById("page-scope")?.dataset.scope ?? "{}"));
    const kept = [...state, ...ofPage].filter(([key]) => (samePage ? key !== "at" : follows(key, target.pathname)));
    if (kept.length) target.hash = new URLSearchParams({ ...Object.fromEntries(kept), ...Object.fromEntries(parse(target.hash)) });
    link.setAttribute("href", kept.length ? target.href : link.dataset.href);
  }

  function reveal(element) {
    for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  }

  const textOf = (cell) =>
    [...cell.childNodes].filter((node) => node.nodeName !== "SUP").map((node) => node.textContent).join("").trim().toLowerCase();

  function sorted(rows, order) {
    if (!order) return rows;
    return rows.toSorted((first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[Math.abs(order) - 1]);
      const [x, y] = [a, b].map((cell) => cell.dataset.sort);
      // Cells without a number go last, whichever the direction.
      if ((x === undefined) !== (y === undefined)) return x === undefined ? 1 : -1;
      return Math.sign(order) * (x === undefined ? byText(a.textContent, b.textContent) : x - y);
    });
  }

  function enhanceSorting(figure, table, rows) {
    const key = `sort.${figure.id}`;
    const headings = [...table.tHead.rows[0].cells];
    let order = 0; // the column, counted from 1, and negative for descending
    headings.forEach((heading, index) => {
      heading.append(make("button", { className: "sort", type: "button", ariaLabel: `Sort by ${heading.textContent}` }));
      const first = heading.classList.contains("n") ? -(index + 1) : index + 1;
      heading.addEventListener("click", (event) => event.target.closest("a") || address.set({ [key]: order === first ? -first : first }));
    });
    address.watch((state) => {
      const asked = Number(state.get(key));
      const wanted = headings[Math.abs(asked) - 1] ? asked : 0;
      if (wanted === order) return;
      order = wanted;
      headings.forEach((heading, index) => (heading.ariaSort = index + 1 !== Math.abs(order) ? null : order < 0 ? "descending" : "ascending"));
      table.tBodies[0].append(...sorted(rows, order));
      if (order) reveal(figure);
    });
  }

  // A term must stand whole in one cell, and its numbers must be whole numbers there: "0 of 5" is not in "10 of 50".
  function patternOf(term) {
    const quoted = term.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replace(/\s+/g, "\\s+");
    return new RegExp(`${/^\d/.test(term) ? "(?<!\\d[.,]?)" : ""}${quoted}${/\d$/.test(term) ? "(?!\\d)" : ""}`);
  }

  function matching(texts, query) {
    if (/^".+"$/.test(query)) return texts.map((cells) => cells.includes(query.slice(1, -1)));
    const holding = (terms) => {
      const patterns = terms.filter(Boolean).map(patternOf);
      return texts.map((cells) => patterns.every((pattern) => cells.some((cell) => pattern.test(cell))));
    };
    const found = holding(query.split(/,\s+/));
    const words = query.split(/\s+/);
    // Plain words may lie in different cells. A bare number would match by accident.
    return found.includes(true) || words.some((word) => /^[\d.,%]+$/.test(word)) ? found : holding(words);
  }

  function enhanceFiltering(figure, table, rows) {
    const key = `filter.${figure.id}`;
    const input = make("input", { type: "search", placeholder: `Filter ${rows.length} rows`, ariaLabel: "Filter rows", autocomplete: "off" });
    const count = make("output", { className: "filtered" });
    let [query, texts] = ["", undefined];
    input.addEventListener("input", () => address.set({ [key]: input.value || null }, { soon: true }));
    input.addEventListener("change", address.flush);
    table.parentElement.before(count, input);
    address.watch((state) => {
      const wanted = state.get(key) ?? "";
      if (input.value !== wanted) input.value = wanted;
      if (wanted === query) return;
      query = wanted;
      texts ??= rows.map((row) => [...row.cells].map(textOf));
      const kept = matching(texts, query.trim().toLowerCase());
      rows.forEach((row, index) => (row.hidden = !kept[index]));
      count.value = query ? `Filtered by “${query.replace(/^"(.+)"$/, "$1")}”: ${kept.filter(Boolean).length} of ${rows.length} rows` : "";
      if (query) reveal(figure);
    });
  }

  // A table is measured without `wide`, which narrows it, and again only when its place has another width.
  const widths = new WeakMap();
  function markOverflow(figure) {
    if (widths.get(figure) === figure.clientWidth) return;
    widths.set(figure, figure.clientWidth);
    const box = figure.querySelector(".scroll");
    figure.classList.remove("wide", "scrolls");
    for (const name of ["wide", "scrolls"]) figure.classList.toggle(name, box.scrollWidth > box.clientWidth + 2);
  }
  const overflow = new ResizeObserver((entries) => requestAnimationFrame(() => entries.forEach(({ target }) => markOverflow(target))));

  function enhanceTable(figure) {
    const table = figure.querySelector("table");
    const rows = [...table.tBodies[0].rows];
    if (rows.length > 1) enhanceSorting(figure, table, rows);
    let filters = false;
    address.watch((state) => {
      if (filters || (rows.length < ROWS_WORTH_A_FILTER && !state.has(`filter.${figure.id}`))) return;
      filters = true;
      enhanceFiltering(figure, table, rows);
    });
    overflow.observe(figure);
  }

  const viewsOf = (chooser) => [...chooser.querySelectorAll(":scope > details")];
  // A view stands for its name under the chooser's label and, where it is one judge's, for that judge and config too.
  const choiceOf = (view) => ({ [view.parentElement.dataset.label]: view.dataset.name, ...JSON.parse(view.dataset.scope ?? "{}") });

  function chosenView(chooser, state) {
    const fit = (view) =>
      Object.entries(choiceOf(view)).reduce((sum, [key, name]) => sum + (state.get(key) === name ? ({ Judge: 4, Config: 2 }[key] ?? 1) : 0), 0);
    return viewsOf(chooser).reduce((best, view) => (fit(view) > fit(best) ? view : best));
  }

  function enhanceChooser(chooser) {
    const views = viewsOf(chooser);
    const select = make("select", { autocomplete: "off" });
    for (const view of views) select.add(new Option(view.querySelector("summary span")?.textContent ?? view.dataset.name, view.dataset.name));
    select.addEventListener("change", () => address.set(choiceOf(views[select.selectedIndex])));
    const choice = make("label", { className: "choice", textContent: chooser.dataset.title ?? chooser.dataset.label });
    choice.append(select);
    chooser.prepend(choice);
    address.watch((state) => {
      const chosen = chosenView(chooser, state);
      for (const view of views) Object.assign(view, { open: true, hidden: view !== chosen });
      select.selectedIndex = views.indexOf(chosen);
    });
  }

  // What stands behind a metric: a part that is marked with the anchor of its definition, else a table that has it.
  function evidenceOf(anchor, within = document) {
    const name = CSS.escape(anchor);
    const inTables = within.querySelectorAll(`.table table :is([href$="#${name}"], [data-href$="#${name}"])`);
    return [...within.querySelectorAll(`[data-shows~="${name}"]`), ...[...inTables].map((link) => link.closest("figure"))];
  }

  function offerEvidence(link) {
    link.hidden = !evidenceOf(parse(link.hash).get("at").slice(3), link.closest(".chooser > details") ?? document).length;
  }

  function followAddress({ scroll }) {
    state = parse(location.hash);
    show();
    const at = state.get("at") ?? "";
    const target = at.startsWith("of-") ? evidenceOf(at.slice(3)).find((part) => !part.closest("[hidden]")) : at ? document.getElementById(at) : null;
    for (let view = target?.closest(".chooser > details"); view; view = view.parentElement.closest(".chooser > details")) {
      for (const [key, name] of Object.entries(choiceOf(view))) state.set(key, name);
    }
    show();
    document.querySelector(".target")?.classList.remove("target");
    if (!target) return;
    target.classList.add("target");
    reveal(target);
    if (scroll) target.scrollIntoView();
  }

  function enhance({ target }) {
    target.querySelectorAll("figure.table").forEach(enhanceTable);
    target.querySelectorAll(".chooser").forEach(enhanceChooser);
  }

  // Back restores only the page's own scrolling. The history's entry keeps the rest of the reader's place.
  const [FOLDS, LISTS] = ["main details:not(.chooser > *)", ".scroll, .duel ul, main pre"];
  const all = (selector) => [...document.querySelectorAll(selector)].filter((element) => !element.closest("[hidden]"));
  const hrefOf = (link) => link.dataset.href ?? link.getAttribute("href");
  const linksTo = (href) => all("a[href]").filter((link) => hrefOf(link) === href);

  function keepPlace({ target }) {
    const link = target.closest?.("a[href]");
    if (!link && !target.closest?.("canvas, .plot")) return;
    const folds = all(FOLDS).map((fold) => fold.open);
    const lists = all(LISTS).map((list) => [list.scrollLeft, list.scrollTop]);
    const focus = link && [hrefOf(link), linksTo(hrefOf(link)).indexOf(link), link.getBoundingClientRect().top];
    history.replaceState({ folds, lists, focus, top: scrollY }, "");
  }

  function returnToPlace({ folds, lists, focus, top }) {
    all(FOLDS).forEach((fold, index) => (fold.open = folds[index] ?? fold.open));
    all(".table").forEach(markOverflow);
    all(LISTS).forEach((list, index) => list.scrollTo(...(lists[index] ?? [0, 0])));
    const link = focus && linksTo(focus[0])[focus[1]];
    link?.focus({ preventScroll: true });
    scrollTo(0, link ? scrollY + link.getBoundingClientRect().top - focus[2] : top);
  }

  // Stored text and charts arrive late, and move what lies below them.
  async function settle(isNew) {
    if (document.querySelector("[aria-busy=true]")) {
      await new Promise((resolve) => {
        new MutationObserver(() => document.querySelector("[aria-busy=true]") || resolve()).observe(document.body, { subtree: true, attributeFilter: ["aria-busy"] });
      });
      if (state.has("at")) followAddress({ scroll: isNew && !history.state });
    }
    const place = history.state;
    if (place) returnToPlace(place);
    let moved = false;
    for (const kind of ["wheel", "pointerdown", "keydown"]) addEventListener(kind, () => (moved = true), { once: true, passive: true });
    await jurybox.drawVisible?.();
    if (moved) return;
    if (place) returnToPlace(place);
    else if (isNew && state.has("at")) document.querySelector(".target")?.scrollIntoView();
  }

  document.addEventListener("jurybox:text", enhance);
  document.addEventListener("DOMContentLoaded", (event) => {
    const arrival = performance.getEntriesByType("navigation")[0]?.type;
    const isNew = arrival === "navigate";
    if (arrival === "reload") history.replaceState(null, "");
    enhance(event);
    document.querySelectorAll("a.evidence").forEach(offerEvidence);
    address.watch(() => document.dispatchEvent(new Event("jurybox:chosen")));
    followAddress({ scroll: isNew });
    setTimeout(settle, 0, isNew);
  });
  addEventListener("hashchange", () => {
    // The link that skips to the content is no change of state.
    if (location.hash === "#main") return write();
    followAddress({ scroll: true });
    settle(true);
  });
  // On Back the browser restores the controls as they were left, after the page has set them.
  addEventListener("pageshow", () => setTimeout(show));
  for (const kind of ["pointerdown", "focusin", "click"]) document.addEventListener(kind, carryChoices, true);
  document.addEventListener("click", keepPlace, true);
  // A link to the address that is already open changes no hash, and must still lead there.
  document.addEventListener("click", ({ target }) => {
    if (target.closest?.("a[href]")?.href === location.href) setTimeout(followAddress, 0, { scroll: true });
  });
  addEventListener("pagehide", address.flush);
})();
