// Filters and sorts a page's long table. Only a page of rows is laid out, which keeps it quick.
const table = document.querySelector("table[data-page]");
const [search, verdict, shown, more] = ["search", "verdict", "shown", "more"].map((id) =>
  document.getElementById(id),
);
const body = table.tBodies[0];
const rows = [...body.rows].map((element) => ({
  element,
  cells: [...element.cells].map((cell) => cell.textContent.trim()),
}));
let limit = Number(table.dataset.page);

function show() {
  const wanted = search.value.trim().toLowerCase();
  const matching = rows.filter(
    ({ element, cells }) =>
      (!verdict.value || element.className === verdict.value) &&
      cells.join(" ").toLowerCase().includes(wanted),
  );
  const page = matching.slice(0, limit).map(({ element }) => element);
  for (const element of page) element.hidden = false;
  body.replaceChildren(...page);
  shown.value = `showing ${page.length} of ${matching.length}`;
  more.hidden = page.length === matching.length;
}

function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  rows.sort((first, second) => {
    const [a, b] = [first, second].map(({ cells }) => cells[heading.cellIndex]);
    const [x, y] = [a, b].map((text) => parseFloat(text.replace(/^(-?)inf$/, "$1Infinity")));
    // Cells without a number go last in either direction.
    return isNaN(x) - isNaN(y) || sign * (x - y || (a > b) - (a < b));
  });
  show();
}

search.oninput = verdict.onchange = show;
more.onclick = () => {
  limit *= 4;
  show();
};
for (const heading of table.tHead.rows[0].cells) heading.onclick = () => sortBy(heading);
show();
