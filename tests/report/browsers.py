"""Running the planner's script in Node.js, and opening a page in Firefox."""

import base64
import json
import socket
import subprocess
import time
from contextlib import contextmanager

from lcurve.report.page.document import planner_script
from tests.deploy.tools import require

# It only turns a hang into a failure.
PATIENCE_SECONDS = 300
_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"


def in_node(folder, data, function, cases):
    """What a JavaScript function returns for each list of arguments, or {"refused": message}."""
    require("node")
    driver = f"""
        const [embedded, cases] = JSON.parse(require("fs").readFileSync(0, "utf-8"));
        load(embedded);
        console.log(JSON.stringify(cases.map((given) => {{
          try {{
            return ({function})(...given);
          }} catch (problem) {{
            if (problem instanceof InputError) return {{ refused: problem.message }};
            throw problem;
          }}
        }})));
    """
    (folder / "planner.js").write_text(planner_script(with_controls=False) + driver, "utf-8")
    given = json.dumps([data, cases])
    done = subprocess.run(
        ["node", folder / "planner.js"], input=given, encoding="utf-8", capture_output=True
    )
    assert done.stderr == ""
    return json.loads(done.stdout)


def text_of_pdf(content):
    require("pdftotext")
    done = subprocess.run(["pdftotext", "-raw", "-", "-"], input=content, capture_output=True)
    return " ".join(done.stdout.decode().split())


class Firefox:
    """Through Marionette, Firefox's own protocol. Playwright needs a Firefox of its own making."""

    def __init__(self, connection):
        self._stream = connection.makefile("rwb")
        self._receive()
        self.call("NewSession")
        self.call("SetTimeouts", script=1000 * PATIENCE_SECONDS)

    def call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return (result or {}).get("value")

    def value(self, expression):
        return self.call("ExecuteScript", script=f"return {expression}", args=[])

    def wait_for(self, selector):
        script = """
            const [selector, done] = arguments;
            const look = () => (document.querySelector(selector) ? done() : setTimeout(look, 50));
            look();
        """
        self.call("ExecuteAsyncScript", script=script, args=[selector])

    def type(self, selector, text):
        field = self.call("FindElement", using="css selector", value=selector)[_ELEMENT]
        self.call("ElementClear", id=field)
        self.call("ElementSendKeys", id=field, text=text)

    def pdf(self):
        return base64.b64decode(self.call("Print"))

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox(profile, language):
    require("firefox-esr")
    # It listens on loopback, at a free port that it writes into the profile.
    preferences = {
        "marionette.port": 0,
        "intl.accept_languages": language,
        "network.dns.disabled": True,
    }
    lines = [f'user_pref("{name}", {json.dumps(value)});' for name, value in preferences.items()]
    (profile / "user.js").write_text("\n".join(lines))
    command = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            announcement = profile / "MarionetteActivePort"
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not (announcement.exists() and announcement.read_text()):
                assert process.poll() is None, "Firefox stopped."
                assert time.monotonic() < deadline, "Firefox did not start."
                time.sleep(0.2)
            address = "127.0.0.1", int(announcement.read_text())
            with socket.create_connection(address, PATIENCE_SECONDS) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()
