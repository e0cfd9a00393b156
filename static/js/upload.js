// The upload form. A chosen file is sent byte for byte, unless its text is then edited.
(() => {
  "use strict";

  const SHOWN_BYTES = 1024 * 1024;
  const form = document.getElementById("upload");
  const { file, text } = form.elements;
  const zone = form.querySelector(".drop");
  const check = document.getElementById("check");

  function preview() {
    if (file.files.length || text.value.trim()) htmx.trigger(check, "preview");
    else check.replaceChildren();
  }

  async function textOf(chosen) {
    if (!chosen || chosen.size > SHOWN_BYTES) return "";
    const bytes = new Uint8Array(await chosen.arrayBuffer());
    const encoding = { 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]] ?? "utf-8";
    try {
      const decoded = new TextDecoder(encoding, { fatal: true }).decode(bytes);
      return decoded.includes("\0") ? "" : decoded;
    } catch {
      return "";
    }
  }

  async function showFile() {
    text.value = await textOf(file.files[0]);
    preview();
  }

  file.addEventListener("change", showFile);
  text.addEventListener("input", () => {
    file.value = "";
    preview();
  });

  const carriesFiles = (event) => event.dataTransfer.types.includes("Files") && event.target !== form.elements.transcript;
  document.addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    zone.classList.add("over");
  });
  document.addEventListener("dragleave", () => zone.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    zone.classList.remove("over");
    if (!carriesFiles(event)) return;
    event.preventDefault();
    const first = new DataTransfer();
    first.items.add(event.dataTransfer.files[0]);
    file.files = first.files;
    showFile();
  });
})();
