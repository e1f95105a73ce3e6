"""The pages in Chromium."""

import shutil
from itertools import combinations

import pytest

webdriver = pytest.importorskip("selenium.webdriver", reason="needs selenium")
keys = pytest.importorskip("selenium.webdriver.common.keys").Keys
Wait = pytest.importorskip("selenium.webdriver.support.ui").WebDriverWait


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    # With the driver named, selenium looks for none on the network.
    if not program or not (driver := shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver on PATH: install chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in "--headless", "--no-sandbox", "--disable-dev-shm-usage":
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        opened.implicitly_wait(20)
        yield opened


def resize(browser, width):
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)


def find(browser, selector):
    return browser.find_element("css selector", selector)


def press(browser, *typed):
    webdriver.ActionChains(browser).send_keys(*typed).perform()


def tab_to(browser, selector):
    for _ in range(200):
        press(browser, keys.TAB)
        if browser.execute_script("return document.activeElement.matches(arguments[0])", selector):
            return
    pytest.fail(f"the keyboard does not reach {selector}")


def boxes(browser, selector):
    script = (
        "return [...document.querySelectorAll(arguments[0])].map(e => e.getBoundingClientRect())"
    )
    return browser.execute_script(script, selector)


def test_from_the_search_box_to_a_sentence_by_keyboard(browser, address):
    resize(browser, 1200)
    browser.get(f"{address}/word/tea")
    press(browser, "/", "dri")
    find(browser, "#suggestions option[value=drink]")
    press(browser, "nk", keys.ENTER)
    Wait(browser, 20).until(lambda _: browser.title.startswith("drink ·"))
    tab_to(browser, ".collocate[href$='collocate=tea']")
    press(browser, keys.ENTER)
    assert [find(browser, f".sentences mark:nth-child({n})").text for n in (1, 2)] == [
        "drink",
        "tea",
    ]
    browser.get(f"{address}/word/drink")
    tab_to(browser, "[name='from.year']")
    press(browser, "1923", keys.ENTER)
    Wait(browser, 20).until(lambda _: "1923" in browser.current_url)
    tab_to(browser, ".lines summary")
    press(browser, keys.ENTER)
    assert "d1923" in find(browser, ".lines [open] .fields").text
    assert browser.get_log("browser") == []  # nothing failed to load or was blocked


@pytest.mark.parametrize("width", [340, 1200])
@pytest.mark.parametrize(("word", "direction"), [("drink", 1), ("يشرب", -1), ("喝", 1)])
def test_a_page_fits_the_screen_and_its_lines_align(browser, address, width, word, direction):
    resize(browser, width)
    for path in "/", f"/word/{word}":
        browser.get(address + path)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    matches = boxes(browser, ".line mark")
    centres = [box["x"] + box["width"] / 2 for box in matches]
    assert max(centres) - min(centres) < 1
    assert (matches[0]["x"] - boxes(browser, ".before > span")[0]["x"]) * direction > 0
    for a, b in combinations(boxes(browser, ".map text"), 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) < 4


def test_the_single_file_needs_no_server(browser, cli, address, drinks, tmp_path):
    flags = "--keep", drinks.parent / "kept", "--by", "era", "--words", "tea,drink"
    assert cli("explore", drinks, *flags, "--html", tmp_path / "entries.html").status == 0
    resize(browser, 1200)
    browser.get((tmp_path / "entries.html").as_uri())

    def shown(selector):
        return [
            each for each in browser.find_elements("css selector", selector) if each.is_displayed()
        ]

    assert [each.text for each in shown("h1")] == ["drinks.conllu"]
    browser.find_element("link text", "drink").click()
    shown(".tabs a")[1].click()
    assert [each.text for each in shown("h1, [aria-current]")] == ["drink", "NOUN 72"]
    shown(".collocate")[0].click()
    assert len(shown(".relation .whole")) == 3
    assert browser.execute_script("return document.querySelectorAll('script, img').length") == 0
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
