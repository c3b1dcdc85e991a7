// Sorting and filtering. Without it the tables are complete, in their first order.
(() => {
  function sortBy(table, heading) {
    const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    const isFigure = heading.classList.contains("ke-n");
    const keyed = [...table.tBodies[0].rows].map((row) => {
      const cell = row.cells[heading.cellIndex];
      return { row, key: isFigure ? parseFloat(cell.dataset.sort) : cell.textContent };
    });
    keyed.sort(({ key: a }, { key: b }) => {
      if (!isFigure) return direction * a.localeCompare(b, undefined, { numeric: true });
      // A missing figure goes last, whichever way the column is sorted.
      return Number.isNaN(a) - Number.isNaN(b) || direction * (a - b) || 0;
    });
    table.tBodies[0].append(...keyed.map(({ row }) => row));
  }

  function makeSortable(table) {
    if (table.tBodies[0].rows.length < 2 || table.querySelector("thead button")) return;
    for (const heading of table.tHead.rows[0].cells) {
      const button = Object.assign(document.createElement("button"), { textContent: heading.textContent });
      button.addEventListener("click", () => sortBy(table, heading));
      heading.replaceChildren(button);
    }
  }

  function makeFilter(filter) {
    const input = filter.querySelector("input");
    const rows = [...document.querySelectorAll(".ke-sortable tbody tr")];
    filter.hidden = rows.length < 2;
    input.addEventListener("input", () => {
      const words = input.value.toLowerCase().split(/\s+/);
      for (const row of rows) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
      const shown = rows.filter((row) => !row.hidden).length;
      filter.querySelector("output").value = input.value ? `${shown} of ${rows.length} results` : "";
    });
  }

  function start() {
    document.querySelectorAll(".ke-sortable").forEach(makeSortable);
    document.querySelectorAll(".ke-filter").forEach(makeFilter);
  }

  if (window.document$) document$.subscribe(start);
  else start();
})();
