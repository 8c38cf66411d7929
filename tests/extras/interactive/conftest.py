"""A headless browser, and JupyterLab and marimo on loopback.

`TEST_BROWSER=firefox` picks Firefox. Version 153 works with Playwright 1.62, but not with 1.66.
"""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

import sackson_envs as se

PATIENCE = 180  # Seconds. With an empty cache the kernel compiles three games and the search.
expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    name = os.environ.get("TEST_BROWSER", "chromium")
    program = shutil.which(name) or shutil.which(f"{name}-browser")
    assert program, f"These tests need {name} on the PATH."
    paths = {"executable_path": program, "downloads_path": downloads}
    with sync_playwright() as playwright:
        if name == "firefox":
            # Only loopback, and a window that behaves as if it had the focus.
            settings = {"network.dns.disabled": True, "focusmanager.testmode": True}
            yield playwright.firefox.launch(
                channel="moz-firefox", firefox_user_prefs=settings, **paths
            )
        else:
            only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
            yield playwright.chromium.launch(args=[only_loopback], **paths)


@pytest.fixture(scope="module")
def page(browser):
    """For files, which need no network."""
    return browser.new_page(offline=True)


@contextlib.contextmanager
def serving(words, home, settings):
    """Run a module as a server on a free port, and give its address once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = free.getsockname()
    with open(home / "log", "w") as log:
        command, env = [sys.executable, "-m", *words, f"--port={place[1]}"], os.environ | settings
        process = subprocess.Popen(command, cwd=home, env=env, stdout=log, stderr=log)
    try:
        deadline = time.time() + PATIENCE
        while True:
            with contextlib.suppress(ConnectionError), socket.create_connection(place):
                break
            assert process.poll() is None and time.time() < deadline, (home / "log").read_text()
            time.sleep(0.1)
        yield f"http://127.0.0.1:{place[1]}"
    finally:
        process.kill()  # Asked to stop, it can hang on a kernel. The kernels end with it.
        process.wait()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The address of a JupyterLab with its own settings, and the folder that it serves."""
    home, token = tmp_path_factory.mktemp("jupyter"), secrets.token_hex()
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    settings = {name: str(home / name) for name in folders} | {"JUPYTER_TOKEN": token}
    nbformat.write(
        nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell()],
            metadata={"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        ),
        home / "test.ipynb",
    )
    quiet = home / "JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/apputils-extension"
    quiet.mkdir(parents=True)  # Its question about news would cover the board.
    (quiet / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    flags = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1"),
        *("--expose-app-in-browser", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.news_url=None",
    ]
    with serving(["jupyterlab", *flags], home, settings) as address:
        yield f"{address}/doc/tree/test.ipynb?token={token}", home


@pytest.fixture(scope="module")
def marimo(browser, tmp_path_factory, request):
    """A page with marimo's editor, which has run the `NOTEBOOK` of the tests' module."""
    home, token = tmp_path_factory.mktemp("marimo"), secrets.token_hex()
    (home / "notebook.py").write_text(request.module.NOTEBOOK)
    (home / ".marimo.toml").write_text("[runtime]\nauto_instantiate = true")
    settings = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_STATE_HOME"), str(home))
    flags = "--headless", "--skip-update-check", f"--token-password={token}", "--host=127.0.0.1"
    with serving(["marimo", "edit", "notebook.py", *flags], home, settings) as address:
        page = browser.new_page(viewport={"width": 1280, "height": 3000})
        page.goto(f"{address}?access_token={token}")
        yield page


class Lab:
    """An open notebook. Its first cell holds what is under test."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder
        self.output = page.locator(".jp-Notebook .jp-OutputArea").first
        self.board = self.output.locator(".sackson-board")
        self.status = self.board.get_by_role("status")
        self.turns = self.board.locator("ol > li")

    def button(self, name):
        return self.board.get_by_role("button", name=name, exact=True)

    def texts(self):
        """All the words and numbers in the board's picture."""
        return self.board.locator(".sackson-picture text").all_text_contents()

    def await_kernel(self):
        """The notebook becomes current only with the focus, which a reload may not give it."""
        self.page.wait_for_function(
            """() => {
                const [notebook] = window.jupyterapp?.shell.widgets("main") ?? [];
                notebook?.node.dispatchEvent(new FocusEvent("focus"));
                const session = window.jupyterapp?.shell.currentWidget?.sessionContext?.session;
                return session?.kernel?.connectionStatus === "connected";
            }""",
            polling=100,
        )

    def run(self, code, waits=True):
        self.page.evaluate(
            """async ([code, waits]) => {
                const notebook = jupyterapp.shell.currentWidget.content;
                notebook.activeCellIndex = 0;
                notebook.model.cells.get(0).sharedModel.setSource(code);
                const running = jupyterapp.commands.execute("notebook:run-cell");
                if (waits) await running;
            }""",
            [f"import gymnasium, sackson_envs as se\n{code}", waits],
        )

    def play(self, start, arguments):
        self.run(f"board = se.play({start}, {arguments}, pause=0)\nboard")
        expect(self.board).to_be_visible()

    def review(self, record, arguments=""):
        self.run(f"board = se.review(se.Record.from_dict({record.to_dict()}), {arguments})\nboard")
        expect(self.board).to_be_visible()

    @contextlib.contextmanager
    def answer(self):
        """Wait for the board's answer to what is done inside."""
        serial = self.board.get_attribute("data-serial")
        yield
        expect(self.board).not_to_have_attribute("data-serial", serial)
        expect(self.board).to_have_attribute("data-busy", "false")

    def click(self, *names):
        """Click spots, buttons, or turns by their numbers."""
        for name in names:
            target = self.button(name) if isinstance(name, str) else self.turns.nth(name - 1)
            with self.answer():
                target.hover()  # Right after a scroll, Chromium may send a click to a frame.
                target.click()

    def lit(self):
        """The buttons that are switched on."""
        return self.board.locator(".sackson-tools [aria-pressed=true]").all_text_contents()

    def reload(self):
        self.save()
        self.page.reload()
        self.await_kernel()

    def save(self):
        self.page.evaluate("() => jupyterapp.shell.currentWidget.context.save()")
        return nbformat.read(self.folder / "test.ipynb", 4)

    def execute(self, code):
        """Run code in the kernel, and leave the cell as it is."""
        self.page.evaluate(
            """(code) => jupyterapp.shell.currentWidget.sessionContext.session.kernel
                .requestExecute({ code }).done""",
            code,
        )

    def record(self):
        """The board's record, as the kernel has it."""
        self.execute("board.record.save('game.json')")
        return se.Record.load(self.folder / "game.json")


@pytest.fixture(scope="module")
def lab(browser, server):
    address, folder = server
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.set_default_timeout(PATIENCE * 1000)
    dialogs = []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
    page.goto(address)
    (lab := Lab(page, folder)).await_kernel()
    yield lab
    assert not dialogs, "A name ran as a script."
