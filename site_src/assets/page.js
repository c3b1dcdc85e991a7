// Mends what Material leaves inaccessible: an unnamed dialog, and scrolling that needs a mouse.
// Also opens a folded section when a link points into it.
(() => {
  function reveal() {
    document.getElementById(decodeURIComponent(location.hash.slice(1)))?.closest("details")?.setAttribute("open", "");
  }

  function start() {
    reveal();
    document.querySelector(".md-search[role=dialog]")?.setAttribute("aria-label", "Search");
    document.querySelectorAll(".md-typeset pre > code, .md-typeset__scrollwrap").forEach((region) => {
      region.tabIndex = 0;
    });
  }

  window.addEventListener("hashchange", reveal);
  if (window.document$) document$.subscribe(start);
  else start();
})();
