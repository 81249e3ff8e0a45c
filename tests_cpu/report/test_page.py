"""The page of --html, in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

from command import EXAMPLE, CommandTest, skip_all
from files import safetensors

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
if not CHROMIUM:
    skip_all("chromium is not on PATH")
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1200,2000",
    "--dump-dom",
] + (["--no-sandbox"] if os.geteuid() == 0 else [])

# Appended to the page: acts as a user would, and leaves what it saw in the document.
PROBE = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const names = () => all("#rows td:first-child").map((cell) => cell.firstChild.data);
const type = (text) => {
  byId("filter").value = text;
  byId("filter").dispatchEvent(new Event("input"));
};
const pixels = (figure, n) => {
  painters.get(figure)();
  const canvas = figure.querySelectorAll("canvas")[n];
  const image = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return [...new Uint32Array(image.data.buffer)];
};
const seen = { requests: performance.getEntriesByType("resource").length };
%s
document.body.replaceChildren(make("pre", "", JSON.stringify(seen)));
</script>"""
WHITE, NAVY = 0xFFFFFFFF, 0xFF6B2F0B


class Page(CommandTest):
    def look(self, script, *words):
        self.ndops("report", *words, "--html", "page.html")
        page = self.folder / "page.html"
        self.size = page.stat().st_size
        page.write_bytes(page.read_bytes() + (PROBE % script).encode())
        command = [CHROMIUM, *FLAGS, f"--user-data-dir={self.folder}/profile", page.as_uri()]
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", timeout=120, check=True
        )
        seen = json.loads(html.unescape(re.search("<pre>(.*)</pre>", done.stdout)[1]))
        self.assertEqual(seen["requests"], 0)
        return seen

    def test_it_sums_up_sorts_and_filters(self):
        seen = self.look(
            """seen.summary = all("#summary dt + dd").map((cell) => cell.textContent);
            seen.layers = all("#layers button").map((layer) => layer.textContent);
            all("th")[4].click(); seen.sparsest = names()[0];
            all("th")[5].click(); all("th")[5].click(); seen.ascending = names().slice(2, 5);
            type("FC2 weight"); seen.filtered = [names(), all("figure").length];
            all("#layers button")[3].click(); seen.clicked = names();""",
            EXAMPLE / "pruned_mlp.safetensors",
        )
        self.assertEqual(seen["summary"], ["79.87%", "8", "1", "30", "46"])
        self.assertEqual(seen["layers"], ["fc189.88%", "fc249.61%", "fc324.81%", "head0%"])
        self.assertEqual(seen["sparsest"], "fc1.weight")
        self.assertEqual(seen["ascending"], ["fc1.weight", "fc3.weight", "fc1.bias"])
        self.assertEqual(seen["filtered"], [["fc2.weight"], 1])
        self.assertEqual(seen["clicked"], ["head.weight", "head.bias"])

    def test_it_states_the_selection(self):
        words = [EXAMPLE, "--weights", "--exclude", "im*", "--nm-axis", "0", "--threshold", "0.5"]
        self.assertEqual(
            self.look('seen.settings = byId("settings").textContent;', *words)["settings"],
            "Zero is |x| ≤ 0.5. 2:4 groups run along axis 0."
            " Only what --weights --exclude 'im*' selects is shown.",
        )

    def test_markup_stays_text_and_a_dead_row_and_block_can_be_seen(self):
        name = '</script><!--<script><img src=x onerror="document.title=1">&amp;\\\u2028权'
        rows = [bytes(256) + b"\1" * 256] * 256 + [b"\1" * 512] * 255 + [bytes(512)]
        self.write("<b>", safetensors({name: ("U8", [512, 512], b"".join(rows))}))
        seen = self.look(
            """seen.names = names(); seen.markup = all("img, b").length;
            seen.title = document.title;
            [seen.rows, seen.cells] = [1, 2].map((n) => pixels(all("figure")[0], n));""",
            "<b>",
        )
        self.assertEqual((seen["names"], seen["markup"]), ([name], 0))
        self.assertEqual(seen["title"], "Sparsity of <b>")
        self.assertEqual([pixel != 0 for pixel in seen["rows"]], [False] * 127 + [True])
        self.assertEqual(
            seen["cells"][:-128], ([WHITE] * 64 + [NAVY] * 64) * 64 + [NAVY] * 128 * 63
        )
        self.assertNotIn(seen["cells"][-1], (WHITE, NAVY))

    def test_a_thousand_tensors_take_under_5_mb(self):
        matrix = ("U8", [128, 128], b"\1" + bytes(128 * 128 - 1))
        for shard in range(4):
            names = (f"model.layers.{250 * shard + k}.self_attn.q_proj.weight" for k in range(250))
            self.write(f"m/{shard}.safetensors", safetensors(dict.fromkeys(names, matrix)))
        seen = self.look(
            """seen.counts = [names().length, all("figure").length];
            seen.cells = pixels(all("figure")[0], 2);""",
            "m",
        )
        self.assertLess(self.size, 5_000_000)
        self.assertEqual(seen["counts"], [1000, 1000])
        self.assertEqual([pixel != WHITE for pixel in seen["cells"]], [True] + [False] * 1023)
