// The latency of a Session in node beside onnxruntime-web's, on one thread, and how far their outputs differ.
//
// usage: node bench/web.mjs PEER MODEL[:SIZE]...
//
// PEER is the path of onnxruntime-web's module for node. A first axis that is open gets 1, and any other SIZE.
// `scripts/build-for web` must have built the package. Times are the processor's, so a busy machine disturbs them less.

import {readFile} from 'node:fs/promises';
import {pathToFileURL} from 'node:url';

import {Session} from '../build-web/package/index.js';

const [peerPath, ...models] = process.argv.slice(2);
const peer = await import(pathToFileURL(peerPath));
peer.env.wasm.numThreads = 1;

function makeInput(type, size) {
  const [, element, axes] = type.match(/(\w+)\[(.*)\]/);
  const shape = axes.split(', ').map((axis, i) => Number(axis) || (i === 0 ? 1 : size));
  const length = shape.reduce((a, b) => a * b);
  const data = element === 'int64' ? new BigInt64Array(length).fill(1n) : Float32Array.from({length}, (_, i) => Math.sin(i));
  return {shape, data};
}

/** The mean over at least 0.2 seconds. */
async function milliseconds(run) {
  const start = process.cpuUsage();
  for (let count = 1;; ++count) {
    await run();
    const {user, system} = process.cpuUsage(start);
    if (user + system > 200_000) return (user + system) / 1000 / count;
  }
}

const median = numbers => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

for (const model of models) {
  const [path, size] = model.split(':');
  const bytes = await readFile(path);
  const [ours, theirs] = [await Session.fromBytes(bytes), await peer.InferenceSession.create(bytes)];
  const inputs = ours.inputs.filter(({name}) => theirs.inputNames.includes(name))
                     .map(({name, type}) => [name, makeInput(type, Number(size))]);
  const ourInputs = Object.fromEntries(inputs);
  const theirInputs = Object.fromEntries(inputs.map(([name, {shape, data}]) => [name, new peer.Tensor(data, shape)]));
  const runs = [() => ours.run(ourInputs), () => theirs.run(theirInputs)];

  const times = [[], []];
  for (let round = 0; round < 12; ++round) {
    for (const [i, run] of runs.entries()) times[i].push(await milliseconds(run));
  }
  const [own, other] = times.map(list => median(list.slice(5)));  // the engine optimises during the first rounds
  const [found, expected] = [runs[0](), await runs[1]()].map(outputs => outputs[ours.outputs[0].name].data);
  const error = found.reduce((most, number, i) => Math.max(most, Math.abs(number - expected[i])), 0);
  console.log(
      `${model}: ${own.toPrecision(3)} ms beside ${other.toPrecision(3)} ms, ` +
      `ratio ${(own / other).toFixed(2)}, largest difference ${error.toExponential(0)}`);
}
