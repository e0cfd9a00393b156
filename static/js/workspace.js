// Brings a new draft into view, and hands it in with one key.
(() => {
  "use strict";

  document.addEventListener("keydown", (event) => {
    const typing = event.target.matches("input:not([type=checkbox], [type=file]), textarea, select");
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (event.key.toLowerCase() !== "h" || typing || modified || event.repeat) return;
    document.querySelector("#draft [aria-keyshortcuts=h]")?.click();
  });

  document.addEventListener("htmx:afterSwap", (event) => {
    const draft = event.target.querySelector?.(".draft");
    if (!draft) return;
    document.getElementById("confirm-errors").replaceChildren();
    if (document.activeElement.matches("input, textarea")) return;
    draft.focus({ preventScroll: true });
    draft.scrollIntoView();
  });

  // A file wins over pasted text, so only the last that was given may stay.
  const { file, text } = document.getElementById("work").elements;
  text.addEventListener("input", () => (file.value = ""));
  document.addEventListener("drafted", () => (file.value = ""));

  // Enter in a number field would hand in a draft that nobody has looked at.
  document.getElementById("confirm").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.target.matches("[type=number]")) return;
    event.preventDefault();
    event.target.blur();
  });

  document.querySelector("[data-skip]").addEventListener("click", (event) => {
    if (document.querySelector(".draft") && !confirm("Skip this task, and drop its draft?")) event.preventDefault();
  });
})();
