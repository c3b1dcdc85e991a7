import itertools

import pytest
from selenium import webdriver
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from tests.site.team_project import CREDIT, SLOWER
from tests.site.test_browser import AXE, draw_charts
from tests.support import tools

pytestmark = [pytest.mark.slow, pytest.mark.needs("chromium", "clang")]
ROWS = ".ke-sortable tbody tr:visible"
BOXES = "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"

WRONGLY_GREEN = """[...document.querySelectorAll(".ke *")].filter(node => {
    const style = getComputedStyle(node);
    const colours = [style.color, style.backgroundColor, style.backgroundImage, style.fill];
    const isGreen = [...colours.join().matchAll(/rgba?\\((\\d+), (\\d+), (\\d+)/g)]
        .some(([, red, green, blue]) => green - red > 25 && green - blue > 5);
    return isGreen && !node.closest("[data-conclusion=faster], [data-word=faster], .legend");
}).map(node => node.outerHTML.slice(0, 200))"""


@pytest.fixture
def home(team, address):
    return f"{address}/team/"


@pytest.mark.parametrize("width", [390, 1280])
def test_the_first_screen_says_how_the_port_stands(open_page, home, width):
    page = open_page(width)
    page.goto(home)
    baseline, original, library, applications = page.locator(".ke-tiles section").all_inner_texts()
    assert "29 of 44 kernels are clearly faster, and 1 at some sizes" in baseline
    assert "The baseline is an imported profile" in baseline
    assert "than the original on the NVIDIA H100 SXM, on average over 5 kernels" in original
    assert "(4 slower)" in library
    assert "regressed train_step" in applications
    news = ["1 wrong", "1 doubtful", "2 regressed", "11 slower", "2 retracted", "1 never run"]
    assert page.locator(".ke-attention dt").all_inner_texts() == news
    assert "The headline of transpose moved to mi325x_live" in page.inner_text(".ke-attention")
    box = page.locator(".ke-attention").bounding_box()
    assert box["y"] + box["height"] < 800
    assert page.inner_text("article").count(CREDIT) == 1
    page.locator(".ke-attention").get_by_role("link", name="9 more").click()
    page.get_by_text("11 of 68 shown").wait_for()
    assert set(page.locator(f"{ROWS} th a").all_text_contents()) == {*SLOWER, "gemm", "stats_only"}

    page.goto(f"{home}kernels/gemm/")
    assert page.locator(".ke-variants [data-conclusion=faster]").bounding_box()["y"] < 700


@pytest.mark.needs("axe-core")
@pytest.mark.parametrize(("width", "scheme"), [(1280, "dark"), (390, "light")])
def test_bad_news_is_accessible_and_only_faster_is_green(open_page, team, home, width, scheme):
    page = open_page(width, color_scheme=scheme)
    kernels = ("gemm", "softmax", "top_k", "embedding_lookup", "train_step", "histogram")
    runs = (max(team.glob(f"benchmark_runs/{name}/*Z-*/index.html")) for name in kernels[1:])
    paths = ["", "speedup/", *(f"kernels/{name}/" for name in kernels)]
    for path in (*paths, *(run.relative_to(team) for run in runs)):
        page.goto(f"{home}{path}")
        draw_charts(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        assert page.evaluate(WRONGLY_GREEN) == [], path
        page.add_script_tag(path=tools.find("axe-core"))
        grave = [v for v in page.evaluate(AXE) if v["impact"] in ("serious", "critical")]
        assert [(path, v["id"], v["nodes"][0]["html"][:200]) for v in grave] == []


def test_filters_and_sorting_live_in_the_url(open_page, home):
    page = open_page(390)
    page.goto(home)
    page.get_by_label("Conclusion").select_option("slower")
    page.get_by_label("Sort").select_option("-Speedup")
    before = page.locator(f"{ROWS} th a").all_text_contents()
    assert len(before) == 11
    page.locator(f"{ROWS} th a").first.click()
    for arrive in (page.go_back, page.reload):
        arrive()
        assert page.locator(f"{ROWS} th a").all_text_contents() == before
        assert page.get_by_label("Conclusion").input_value() == "slower"
    for text, count in (
        ("verified", 0),
        ("not verified", 65),
        ("mi325x_live gemm", 3),
        ("multiply", 1),
    ):
        page.goto(f"{home}?filter={text}")
        assert page.locator(ROWS).count() == count, text
    page.goto(f"{home}?filter=gemm")
    assert page.locator(f"{ROWS} th a").first.text_content() == "gemm"


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("gemm", "gemm"),
        ("gemm_fp8", "gemm_fp8"),
        ("fp8", "gemm_fp8"),
        ("entropy", "cross_entropy"),
        ("multiply", "batched_gemm"),
        ("norm", "layernorm"),
    ],
)
def test_search_finds_parts_of_names_and_titles(open_page, home, query, first):
    page = open_page()
    page.goto(f"{home}?q={query}")
    hit = page.locator(".md-search-result__link").first
    assert f"/kernels/{first}/?" in hit.get_attribute("href") + "?"
    assert "mi300x_live" in hit.text_content()


def test_a_phones_roofline_names_only_what_it_has_room_for(open_page, home):
    page = open_page(390)
    page.goto(f"{home}roofline/")
    chart = page.locator(".ke-chart").first
    chart.scroll_into_view_if_needed()
    names = chart.locator(".annotation-text")
    names.nth(4).wait_for()
    assert chart.locator(".point[data-conclusion=slower]").count() == 10
    for one, other in itertools.combinations(names.evaluate_all(BOXES), 2):
        across = min(one["right"], other["right"]) - max(one["left"], other["left"])
        down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
        assert min(across, down) < 2


def test_a_badges_text_fits_its_part(open_page, home):
    page = open_page()
    page.goto(f"{home}badges/gemm.svg")
    texts, parts = (page.locator(tag).evaluate_all(BOXES) for tag in ("text", "rect"))
    assert all(t["width"] < part["width"] for t, part in zip(texts, parts, strict=True))


@pytest.mark.needs("firefox-esr", "geckodriver")
def test_firefox(home, monkeypatch):
    monkeypatch.setenv("SE_OFFLINE", "true")
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.binary_location = str(tools.find("firefox-esr"))
    service = webdriver.FirefoxService(str(tools.find("geckodriver")))
    with webdriver.Firefox(options, service) as browser:
        browser.get(home)
        Select(browser.find_element("name", "verdict")).select_by_value("slower")
        browser.find_element("css selector", ".ke-sortable tbody tr:not([hidden]) a").click()
        browser.back()
        assert browser.find_element("tag name", "output").text == "11 of 68 shown"
        browser.get(f"{home}roofline/")
        WebDriverWait(browser, 60).until(
            lambda _: browser.find_elements("css selector", ".point[data-conclusion=regressed]")
        )
        browser.get(f"{home}runs/")
        browser.find_element("css selector", ".ke-date a").click()
        assert browser.current_url in browser.find_element("class name", "ke-citation").text
