"""Draw the README's picture of the HTML report again: `make picture`.

It needs Chromium or Chrome on the PATH, or named by BROWSER.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NAMES = (os.environ.get("BROWSER", ""), "chromium", "chromium-browser", "google-chrome")


def main():
    browser = next(filter(None, map(shutil.which, NAMES)), None)
    if browser is None:
        sys.exit("No Chromium was found; name yours with BROWSER=PATH.")
    report = "report samples/history.jsonl --timezone UTC --format html --no-cache"
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        command = [sys.executable, "-m", "token_audit", *report.split()]
        page.write_bytes(subprocess.check_output(command, cwd=ROOT))
        options = [
            *(
                "--headless",
                "--no-sandbox",
                "--hide-scrollbars",
                "--window-size=900,1290",
            ),
            f"--user-data-dir={folder}",
            f"--screenshot={ROOT / 'docs' / 'report.png'}",
        ]
        subprocess.run(
            [browser, *options, page.as_uri()], check=True, capture_output=True
        )


if __name__ == "__main__":
    main()
