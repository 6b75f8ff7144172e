// One card at a time. Each change goes to the browser's storage at once, and is read from there, so tabs agree.
(() => {
  "use strict";
  const byId = id => document.getElementById(id);
  const { key, kind, scale, file, cards, records } = JSON.parse(byId("data").textContent);
  const UNDO_STEPS = 500;
  const DOUBLE_CLICK_MS = 500;
  const TWO_DIGITS_MS = 1000;

  // What the browser refused to keep lasts as long as the tab.
  const unkept = new Map();
  function read(name) {
    if (unkept.has(name)) return unkept.get(name);
    try {
      return JSON.parse(localStorage.getItem(`jurybox-label:${name}`)) ?? {};
    } catch {
      return {};
    }
  }
  function write(name, change) {
    const value = { ...read(name), ...change };
    try {
      localStorage.setItem(`jurybox-label:${name}`, JSON.stringify(value));
      unkept.delete(name);
    } catch {
      unkept.set(name, value);
    }
    byId("unkept").hidden = !unkept.size;
  }

  // An answer is undefined until it is given, and null for "not sure".
  const given = () => cards.map(card => read(card.key));
  const isOpen = entry => entry.answer === undefined;
  const isSaved = entry => (entry.saved ?? undefined) === state(entry);
  const state = entry => (isOpen(entry) ? undefined : JSON.stringify([entry.answer, entry.note ?? ""]));
  function nextOpen(from) {
    const entries = given();
    const later = entries.findIndex((entry, index) => index >= from && isOpen(entry));
    const any = later < 0 ? entries.findIndex(isOpen) : later;
    return any < 0 ? cards.length : any;
  }
  let place = read(key).place ?? nextOpen(0);
  // What undoes the changes to this card since it was opened.
  let undoStep = null;

  // A second click or tap would act on a card that nobody has read. A key on a button makes a click with no detail.
  let lastClick = -Infinity;
  const oncePerClick = action => event => {
    if (event.detail) {
      if (event.detail > 1 || event.timeStamp - lastClick < DOUBLE_CLICK_MS) return rest();
      lastClick = event.timeStamp;
    }
    action();
  };

  const hasDigitKeys = scale && scale[0] >= 0 && scale[1] <= (scale[0] ? 10 : 9);
  const steps = () => Array.from({ length: scale[1] - scale[0] + 1 }, (_, step) => scale[0] + step);
  const choices = [
    ...{
      label: () => [["Yes", "y", true], ["No", "n", false]],
      preference: () => [["Answer 1", "1", 1], ["Answer 2", "2", 2], ["Tie", "t", "tie"]],
      rating: () => (hasDigitKeys ? steps().map(rating => [`${rating}`, `${rating % 10}`, rating]) : []),
    }[kind](),
    ["Not sure", "s", null],
  ].map(([text, shortcut, value]) => {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: text });
    if (text !== shortcut) {
      button.append(" ", Object.assign(document.createElement("kbd"), { textContent: shortcut.toUpperCase() }));
    }
    button.setAttribute("aria-keyshortcuts", shortcut);
    button.addEventListener("click", oncePerClick(() => answer(value)));
    byId("choices").append(button);
    return { button, shortcut, value };
  });
  const typed = scale && !hasDigitKeys ? ratingField() : null;

  // No number field: its arrows and the wheel would give a rating to someone who means to scroll.
  function ratingField() {
    const field = Object.assign(document.createElement("input"), { type: "text", autocomplete: "off" });
    field.inputMode = scale[0] < 0 ? "text" : "decimal";
    field.setAttribute("aria-labelledby", "question");
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Rate " });
    button.append(Object.assign(document.createElement("kbd"), { textContent: "Enter" }));
    button.addEventListener("click", oncePerClick(rate));
    field.addEventListener("input", () => {
      field.setCustomValidity("");
      if (typedRating() !== undefined || undoStep) keep(typedRating() ?? undoStep.answer);
      showProgress();
    });
    byId("choices").prepend(field, button);
    return field;
  }

  function typedRating() {
    const text = typed.value.trim().replace(",", ".");
    return /^-?\d*\.?\d+$/.test(text) && +text >= scale[0] && +text <= scale[1] ? +text : undefined;
  }

  function askForRating() {
    typed.setCustomValidity(`Give a number from ${scale[0]} to ${scale[1]}.`);
    typed.reportValidity();
  }

  const unlessMistyped = action => () =>
    typed && cards[place] && typed.value.trim() && typedRating() === undefined ? askForRating() : action();

  function rate() {
    if (typedRating() === undefined) askForRating();
    else answer(typedRating());
  }

  // On a scale to 10, someone who types "10" does not mean 1 for this card and 10 for the next.
  let lastOne = -Infinity;
  function answerByKey(shortcut, value) {
    if (value === 10 && performance.now() - lastOne < TWO_DIGITS_MS) undo();
    answer(value);
    if (shortcut === "1") lastOne = performance.now();
  }

  function showProgress() {
    const entries = given();
    const done = entries.filter(entry => !isOpen(entry)).length;
    const unsaved = entries.filter(entry => !isSaved(entry)).length;
    Object.assign(byId("progress"), { max: cards.length, value: done });
    byId("status").textContent = `${done} answered${unsaved ? `, ${unsaved} not yet in a saved file` : done ? ", all saved" : ""}`;
    byId("outcome").textContent = done === cards.length ? "Every question is answered." : `${cards.length - done} left to answer.`;
    byId("save").disabled = !entries.some(isDue);
    byId("save").classList.toggle("due", unsaved > 0 && place === cards.length);
    byId("undo").disabled = !read(key).undo?.length;
  }

  function show() {
    const card = cards[place];
    byId("place").textContent = card ? `${place + 1} of ${cards.length}` : "The end";
    for (const id of ["card", "asking", "noting"]) byId(id).hidden = !card;
    byId("end").hidden = Boolean(card);
    byId("back").disabled = place === 0;
    byId("next").disabled = !card;
    showProgress();
    if (!card) return;
    const entry = read(card.key);
    const texts = [card.task ?? "", ...card.answers];
    document.querySelectorAll(".text").forEach((box, index) => (box.textContent = texts[index]));
    byId("question").textContent = card.question + (scale ? ` (${scale[0]} worst, ${scale[1]} best)` : "");
    byId("note").value = entry.note ?? "";
    if (typed) typed.value = entry.answer ?? "";
    typed?.setCustomValidity("");
    for (const { button, value } of choices) button.setAttribute("aria-pressed", entry.answer === value);
  }

  // Focus leaves the buttons, so that the space bar scrolls and cannot answer the next card.
  function rest() {
    (typed && cards[place] ? typed : byId("reading")).focus();
    if (document.activeElement === typed) typed.select();
  }

  function go(to) {
    place = Math.max(0, Math.min(cards.length, to));
    undoStep = null;
    lastOne = -Infinity;
    write(key, { place });
    show();
    byId("reading").scrollTop = 0;
    rest();
  }

  function keep(value) {
    if (!undoStep) {
      undoStep = { place, answer: read(cards[place].key).answer };
      write(key, { undo: [...(read(key).undo ?? []), undoStep].slice(-UNDO_STEPS) });
    }
    write(cards[place].key, { answer: value });
  }

  function answer(value) {
    if (!cards[place]) return;
    keep(value);
    go(nextOpen(place + 1));
  }

  function undo() {
    const steps = read(key).undo ?? [];
    const step = steps.at(-1);
    if (!step) return;
    write(cards[step.place].key, { answer: step.answer });
    write(key, { undo: steps.slice(0, -1) });
    go(step.place);
  }

  function line(record, { answer = null, note }, stamp) {
    const side = () => ((answer === 1) === (record.first === "a") ? "a" : "b");
    const value = kind === "preference" && typeof answer === "number" ? side() : answer;
    const field = kind === "preference" ? "prefers" : kind;
    const said = { [field]: value, [kind === "label" ? "note" : "rationale"]: note?.trim() || undefined };
    return JSON.stringify({ ...record, ...said, scale_min: scale?.[0], scale_max: scale?.[1], ...stamp }) + "\n";
  }

  // By this `build` tells one person's later save from another person's answers. The time never runs backwards.
  function nextStamp() {
    const { browser_id = crypto.getRandomValues(new Uint32Array(2)).join("-"), saved_ms = 0 } = read("browser");
    write("browser", { browser_id, saved_ms: Math.max(Date.now(), saved_ms + 1) });
    return read("browser");
  }

  // An answer that was saved and then undone is saved as none, or the earlier file's would stand.
  const isDue = entry => !isOpen(entry) || entry.saved !== undefined;

  function save() {
    const [entries, stamp] = [given(), nextStamp()];
    const lines = JSON.parse(atob(records)).flatMap((record, index) => (isDue(entries[index]) ? line(record, entries[index], stamp) : []));
    if (!lines.length) return;
    const href = URL.createObjectURL(new Blob(lines, { type: "application/x-ndjson" }));
    Object.assign(document.createElement("a"), { href, download: file }).click();
    entries.forEach((entry, index) => isSaved(entry) || write(cards[index].key, { saved: state(entry) ?? null }));
    showProgress();
    rest();
  }

  const actions = new Map([
    ...choices.map(({ shortcut, value }) => [shortcut, () => answerByKey(shortcut, value)]),
    ["u", undo],
    ["d", unlessMistyped(save)],
    ["c", () => byId("note").focus()],
    ["arrowleft", unlessMistyped(() => go(place - 1))],
    ["arrowright", unlessMistyped(() => go(place + 1))],
  ]);
  byId("undo").addEventListener("click", oncePerClick(undo));
  byId("save").addEventListener("click", oncePerClick(actions.get("d")));
  byId("back").addEventListener("click", actions.get("arrowleft"));
  byId("next").addEventListener("click", actions.get("arrowright"));
  byId("note").addEventListener("input", event => {
    write(cards[place].key, { note: event.target.value });
    showProgress();
  });
  addEventListener("keydown", event => {
    const name = event.key.toLowerCase();
    const isCommand = event.ctrlKey || event.metaKey;
    if (isCommand && name === "s") {
      event.preventDefault();
      if (!event.repeat) actions.get("d")();
    } else if (event.target === byId("note")) {
      if (["enter", "escape"].includes(name) && !event.isComposing) rest();
    } else if (isCommand || event.altKey) {
      return;
    } else if (actions.has(name)) {
      event.preventDefault();
      // A key that is held down would answer cards that nobody read.
      if (!event.repeat || name.startsWith("arrow")) actions.get(name)();
    } else if (typed && cards[place] && name === "enter" && !event.target.matches("button")) {
      if (!event.repeat) rate();
    } else if (typed && event.target !== typed && /^[\d-]$/.test(name)) {
      // A click in the text took the focus away.
      rest();
    }
  });
  addEventListener("storage", show);
  addEventListener("beforeunload", event => unkept.size && !given().every(isSaved) && event.preventDefault());
  go(place);
})();
