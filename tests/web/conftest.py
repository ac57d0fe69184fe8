"""These tests need what `scripts/build-for web` makes, and the native command to compare with."""

import functools
import json
import os
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from command import ROOT, run_program


@pytest.fixture(scope="session")
def web_build():
    if "ONNXRAY_WEB" not in os.environ:
        pytest.skip("scripts/build-for web runs these tests")
    return Path(os.environ["ONNXRAY_WEB"]).resolve()


@pytest.fixture
def project(web_build, tmp_path):
    """A folder in which the package is installed."""
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/onnxray").symlink_to(web_build / "package")
    return tmp_path


@pytest.fixture
def node(project):
    """node(body, **names) runs the body of an async function in node, and gives what that returns."""

    def run(body, **names):
        (project / "script.mjs").write_text(f"""
            import * as onnxray from 'onnxray';
            import fs from 'node:fs';
            const {{{", ".join(names)}}} = {json.dumps(names, default=str)};
            const failure = async work => {{
              try {{ await work(); }} catch (error) {{ return `${{error.name}}: ${{error.message}}`; }}
            }};
            const plain = (key, value) =>
                ArrayBuffer.isView(value) ? [...value] : typeof value === 'bigint' ? String(value) : value;
            fs.writeFileSync('result.json', JSON.stringify(await (async () => {{ {body} }})() ?? null, plain));""")
        assert run_program("node", "script.mjs", cwd=project) == ""
        return json.loads((project / "result.json").read_text())

    return run


@pytest.fixture(scope="session")
def serve():
    """serve(folder) gives the address of a static server for it."""

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    servers = []

    def start(folder):
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)))
        threading.Thread(target=servers[-1].serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}/"

    yield start
    for server in servers:
        server.shutdown()


@pytest.fixture(scope="session")
def corpus():
    folder = ROOT.parent / "shared/corpus"
    if not folder.is_dir():
        pytest.skip("there is no ../shared")
    return folder
