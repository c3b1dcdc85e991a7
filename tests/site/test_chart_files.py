"""Each chart as a PNG and a CSV, and a page on paper."""

import csv

import pytest
from PIL import Image

from tests.site.rich_project import HOSTILE

pytestmark = [pytest.mark.slow, pytest.mark.needs("chromium", "clang")]
PUBLISHED = "https://example.invalid/team/evidence/rich/"
CHARTS = ".ke-figure, .ke-spread svg, table:has(.ke-track)"
NOTE_WHAT_IS_WRITTEN = """
    window.written = [];
    const fillText = CanvasRenderingContext2D.prototype.fillText;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
        written.push(text);
        return fillText.call(this, text, ...place);
    };"""


def visit(page, address):
    page.goto(address)
    page.evaluate("document.querySelectorAll('.ke details').forEach(fold => fold.open = true)")


def download(page, kind, place=0):
    with page.expect_download() as started:
        page.get_by_role("button", name=kind, exact=True).nth(place).click()
    return started.value.path()


def records(page, place=0):
    with download(page, "CSV", place).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_every_chart_travels_with_its_label_conclusion_and_address(open_page, built, address):
    page = open_page(color_scheme="dark")
    page.add_init_script(NOTE_WHAT_IS_WRITTEN)
    root = built / "www/team/evidence/rich"
    others = [min(root.glob(each)) for each in ("tuning/*/*", "benchmark_runs/gemm/*Z-*")]
    paths = ["", "speedup/", "roofline/", "kernels/attention/", "kernels/gemm/"]
    for path in (*paths, *(f"{folder.relative_to(root)}/" for folder in others)):
        visit(page, f"{address}/rich/{path}")
        assert page.locator(CHARTS).count() > 0
        for place in range(page.locator(CHARTS).count()):
            row = records(page, place)[0]
            assert None not in row
            assert row["Address"] == PUBLISHED + path
            assert row["Chart's label"].startswith(("mi3", "simulated", "demo_artifact"))
            page.evaluate("written.length = 0")
            picture = Image.open(download(page, "PNG", place)).convert("RGB")
            assert (picture.width, picture.getpixel((0, 0))) == (2400, (255, 255, 255))
            written = page.evaluate("written.join('')")
            for key in ("Address", "Chart's label", "Chart's conclusion"):
                assert row[key]
                assert row[key] in written, (path, place)


def test_a_csv_has_the_figures_and_no_formula(open_page, built):
    page = open_page()
    page.add_init_script(NOTE_WHAT_IS_WRITTEN)
    root = (built / "www/team/evidence/rich").as_uri()
    visit(page, f"{root}/kernels/softmax/index.html")
    baseline, optimized, _ = records(page)
    assert float(baseline["Time (ns)"]) == pytest.approx(403_193.7, abs=0.1)
    assert float(optimized["Speedup (ratio)"]) == pytest.approx(0.8511, abs=1e-4)
    assert optimized["Row's conclusion"] == "slower"
    visit(page, f"{root}/kernels/__hostile__/index.html")
    download(page, "PNG")
    assert f"credit: {HOSTILE}" in page.evaluate("written.join('')")
    visit(page, f"{root}/speedup/index.html")
    (row,) = records(page, 1)
    assert row["Kernel, note"].startswith(f"'{HOSTILE}")


def test_on_paper_every_fold_is_open_and_every_chart_is_drawn(open_page, address):
    page = open_page(color_scheme="dark")
    page.goto(f"{address}/rich/kernels/attention/")
    folded = page.locator(".ke details:not([open])").count()
    page.evaluate("() => { window.print = () => dispatchEvent(new Event('beforeprint')) }")
    page.get_by_role("button", name="Print").click()
    page.emulate_media(media="print")
    for chart in page.locator(".ke-chart").all():
        chart.locator("svg .trace").first.wait_for(state="attached")
    assert page.locator(".ke details:not([open])").count() == 0 < folded
    assert page.locator(".ke-card .ke-label").is_visible()
    assert page.locator(".ke-tools:visible").count() == 0
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator(".ke details:not([open])").count() == folded
