import html
import json
import os
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ctxtop.export import render
from ctxtop.export.formats.html import render as render_document
from tests.export.samples import HOSTILE, chart_of, document_of, eventful, report_of

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = (
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync", "--enable-logging=stderr",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
)  # fmt: skip
# Each report is opened in a frame, as it is, so that its own policy holds.
PROBE = """<!doctype html><link rel="icon" href="data:,">
<script>
onload = () => {
  const seen = {};
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument, plot = page.querySelector(".plot");
    const box = plot.getBoundingClientRect();
    const tip = () => page.querySelector(".tip").innerText;
    plot.dispatchEvent(new PointerEvent("pointermove", { clientX: box.left + box.width * 0.15 }));
    const hovered = tip();
    plot.dispatchEvent(new KeyboardEvent("keydown", { key: "End" }));
    const wide = [page.documentElement, ...page.querySelectorAll(".scroll")];
    seen[frame.name] = {
      hovered, last: tip(), title: page.querySelector("h1").textContent,
      foreign: page.querySelectorAll("img, a, iframe").length,
      ground: frame.contentWindow.getComputedStyle(page.body).backgroundColor,
      overflows: wide.filter((part) => part.scrollWidth > part.clientWidth).length,
    };
  }
  document.body.textContent = JSON.stringify(seen);
};
</script><body>
<iframe name="light" src="/plain" width="1100"></iframe>
<iframe name="dark" src="/plain" width="1100" style="color-scheme: dark"></iframe>
<iframe name="phone" src="/hostile" width="375"></iframe>
"""


@pytest.fixture(scope="module")
def browsed(tmp_path_factory):
    """What Chromium saw in each frame, what it logged to the console, and what it asked for."""
    if CHROMIUM is None:
        pytest.skip("no Chromium on PATH")
    pages = {
        "/": PROBE.encode(),
        "/plain": render(report_of(eventful()), "html"),
        "/hostile": render(report_of(eventful(text=HOSTILE[HOSTILE.index("<") :])), "html"),
    }
    asked = set()

    class Pages(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.add(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(pages.get(self.path, b""))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        home = tmp_path_factory.mktemp("chromium")
        command = [
            CHROMIUM,
            *FLAGS,
            f"--user-data-dir={home}",
            "--dump-dom",
            f"http://127.0.0.1:{server.server_port}/",
        ]
        try:
            run = subprocess.run(
                command, capture_output=True, encoding="utf-8", errors="replace", timeout=120, check=True
            )
        finally:
            server.shutdown()
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", run.stdout, re.DOTALL)[1]))
    return seen, [line for line in run.stderr.splitlines() if ":CONSOLE" in line], asked


def test_there_is_no_console_message_and_no_request(browsed):
    _, console, asked = browsed
    assert console == []
    assert asked == {"/", "/plain", "/hostile"}


def test_the_pointer_and_the_keys_show_a_turn(browsed):
    light = browsed[0]["light"]
    assert light["hovered"].split()[:6] == ["turn", "2", "32.1k", "tool", "results", "≈12k"]
    assert "full-read: src/client.py" in light["hovered"]
    assert light["last"].startswith("turn 9")


def test_it_follows_the_colour_scheme(browsed):
    assert [browsed[0][name]["ground"] for name in ("light", "dark")] == [
        "rgb(255, 255, 255)",
        "rgb(19, 21, 29)",
    ]


def test_it_fits_a_phone_and_a_transcripts_text_stays_text(browsed):
    phone = browsed[0]["phone"]
    assert (phone["overflows"], phone["foreign"]) == (0, 0)
    assert phone["title"].startswith("</script><img")


def test_markup_is_escaped_everywhere():
    page = render_document(document_of(HOSTILE)).decode()
    assert "<img" not in page
    assert page.count("</script>") == 2
    assert "\x1b" not in page


def test_20_000_turns_stay_small_and_keep_their_peak():
    sizes = [20_000 + turn * 7_919 % 100_000 for turn in range(20_000)]
    sizes[12_344] = 900_000
    page = render_document(document_of("x")._replace(chart=chart_of(sizes))).decode()
    assert len(page) < 60_000
    assert "peak 900k, turn 12,345" in page
    assert re.search(r'"turn 12,345, highest of 6[67]","900k"', page)


def test_the_levers_say_how_to_pull_them_and_what_is_not_priced():
    page = render(report_of(eventful()), "html").decode()
    assert "<code>ctxtop setup guard" in page
    assert "Quality is not priced" in page
    assert page.index('class="verdict"') < page.index("<figure>") < page.index("<h2>Method")
