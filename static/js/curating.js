// The curation page's keys, and its marks on what each finding is about.
(() => {
  "use strict";

  const prompt = document.getElementById("prompt");
  const findings = document.getElementById("findings");
  const backdrop = document.querySelector(".backdrop");
  const plain = (text) => text.replace(/\r\n?/g, "\n").trim();
  const isEdited = () => Boolean(prompt) && plain(prompt.value) !== plain(prompt.dataset.stored);
  let leavingOnPurpose = false;
  let lastField = null;

  document.addEventListener("keydown", (event) => {
    const typing = event.target.matches("input, textarea, select");
    if (event.key === "Escape" && typing) return event.target.blur();
    const saves = event.key === "Enter" && (event.ctrlKey || event.metaKey);
    if (event.repeat || (!saves && (typing || event.ctrlKey || event.metaKey || event.altKey))) return;
    const key = saves ? "Control+Enter" : event.key.toLowerCase();
    const targets = [...document.querySelectorAll("[aria-keyshortcuts]")].filter((each) => each.getAttribute("aria-keyshortcuts") === key);
    if (!targets.length) return;
    event.preventDefault();
    if (!targets[0].matches("input, textarea")) return targets[0].click();
    lastField = targets[(targets.indexOf(lastField) + 1) % targets.length];
    lastField.focus();
  });

  if (!findings) return;

  function patternOf(part, items) {
    const texts = items.flatMap((item) => JSON.parse(item.dataset.evidence)[part] ?? []).filter((text) => text.trim());
    const choices = texts.sort((a, b) => b.length - a.length).map((text) => {
      const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
      return (/^\w/.test(text) ? "\\b" : "") + literal + (/\w$/.test(text) ? "\\b" : "");
    });
    return choices.length ? new RegExp(`(${choices.join("|")})`) : null;
  }

  function mark(element, text, pattern) {
    element.replaceChildren(...(pattern ? text.split(pattern) : [text]).map((piece, index) => {
      return index % 2 ? Object.assign(document.createElement("mark"), { textContent: piece }) : piece;
    }));
  }

  const allFindings = () => [...findings.querySelectorAll("[data-evidence]")];

  function markPrompt() {
    if (!prompt) return;
    mark(backdrop, `${prompt.value}\n`, patternOf("prompt", allFindings()));
    backdrop.scrollTop = prompt.scrollTop;
  }

  function markAll() {
    markPrompt();
    for (const pane of document.querySelectorAll("[data-marks]")) {
      const pattern = patternOf(pane.dataset.marks, allFindings());
      for (const line of pane.matches(".patch-text") ? pane.children : [pane]) mark(line, line.textContent, pattern);
    }
  }

  // Scrolls each pane, and not the page, to the first mark of these findings.
  function reveal(items) {
    for (const pane of document.querySelectorAll(".patch-text[data-marks]")) {
      const pattern = patternOf(pane.dataset.marks, items);
      const first = pattern && [...pane.querySelectorAll("mark")].find((each) => pattern.test(each.textContent));
      if (first) pane.scrollTop += first.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 3;
    }
  }

  markAll();
  reveal(allFindings());
  findings.addEventListener("htmx:afterSwap", markAll);
  findings.addEventListener("focusin", (event) => {
    const item = event.target.closest("[data-evidence]");
    if (item) reveal([item]);
  });
  prompt?.addEventListener("input", markPrompt);
  prompt?.addEventListener("scroll", () => (backdrop.scrollTop = prompt.scrollTop));

  document.addEventListener("submit", (event) => {
    const consequence = document.getElementById("consequence");
    const saves = ["keep", "mend"].includes(event.submitter?.value) && isEdited();
    if (saves && consequence && !confirm(`${consequence.textContent.trim()} Save it?`)) event.preventDefault();
    leavingOnPurpose = !event.defaultPrevented;
  });

  window.addEventListener("beforeunload", (event) => {
    if (isEdited() && !leavingOnPurpose) event.preventDefault();
  });
})();
