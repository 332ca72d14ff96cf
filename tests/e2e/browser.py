"""Headless Chromium, which can reach only files and loopback."""

import contextlib
import json
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from processes import environment

FLAGS = [
    "--headless=new", "--disable-gpu", "--disable-dev-shm-usage", "--hide-scrollbars",
    "--no-sandbox",  # Chromium's sandbox refuses to start as root or in a container.
    "--disable-background-networking", "--disable-component-update", "--no-first-run",
    "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, url, width=1280, height=900, theme="light"):
        """`url` may be a Path. Forgets the errors and requests of the page before."""
        self.driver.get("about:blank")
        self.errors()
        self.requests()
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": theme}]})
        self.driver.get(url if isinstance(url, str) else url.resolve().as_uri())

    def run(self, script, *args):
        return self.driver.execute_script(script, *args)

    def find(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".map((node) => node.textContent)", selector)

    def rows(self, selector):
        """The texts of the cells of the tables within `selector`."""
        return self.run("return [...document.querySelectorAll(arguments[0] + ' tbody tr')]"
                        ".map((row) => [...row.cells].map((cell) => cell.textContent))", selector)

    def terms(self, selector):
        """The description lists within `selector`, as one dict."""
        return dict(zip(self.texts(f"{selector} dt"), self.texts(f"{selector} dd")))

    def errors(self):
        """The console's warnings and errors since the last call; likewise requests."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def requests(self):
        events = [json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance")]
        urls = {event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"}
        return {url for url in urls if not url.startswith("data:")}


@contextlib.contextmanager
def open_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING", "performance": "ALL"})
    options.ignore_local_proxy_environment_variables()
    for flag in FLAGS:
        options.add_argument(flag)
    service = Service(shutil.which("chromedriver"), env=environment(None))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield Browser(driver)
