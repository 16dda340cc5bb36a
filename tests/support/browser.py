"""Headless Chromium, for the daemons' pages. SHUNT_SCREENSHOTS=DIR keeps a picture of each view that a test names."""

import contextlib
import os
import pathlib
import shutil

from observer import eventually
from selenium import webdriver
from selenium.webdriver.common.by import By

WIDE, NARROW = 1280, 390
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Browser:
    def __init__(self, driver):
        self.driver = driver
        self.resize(WIDE)

    def open(self, url):
        self.driver.get("about:blank")
        self.errors()
        self.driver.get(url)

    def resize(self, width, height=800, dark=False):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})

    def texts(self, selector):
        """The text of each element that matches, with its white space collapsed."""
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText ?? e.textContent)"
        return [" ".join(text.split()) for text in self.driver.execute_script(script, selector)]

    def sees(self, text, selector="body"):
        """Waits until the text is in an element that matches."""
        eventually(lambda: text if text in (shown := " | ".join(self.texts(selector))) else shown, text)

    def find(self, selector):
        eventually(lambda: len(self.texts(selector)) > 0, True)
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click(self, text, selector="a, button"):
        """Waits for a link or a button with just this text, and clicks it."""
        script = """const found = [...document.querySelectorAll(arguments[0])].find(e => e.innerText === arguments[1]);
                    found?.click();
                    return found !== undefined;"""
        eventually(lambda: self.driver.execute_script(script, selector, text) and text, text)

    def fill(self, selector, text):
        """Pastes over what a field holds, and leaves the focus there."""
        script = "arguments[0].value = arguments[1]; arguments[0].focus()"
        self.driver.execute_script(script, self.find(selector), text)

    def cut_off(self, selector, vertically=False):
        """The text of each element that matches and reaches out of the window."""
        script = """return [...document.querySelectorAll(arguments[0])].filter(e => {
                      const box = e.getBoundingClientRect();
                      return box.right > innerWidth || (arguments[1] && (box.top < 0 || box.bottom > innerHeight));
                    }).map(e => e.innerText)"""
        return self.driver.execute_script(script, selector, vertically)

    def press(self, *keys):
        """Types into whatever has the focus."""
        self.driver.switch_to.active_element.send_keys(*keys)

    def errors(self):
        """What the page has logged as a warning or worse since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] in ("WARNING", "SEVERE")]

    def check_layout(self, name):
        """The page must not scroll sideways, wide or narrow."""
        directory = os.environ.get("SHUNT_SCREENSHOTS")
        for label, width, dark in (("narrow", NARROW, True), ("wide", WIDE, False)):
            self.resize(width, dark=dark)
            needs, height = self.driver.execute_script(
                "return [document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
            )
            assert needs <= width, f"{name} takes {needs} px of {width}"
            if directory:
                self.resize(width, min(height, 2400), dark)
                self.driver.save_screenshot(pathlib.Path(directory) / f"{name}-{label}.png")
        self.resize(WIDE)


@contextlib.contextmanager
def chromium():
    program, driver_program = shutil.which("chromium"), shutil.which("chromedriver")
    assert program and driver_program, "chromium and chromedriver must be on PATH"
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver_program)) as driver:
        yield Browser(driver)
