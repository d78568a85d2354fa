"""A box with its page on loopback, a plain client that has logged in, and a real browser."""

import os
import re
import shutil
import socket
from contextlib import closing, contextmanager

import requests
from selenium import webdriver

from appliance.password import hash_password
from appliance.service.workers.line import LineStatus
from appliance.web.running import web_page
from tests.rig.boards import unused_port
from tests.rig.box import LINE, Box
from tests.rig.waiting import wait_until

PASSWORD = "correct horse"
HASH = hash_password(PASSWORD)
HOME = LineStatus("home", "audiosocket:127.0.0.1:9", "listening", 1, 500, 2, 0, -26.0, ())


class WebBox(Box):
    def __init__(self, folder, text=LINE, web=f'password_hash = "{HASH}"\n', lines=lambda: [HOME]):
        self.port = unused_port()
        super().__init__(folder, f"{text}[web]\nport = {self.port}\n{web}", lines)
        self.url = f"http://127.0.0.1:{self.port}"
        self.enter_context(closing(web_page(self.control)))
        self.client = self.enter_context(requests.Session())
        self.client.trust_env = False
        wait_until(self.listens)

    def listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def get(self, path, **options):
        return self.client.get(self.url + path, timeout=30, **options)

    def log_in(self, password=PASSWORD, **fields):
        response = self.client.post(f"{self.url}/login", {"password": password, **fields})
        self.token = next(iter(re.findall(r'name="token" value="(.*?)"', response.text)), None)
        return response

    def post(self, path, files=None, headers=None, **fields):
        return self.client.post(self.url + path, {"token": self.token, **fields}, files=files, headers=headers)


@contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    for flag in [*flags.split(), "disable-sync", "no-proxy-server", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        yield browser


def look_like(browser, width, height, scheme):
    size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
