// Opens a comment under a line of the patch.
document.addEventListener("click", (event) => {
  const name = event.target.dataset.comment;
  if (!name) return;
  let comment = event.target.form.elements[name];
  if (!comment) {
    comment = Object.assign(document.createElement("textarea"), { name, rows: 2, maxLength: 5000 });
    comment.setAttribute("aria-label", event.target.getAttribute("aria-label"));
    event.target.parentElement.after(comment);
  }
  comment.focus();
});
