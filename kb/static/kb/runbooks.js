// A citation's address has no fragment, so the browser needs telling where the chunk is.
document.querySelector(".chunk.cited")?.scrollIntoView({ block: "nearest" });

const folder = document.getElementById("folder");
folder?.form.addEventListener("submit", () => {
  folder.form.paths.value = JSON.stringify([...folder.files].map((file) => file.webkitRelativePath));
  document.getElementById("reading").hidden = false;
});
