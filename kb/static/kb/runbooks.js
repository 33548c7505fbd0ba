// A citation's address has no fragment, so the browser needs telling where the chunk is.
document.querySelector(".chunk.cited")?.scrollIntoView({ block: "nearest" });
