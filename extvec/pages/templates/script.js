const search = document.getElementById("search");

search.addEventListener("input", async () => {
  const typed = search.value;
  const response = await fetch("/suggest?" + new URLSearchParams({ q: typed }));
  const words = await response.json();
  if (search.value === typed) {
    const options = words.map((word) => new Option("", word));
    document.getElementById("suggestions").replaceChildren(...options);
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    search.select();
    search.focus();
  }
});
