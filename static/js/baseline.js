// A group with a caution has to be ticked on its own.
document.getElementById("all-groups")?.addEventListener("change", (event) => {
  for (const box of document.querySelectorAll("input[data-plain]")) box.checked = event.target.checked;
});
