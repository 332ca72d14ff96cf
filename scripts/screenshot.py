"""Makes docs/report.png from the demo trace. Usage: screenshot.py, after ./dev build"""

import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build/linux"


def main():
    with tempfile.TemporaryDirectory() as folder:
        for command in (
            [BUILD / "demo_trace", "demo.etl"],
            [BUILD / "etwmeter", "report", "demo.etl", "-o", "report.html"],
            ["chromium", "--headless=new", "--no-sandbox", "--hide-scrollbars",
             "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-lcd-text",
             f"--user-data-dir={folder}/profile", "--window-size=1200,1815",
             f"--screenshot={ROOT}/docs/report.png", "report.html"],
        ):
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    main()
