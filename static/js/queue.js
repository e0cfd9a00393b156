// The queue page's checkbox that chooses every run on the page.
document.addEventListener("change", (event) => {
  if (event.target.id !== "choose-all") return;
  for (const box of event.target.form.querySelectorAll("[name=run]")) box.checked = event.target.checked;
});
