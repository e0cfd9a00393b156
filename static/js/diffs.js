// The diff viewer: loads a file's rows when it is opened, and remembers which files were viewed.
(() => {
  "use strict";

  const loading = new WeakMap();

  async function append(file, row) {
    const details = file.querySelector("details");
    const url = `${file.closest(".diff").dataset.url}&file=${file.dataset.file}&row=${row}`;
    const response = await fetch(url, { redirect: "error" }).catch(() => null);
    const failure = '<p class="diff-note">These lines could not be loaded. Reload the page to try again.</p>';
    details.insertAdjacentHTML("beforeend", response?.ok ? await response.text() : failure);
  }

  function load(file) {
    if (file.querySelector("details").children.length === 1 && !loading.has(file)) {
      loading.set(file, append(file, 0));
    }
    return loading.get(file);
  }

  function showMore(button) {
    const file = button.closest(".diff-file");
    button.parentElement.remove();
    loading.set(file, append(file, button.dataset.row));
    return loading.get(file);
  }

  const storageKey = (diff) => `viewed:${diff.dataset.identity}`;

  function countViewed(diff) {
    const viewed = [...diff.querySelectorAll(".viewed :checked")].map((box) => box.closest(".diff-file").dataset.file);
    diff.querySelector("[data-viewed-count]").textContent = viewed.length ? `· ${viewed.length} viewed` : "";
    return viewed;
  }

  function restoreViewed(diff) {
    const viewed = localStorage.getItem(storageKey(diff));
    if (!viewed) return;
    for (const number of JSON.parse(viewed)) {
      const file = document.getElementById(`${diff.id}-${number}`);
      file.querySelector(".viewed input").checked = true;
      file.querySelector("details").open = false;
    }
    countViewed(diff);
  }

  async function revealAnchor() {
    const anchor = location.hash.slice(1);
    const file = document.getElementById(anchor.split("-", 2).join("-"));
    if (!file?.matches(".diff-file")) return;
    file.querySelector("details").open = true;
    await load(file);
    while (!document.getElementById(anchor) && file.querySelector("[data-row]")) {
      await showMore(file.querySelector("[data-row]"));
    }
    const line = document.getElementById(anchor);
    if (line && !line.matches(":target")) location.replace(location.hash); // It came too late to be marked.
    line?.scrollIntoView({ block: "center" });
  }

  document.addEventListener("toggle", (event) => {
    if (event.target.matches(".diff-file > details[open]")) load(event.target.parentElement);
  }, true);

  document.addEventListener("click", (event) => {
    const { layout, row } = event.target.dataset;
    if (layout) document.cookie = `diff_layout=${layout}; path=/; max-age=31536000; samesite=lax`;
    if (row && event.target.closest(".diff-file")) showMore(event.target);
  });

  document.addEventListener("change", (event) => {
    if (!event.target.matches(".viewed input")) return;
    const diff = event.target.closest(".diff");
    event.target.closest(".diff-file").querySelector("details").open = !event.target.checked;
    localStorage.setItem(storageKey(diff), JSON.stringify(countViewed(diff)));
  });

  document.addEventListener("input", (event) => {
    if (!event.target.matches(".diff-head [type=search]")) return;
    const wanted = event.target.value.toLowerCase();
    for (const file of event.target.closest(".diff").querySelectorAll(".diff-file")) {
      file.hidden = !file.querySelector(".path").textContent.toLowerCase().includes(wanted);
    }
  });

  document.querySelectorAll(".diff").forEach(restoreViewed);
  window.addEventListener("hashchange", revealAnchor);
  revealAnchor();
})();
