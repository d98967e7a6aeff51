"""Lint the planner's scripts as the page holds them: in one scope. Needs Node.js 20.19 or later."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from lcurve.report.page.document import planner_script

LINTER = "oxlint@1.100.0"
RULES = Path(__file__).parents[1] / ".oxlintrc.json"

if shutil.which("npx") is None:
    print("The planner's scripts were not linted: that needs Node.js.")
    sys.exit(os.environ.get("LCURVE_REQUIRE_TOOLS") == "1")
with tempfile.TemporaryDirectory() as folder:
    # As a module, its top level is no global scope, so what nothing uses is reported.
    Path(folder, "planner.mjs").write_text(planner_script(), "utf-8")
    command = ["npx", "--yes", LINTER, "--config", str(RULES), "--deny-warnings", "planner.mjs"]
    sys.exit(subprocess.run(command, cwd=folder).returncode)
