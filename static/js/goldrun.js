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

  document.addEventListener("submit", (event) => {
    const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
    if (question && !confirm(question)) event.preventDefault();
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
    warn(`The server answered with error ${event.detail.xhr.status}. Reload the page to try again.`);
  });
  document.addEventListener("htmx:beforeSwap", (event) => {
    if (!event.detail.isError) warn("");
  });
})();
