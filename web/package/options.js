// Options as the words of a command line, and the files that those name.

import {nameOf} from './files.js';

const each = (flag, spell = String) => entries =>
    Object.entries(entries).map(([name, value]) => `${flag}=${name}=${spell(value)}`);
const one = flag => value => [`${flag}=${value}`];
const several = flag => values => values.map(value => `${flag}=${value}`);
const when = flag => isSet => (isSet ? [flag] : []);

const pipelineName = 'onnxray-pipeline.yaml';
// A second model has a folder of its own, as its external data may have the names that the first one's has.
const otherFolder = 'onnxray-other';

const otherPath = other => `${otherFolder}/${nameOf(other, 'model.onnx')}`;

const shared = {
  dims: each('--dim'),
  shapes: each('--shape', sizes => sizes.map(size => size ?? '?').join()),
  values: each('--value'),
  constantWeights: when('--constant-weights'),
  pipeline: () => [`--pipeline=${pipelineName}`],
  files: () => [],
  onWarning: () => [],
  onRead: () => [],
};

const comparing = {
  tolerance: one('--tolerance'),
  seed: one('--seed'),
  inputs: each('--input'),
  otherFiles: () => []
};

const own = {
  analyze: {},
  report: {against: other => [`--against=${otherPath(other)}`], ...comparing},
  cost: {},
  depends: {ranges: each('--range'), largestScore: one('--largest-score')},
  diff: comparing,
  extract: {from: several('--from'), to: several('--to')},
  plan: {fit: one('--fit'), budget: one('--budget')},
  prepare: {
    skip: several('--skip'),
    opset: one('--opset'),
    target: one('--target'),
    float16: when('--float16'),
    free: each('--free'),
    discardShapes: when('--discard-shapes'),
    verify: when('--verify')
  },
  run: {
    backend: one('--backend'),
    backendOptions: each('--backend-option'),
    fallback: when('--fallback'),
    precision: one('--precision'),
    outputs: several('--only')
  },
};

/** For the command `name` on `model`: the words after the command's name, and what an Instance needs. */
export function describeCall(name, model, options, other) {
  const known = {...shared, ...own[name]};
  const words = Object.entries(options).flatMap(([key, value]) => {
    if (!Object.hasOwn(known, key)) throw new TypeError(`there is no option "${key}"`);
    return value === undefined ? [] : known[key](value);
  });
  const modelName = nameOf(model, 'model.onnx');
  const files = {...options.files, [modelName]: model};
  if (options.pipeline !== undefined) files[pipelineName] = new TextEncoder().encode(options.pipeline);
  const second = other ?? options.against;
  for (const [path, source] of Object.entries(options.otherFiles ?? {})) files[`${otherFolder}/${path}`] = source;
  if (second !== undefined) files[otherPath(second)] = second;
  const neighbours = [['.', model], [otherFolder, second]].filter(([, source]) => typeof source === 'string');
  const setting = {files, neighbours, onRead: options.onRead};
  return {modelName, words: [...words, '--', modelName, ...(other === undefined ? [] : [otherPath(other)])], setting};
}
