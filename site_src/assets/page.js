// Mends what Material leaves inaccessible: an unnamed dialog, and scrolling that needs a mouse.
(() => {
  function start() {
    document.querySelector(".md-search[role=dialog]")?.setAttribute("aria-label", "Search");
    document.querySelectorAll(".md-typeset pre > code, .md-typeset__scrollwrap").forEach((region) => {
      region.tabIndex = 0;
    });
  }

  if (window.document$) document$.subscribe(start);
  else start();
})();
