// Loads the site's stored files, and puts users' text, which no page's HTML holds, in its places.
(() => {
  "use strict";
  const waiting = new Map();
  const label = document.currentScript.src.match(/\/v\/([^/]+)\/assets\/[^/]+$/)?.[1];
  jurybox.loaded = (content) => (document.currentScript.content = content);
  jurybox.load = (src) => {
    const loading = (resolve, reject) => {
      const script = Object.assign(document.createElement("script"), { src, onerror: reject });
      script.onload = () => ("content" in script ? resolve(script.content) : reject());
      document.head.append(script);
    };
    if (!waiting.has(src)) waiting.set(src, new Promise(loading));
    return waiting.get(src);
  };

  // Null where the text was kept at home. versions.js says so, which spares a request that would fail.
  jurybox.loadText = async (src) => {
    return label && window.juryboxSite?.withoutText?.includes(decodeURIComponent(label)) ? null : jurybox.load(src).catch(() => null);
  };

  // The stored HTML came from the site's own templates, which escape users' text.
  async function fill(place) {
    const html = await jurybox.loadText(place.dataset.src);
    if (html === null) place.querySelector(".text-absent").hidden = false;
    else {
      place.innerHTML = html;
      place.dispatchEvent(new Event("jurybox:text", { bubbles: true }));
    }
    place.ariaBusy = "false";
  }

  document.addEventListener("DOMContentLoaded", () => document.querySelectorAll(".stored-text").forEach(fill));
})();
