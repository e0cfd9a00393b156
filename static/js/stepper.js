// Steps through an autocomplete task's snippets. Without this script, every hunk is simply listed.
(() => {
  "use strict";

  const stepper = document.querySelector("[data-stepper]");
  const gaps = [...stepper.querySelectorAll(".gap")];
  const stops = [...stepper.querySelectorAll("[data-stop]")];
  const KEYS = { k: -1, c: 0, j: 1 };
  let at = 0;

  function show() {
    stops.forEach((stop, index) => (stop.ariaCurrent = index === at ? "step" : null));
    for (const gap of gaps) gap.hidden = !gap.contains(stops[at]);
    stepper.querySelector("[role=status]").textContent = `Snippet ${at + 1} of ${stops.length}`;
  }

  function step(by) {
    at = Math.min(Math.max(at + by, 0), stops.length - 1);
    show();
    stops[at]?.querySelector("[data-copy]")?.click();
    stops[at]?.scrollIntoView({ block: "nearest" });
  }

  // Filling the hunks above moves a hunk's line down.
  gaps.forEach((gap, index) => {
    const above = gaps.slice(0, index).filter(
      (other) => other.dataset.path === gap.dataset.path && +other.dataset.line <= +gap.dataset.line,
    );
    const moved = above.reduce((sum, other) => sum + Number(other.dataset.added), 0);
    if (moved) gap.querySelector("[data-moved]").textContent = `(near ${+gap.dataset.line + moved} by now)`;
  });

  stepper.addEventListener("click", (event) => {
    const button = event.target.closest("[data-step]");
    const stop = event.target.closest("[data-stop]");
    if (button) step(Number(button.dataset.step));
    else if (stop) {
      at = stops.indexOf(stop);
      show();
    }
  });

  document.addEventListener("keydown", (event) => {
    const by = KEYS[event.key.toLowerCase()];
    const busy = event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select");
    if (by !== undefined && !busy) step(by);
  });

  stepper.querySelector("[data-controls]").hidden = false;
  show();
})();
