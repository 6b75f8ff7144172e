// Lets the reader choose which two answers to compare. It starts with the first two.
(() => {
  "use strict";
  const WORD = / *(?:(?:(?![\u3040-\u9fff])[\p{L}\p{N}_])+|[^ ])| +/gu;
  const MOST_COMPARISONS = 4e8;

  // For each word of either list, whether it lies outside their longest common subsequence.
  function changedWords(first, second) {
    const [rows, columns] = [first.length, second.length];
    const changed = [Array(rows).fill(true), Array(columns).fill(true)];
    if (rows * columns > MOST_COMPARISONS) return changed;
    const skipsFirst = new Uint8Array(Math.ceil((rows * columns) / 8)); // one bit for each pair of positions
    let [below, lengths] = [new Uint32Array(columns + 1), new Uint32Array(columns + 1)];
    for (let i = rows - 1; i >= 0; i--, [below, lengths] = [lengths, below]) {
      for (let j = columns - 1; j >= 0; j--) {
        const bit = i * columns + j;
        lengths[j] = first[i] === second[j] ? below[j + 1] + 1 : Math.max(below[j], lengths[j + 1]);
        if (below[j] >= lengths[j + 1]) skipsFirst[bit >> 3] |= 1 << (bit & 7);
      }
    }
    for (let i = 0, j = 0; i < rows && j < columns; ) {
      const bit = i * columns + j;
      if (first[i] === second[j]) changed[0][i++] = changed[1][j++] = false;
      else if (skipsFirst[bit >> 3] & (1 << (bit & 7))) i++;
      else j++;
    }
    return changed;
  }

  function showMarked(code, words, changed, tag) {
    code.replaceChildren();
    for (let start = 0, end = 0; start < words.length; start = end) {
      while (changed[end] === changed[start]) end++;
      const textContent = words.slice(start, end).join("");
      code.append(changed[start] ? Object.assign(document.createElement(tag), { textContent }) : textContent);
    }
  }

  // Writes each text into its element, marking what the other lacks. evidence.js uses it too.
  jurybox.markDifference = (elements, texts) => {
    const words = texts.map((text) => text.match(WORD) ?? []);
    const changed = changedWords(...words);
    elements.forEach((code, side) => showMarked(code, words[side], changed[side], side ? "ins" : "del"));
  };

  function offerChoice(difference, place) {
    const keys = ["first", "second"].map((side) => `${side}.${place + 1}`);
    const answers = [...difference.closest(".repeats").querySelector(".answers").children];
    const sides = [...difference.children];
    const selects = sides.map((side, position) => {
      const select = Object.assign(document.createElement("select"), { ariaLabel: `${position ? "Second" : "First"} answer` });
      for (const answer of answers) select.add(new Option(answer.querySelector("b").textContent));
      select.selectedIndex = position;
      select.addEventListener("change", () => jurybox.address.set({ [keys[position]]: select.selectedIndex + 1 }));
      side.querySelector("b").replaceWith(select);
      return select;
    });

    let compared = "0,1";
    jurybox.address.watch((state) => {
      const wanted = keys.map((key, position) => (answers[state.get(key) - 1] ? state.get(key) - 1 : position));
      selects.forEach((select, position) => (select.selectedIndex = wanted[position]));
      if (compared !== (compared = String(wanted))) compare();
    });

    function compare() {
      const chosen = selects.map((select) => answers[select.selectedIndex]);
      const codes = (parts) => parts.map((part) => part.querySelector("code"));
      jurybox.markDifference(codes(sides), codes(chosen).map((code) => code.textContent));
      sides.forEach((side, position) => {
        const select = selects[position];
        const [, ...counts] = chosen[position].querySelector("h3").cloneNode(true).childNodes;
        while (select.nextSibling) select.nextSibling.remove();
        select.after(...counts);
      });
    }
  }

  document.addEventListener("jurybox:text", ({ target }) => target.querySelectorAll(".difference").forEach(offerChoice));
})();
