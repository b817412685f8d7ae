// Narrows the page to the entries and log lines that hold every word. Found text is only ever set as text.
const MOST_LINES = 200;
const box = document.getElementById("search");
const tally = document.getElementById("tally");
const hits = document.getElementById("hits");
const entries = [...document.querySelectorAll("[data-entry]")];
const texts = new Map();
const textOf = element => texts.get(element) ?? texts.set(element, element.textContent.toLowerCase()).get(element);

function showLine(piece, index) {
  const log = piece.closest("details");
  const lines = piece.textContent.split("\n");
  const mark = document.createElement("mark");
  mark.textContent = lines[index];
  piece.replaceChildren([...lines.slice(0, index), ""].join("\n"), mark, ["", ...lines.slice(index + 1)].join("\n"));
  log.open = true;
  mark.scrollIntoView({ block: "center" });
}

function searchLogs(words, matches) {
  const rows = [];
  let count = 0;
  for (const piece of words.length ? document.querySelectorAll("pre[data-first]") : []) {
    if (!matches(textOf(piece))) continue;
    piece.textContent.split("\n").forEach((line, index) => {
      if (!matches(line.toLowerCase()) || ++count > MOST_LINES) return;
      const [row, place, text] = ["div", "button", "code"].map(tag => document.createElement(tag));
      place.textContent = `${piece.closest("details").dataset.task}:${Number(piece.dataset.first) + index}`;
      place.onclick = () => showLine(piece, index);
      text.textContent = line;
      row.append(place, text);
      rows.push(row);
    });
  }
  hits?.replaceChildren(...rows);
  return count;
}

function search() {
  const words = box.value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = text => words.every(word => text.includes(word));
  for (const entry of entries) entry.hidden = !matches(textOf(entry));
  for (const section of document.querySelectorAll("main > section")) {
    section.hidden = words.length > 0 && !section.querySelector("[data-entry]:not([hidden])");
  }
  const found = entries.filter(entry => !entry.hidden && !entry.dataset.task).length;
  const lines = searchLogs(words, matches);
  const inLogs = hits ? `, ${lines} in the logs${lines > MOST_LINES ? ` (the first ${MOST_LINES} are listed)` : ""}` : "";
  tally.textContent = words.length ? `${found} found${inLogs}` : "";
}

function clear() {
  box.value = "";
  search();
}

box.hidden = false;
box.addEventListener("input", search);
document.addEventListener("keydown", event => {
  if (event.key === "Escape") clear();
  if (event.key === "/" && event.target !== box) {
    event.preventDefault();
    box.focus();
  }
});
document.addEventListener("click", event => {
  const link = event.target.closest("a[href^='#']");
  const target = link && document.getElementById(link.getAttribute("href").slice(1));
  if (target?.closest("[hidden]")) clear();
  if (target instanceof HTMLDetailsElement) target.open = true;
});
