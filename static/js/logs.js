// A log follows its tail only while the reader is at the bottom, and stays put when earlier lines arrive.
(() => {
  "use strict";

  const before = new WeakMap();

  document.addEventListener("htmx:beforeSwap", (event) => {
    const log = event.detail.target.closest(".log");
    if (!log) return;
    const button = event.detail.requestConfig.elt.matches("button");
    const below = log.scrollHeight - log.scrollTop;
    const earlier = button && event.detail.target === log.firstElementChild;
    if (earlier) before.set(event.detail.xhr, () => (log.scrollTop = log.scrollHeight - below));
    if (!button && below - log.clientHeight < 30) before.set(event.detail.xhr, () => (log.scrollTop = log.scrollHeight));
  });

  document.addEventListener("htmx:afterSwap", (event) => before.get(event.detail.xhr)?.());

  const chosen = document.querySelector(".log .chosen");
  if (chosen) {
    const log = chosen.closest(".log");
    log.scrollTop = chosen.offsetTop - 60;
    log.scrollIntoView({ block: "nearest" });
  }
})();
