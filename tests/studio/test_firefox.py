"""The main journey in Debian's Firefox, which only WebDriver can drive."""

import shutil

import pytest
from browsing import SHOWN_NUMBER, numbered_frames, table_in
from footage import performance, write
from selenium.webdriver import ActionChains, Firefox, FirefoxOptions, FirefoxService, Keys
from selenium.webdriver.common.by import By
from studios import until

import kinetrace

FIREFOX, DRIVER = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
pytestmark = pytest.mark.skipif(not (FIREFOX and DRIVER), reason="needs Firefox and geckodriver")
SCRIPT = [("", 1), ("shake", 2), ("", 1), ("nod", 2), ("", 1), ("shake", 2), ("", 1)]


@pytest.fixture
def firefox(tmp_path):
    options = FirefoxOptions()
    options.binary_location = FIREFOX
    for argument in ("--headless", "--width=1280", "--height=800"):
        options.add_argument(argument)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    with Firefox(options, FirefoxService(DRIVER)) as driver:
        driver.implicitly_wait(30)
        yield driver


def test_labelling_correcting_and_exporting(firefox, studio, tmp_path):
    folder = tmp_path / "videos"
    write(folder / "a.mp4", performance(SCRIPT, 0)[0])
    write(folder / "b.avi", performance(SCRIPT, 1)[0], codec="mpeg4")
    served = studio(folder, analysing=True)

    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def says(selector, text):
        until(lambda: text in find(selector).text, 60)

    def press(*keys):
        ActionChains(firefox).send_keys(*keys).perform()

    def skip(seconds):
        ActionChains(firefox).key_down(Keys.SHIFT).send_keys(Keys.RIGHT * seconds).key_up(Keys.SHIFT).perform()

    def learned():
        says("#saved", "Saved")
        model = served.settled()["model"]
        until(lambda: find("#learning").get_attribute("data-model") == model)

    def shows(number):
        says("#frame", f"frame {number}")
        until(lambda: firefox.execute_script(f"return ({SHOWN_NUMBER})()") == number, 30)

    def exported(name):
        find(f"[value='{name}']").click()
        return until(lambda: (path := tmp_path / f"videos-{name}").exists() and path.stat().st_size and path)

    firefox.get(served.address)
    until(lambda: firefox.execute_script(f"return ({SHOWN_NUMBER})()") is not None)
    for name in ("shake", "nod"):
        find("#new-name").send_keys(name, Keys.ENTER)
    for key in "121":
        skip(1)
        press(key)
        skip(2)
        press(key)
    find("[data-command=watchedAll]").click()
    press(" ")
    until(lambda: "playing" in find("#play").get_attribute("class"))
    learned()

    press(Keys.PAGE_DOWN)
    find("#screen [data-frame]")
    until(lambda: press("k") or "Predicted" in find("#state").text)
    lane = find("[aria-label='Lane of nod']")
    ActionChains(firefox).move_to_element(lane).click().perform()
    until(lambda: find("#label").get_property("selectedIndex") == 1)
    press("d")
    learned()
    find("#views [value=results]").click()
    rows = table_in(exported("table.csv"))
    assert [(row["video"], row["count"]) for row in rows] == [
        ("a.mp4", "2"),
        ("a.mp4", "1"),
        ("b.avi", "2"),
        ("b.avi", "0"),
    ]
    assert kinetrace.load(exported("model.kt")).time_used.background == pytest.approx(6, abs=0.5)

    write(tmp_path / "c.mp4", numbered_frames(60), rate=30).rename(folder / "c.mp4")
    find("#views [value=editor]").click()
    find("#videos [title='c.mp4']").click()
    shows(0)
    skip(1)
    press(Keys.LEFT)
    shows(29)
