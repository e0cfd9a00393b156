// A large upload takes a while, so the form says that it is under way and cannot be sent twice.
(() => {
  "use strict";

  function setSending(form, sending) {
    form.querySelector(".sending").hidden = !sending;
    form.querySelector("button.primary").disabled = sending;
  }

  document.addEventListener("submit", (event) => {
    if (event.target.matches("[data-upload]")) setSending(event.target, true);
  });

  // The back button may bring the page back as it was left.
  window.addEventListener("pageshow", () => {
    for (const form of document.querySelectorAll("[data-upload]")) setSending(form, false);
  });
})();
