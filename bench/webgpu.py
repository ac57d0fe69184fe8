"""The latency of the webgpu backend beside onnxruntime-web's WebGPU provider, in one headless Chromium.

usage: python bench/webgpu.py [--runs N] PEER MODEL[:SIZE,...]...

PEER is the path of onnxruntime-web's module for browsers, with its .wasm file beside it. A first axis that is open gets
1, and the others get the SIZEs in their order. A time is the median from inputs to outputs in JavaScript, and the two
take turns. `scripts/build-for web` must have built the package.
"""

import argparse
import functools
import json
import shutil
import statistics
import tempfile
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

from page import QuietHandler
from playwright.sync_api import sync_playwright

PACKAGE = Path(__file__).resolve().parents[1] / "build-web/package"

MEASURE = """async ({peerName, model, sizes, runs}) => {
  const {Session} = await import('./package/index.js');
  const peer = await import(`./peer/${peerName}`);
  const bytes = new Uint8Array(await (await fetch(model)).arrayBuffer());
  const ours = await Session.fromBytes(bytes, {backend: 'webgpu'});
  const theirs = await peer.InferenceSession.create(bytes, {executionProviders: ['webgpu']});
  const inputs = ours.inputs.filter(({name}) => theirs.inputNames.includes(name)).map(({name, type}) => {
    const [, element, axes] = type.match(/(\\w+)\\[(.*)\\]/);
    const open = [...sizes];
    const shape = axes.split(', ').map((axis, i) => Number(axis) || (i === 0 ? 1 : open.shift()));
    const length = shape.reduce((a, b) => a * b);
    const data = element === 'int64' ? new BigInt64Array(length).fill(1n) :
                                       Float32Array.from({length}, (_, i) => Math.sin(i));
    return [name, {shape, data}];
  });
  const theirInputs = Object.fromEntries(inputs.map(([name, {shape, data}]) => [name, new peer.Tensor(data, shape)]));
  const calls = [() => ours.run(Object.fromEntries(inputs)), () => theirs.run(theirInputs)];
  const times = [[], []], results = [];
  for (let round = 0; round <= runs; ++round) {
    for (const [i, call] of calls.entries()) {
      const start = performance.now();
      results[i] = (await call())[ours.outputs[0].name].data;
      times[i].push(performance.now() - start);
    }
  }
  await Promise.all([ours.close(), theirs.release()]);
  const largest = numbers => numbers.reduce((most, number) => Math.max(most, Math.abs(number)), 0);
  return {times, error: largest(results[0].map((number, i) => number - results[1][i])) / largest(results[1])};
}"""
ADAPTER = "navigator.gpu.requestAdapter().then(({info}) => `${info.vendor} ${info.architecture}`)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--package", type=Path, default=PACKAGE)
    arguments = parser.parse_args()
    ratios = []
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        Path(folder, "package").symlink_to(arguments.package.resolve())
        Path(folder, "peer").symlink_to(arguments.peer.resolve().parent)
        server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=folder))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--enable-unsafe-webgpu"])
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        print(f"Chromium {browser.version} on {page.evaluate(ADAPTER)}")
        for number, given in enumerate(arguments.models):
            path, _, sizes = given.partition(":")
            Path(folder, f"{number}.onnx").symlink_to(Path(path).resolve())
            task = {"peerName": arguments.peer.name, "model": f"{number}.onnx", "sizes": json.loads(f"[{sizes}]")}
            found = page.evaluate(MEASURE, task | {"runs": arguments.runs})
            ours, theirs = (statistics.median(times[1:]) for times in found["times"])
            first = " and ".join(f"{times[0]:.0f}" for times in found["times"])
            ratios.append(ours / theirs)
            print(
                f"{given}: {ours:.1f} ms beside {theirs:.1f} ms, ratio {ratios[-1]:.2f}; first runs {first} ms; "
                f"relative difference {found['error']:.0e}",
                flush=True,
            )
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
