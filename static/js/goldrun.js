// Behaviour that any page can ask for with a data attribute.
(() => {
  "use strict";

  async function copy(text) {
    if (navigator.clipboard) {
      try {
        return await navigator.clipboard.writeText(text);
      } catch {
        // Permission was refused; the older way may still work.
      }
    }
    // Browsers offer no clipboard object on plain HTTP, as on a team's own network.
    const area = document.createElement("textarea");
    area.className = "visually-hidden";
    area.value = text;
    document.body.append(area);
    area.select();
    const copied = document.execCommand("copy");
    area.remove();
    if (!copied) throw new Error("The browser refused to copy.");
  }

  document.addEventListener("click", async (event) => {
    for (const menu of document.querySelectorAll("details.menu[open]")) {
      if (!menu.contains(event.target)) menu.open = false;
    }
    const button = event.target.closest("[data-copy]");
    if (!button) return;
    button.dataset.label ??= button.textContent;
    button.textContent = await copy(button.dataset.copy).then(() => "Copied", () => "Could not copy");
    button.focus({ preventScroll: true });
    setTimeout(() => (button.textContent = button.dataset.label), 1500);
  });

  document.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = false;
  });

  document.addEventListener("change", (event) => {
    if (event.target.matches("form[data-autosubmit] :is(select, [type=checkbox], [type=radio])")) {
      event.target.form.requestSubmit();
    }
  });

  // While capturing, so that htmx does not send what was called off.
  document.addEventListener("submit", (event) => {
    const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
    if (!question || confirm(question)) return;
    event.preventDefault();
    event.stopPropagation();
  }, true);

  // What is typed in a form with data-keep outlasts a reload and the page's other buttons, in this tab.
  const keptName = (field) => `typed:${field.form.getAttribute("action")}:${field.name}`;
  const keptFields = (form) => form.querySelectorAll("textarea, select, input:is([type=text], [type=number], :not([type]))");
  for (const form of document.querySelectorAll("form[data-keep]")) {
    for (const field of keptFields(form)) field.value = sessionStorage.getItem(keptName(field)) ?? field.value;
  }
  document.addEventListener("input", ({ target }) => {
    if (target.matches("form[data-keep] :not([type=file])")) sessionStorage.setItem(keptName(target), target.value);
  });
  document.addEventListener("submit", ({ target, defaultPrevented }) => {
    if (defaultPrevented || !target.matches("[data-keep]")) return;
    for (const field of keptFields(target)) sessionStorage.removeItem(keptName(field));
  });

  // The reason for a refusal is brought into view, wherever its form is.
  const showRefusal = (place) => place.querySelector("[role=alert]:not([hidden])")?.scrollIntoView({ block: "center" });
  if (document.querySelector("form [role=alert]")) showRefusal(document);
  document.addEventListener("htmx:afterSwap", ({ detail }) => {
    if (detail.requestConfig?.elt.matches("form[hx-post]")) showRefusal(detail.target);
  });

  // Empty filters stay out of the address.
  document.addEventListener("formdata", (event) => {
    if (!event.target.matches("form.filters")) return;
    for (const [name, value] of [...event.formData]) {
      if (value === "" && event.formData.getAll(name).length === 1) event.formData.delete(name);
    }
  }, true);

  // A hidden tab does not poll.
  document.addEventListener("htmx:beforeRequest", (event) => {
    if (document.hidden && event.detail.elt.matches("[hx-trigger*='every']")) event.preventDefault();
  });

  function warn(text) {
    const notice = document.getElementById("connection");
    notice.textContent = text;
    notice.hidden = !text;
  }

  document.addEventListener("htmx:sendError", () => warn("The server does not answer, so this page may be out of date."));
  document.addEventListener("htmx:responseError", (event) => {
    const { xhr, elt } = event.detail;
    const said = xhr.getResponseHeader("Content-Type") === "application/json" && JSON.parse(xhr.responseText).detail;
    warn(said || `The server answered with error ${xhr.status}. Reload the page to try again.`);
    if (elt.matches("form")) document.getElementById("connection").scrollIntoView({ block: "center" });
  });
  document.addEventListener("htmx:beforeSwap", (event) => {
    if (!event.detail.isError) warn("");
  });
})();
