"""Seconds from choosing a model on the static page until its report is drawn, in a new headless Chromium each time.

usage: python bench/page.py [--runs N] MODEL...

`scripts/build-for web` must have built the page. It also prints the processor time of all the browser's
processes, which a busy machine does not lengthen.
"""

import argparse
import functools
import shutil
import statistics
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import CDPSession, Page, sync_playwright

PAGE = Path(__file__).resolve().parents[1] / "build-web/page"


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *arguments: object) -> None:
        pass


def processor_seconds(tools: CDPSession) -> float:
    return float(sum(process["cpuTime"] for process in tools.send("SystemInfo.getProcessInfo")["processInfo"]))


def seconds_to_show(page: Page, model: Path) -> float:
    start = time.perf_counter()
    page.set_input_files("#picker", [model, *model.parent.glob(f"{model.stem}*data")])
    page.wait_for_selector(".node", timeout=120_000)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=str(PAGE)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with sync_playwright() as playwright:
        for model in arguments.models:
            times, work = [], []
            for _ in range(arguments.runs):
                with playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser:
                    page = browser.new_page()
                    page.goto(f"http://127.0.0.1:{server.server_port}/")
                    page.wait_for_timeout(3000)  # for the browser to finish starting
                    tools = browser.new_browser_cdp_session()
                    before = processor_seconds(tools)
                    times.append(seconds_to_show(page, model))
                    work.append(processor_seconds(tools) - before)
            print(f"{model}: {statistics.median(times):.2f} s, with {statistics.median(work):.2f} s of processor time")


if __name__ == "__main__":
    main()
