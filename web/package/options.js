// Options as the words of a command line, and the files that those name.

import {entriesOf} from './errors.js';
import {nameOf} from './files.js';

const each = (flag, spell = String) => (object, option) =>
    entriesOf(object, option).map(([name, value]) => `${flag}=${name}=${spell(value)}`);
const one = flag => value => [`${flag}=${value}`];
const several = flag => values => [values].flat().map(value => `${flag}=${value}`);
const range = given => (Array.isArray(given) ? given.join(':') : given);
const when = flag => isSet => (isSet ? [flag] : []);

const pipelineName = 'onnxray-pipeline.yaml';
// A second model has a folder of its own, as its external data may have the names that the first one's has.
const otherFolder = 'onnxray-other';

const otherPath = other => `${otherFolder}/${nameOf(other, 'model.onnx')}`;

const shared = {
  dims: each('--dim', range),
  shapes: each('--shape', sizes => sizes.map(size => size ?? '?').join()),
  values: each('--value'),
  constantWeights: when('--constant-weights'),
  pipeline: text => {
    if (typeof text !== 'string' || (/^.*\.ya?ml$/.test(text) && !text.includes(': ')))
      throw new TypeError('pipeline must be the text of a YAML file, not its path or its bytes');
    return [`--pipeline=${pipelineName}`];
  },
  operators: several('--operators'),
  files: () => [],
  onWarning: () => [],
  onRead: () => [],
};

const trying = {
  tolerance: one('--tolerance'),
  seed: one('--seed'),
  inputs: each('--input')
};
const comparing = {
  ...trying,
  otherFiles: () => []
};
const ranges = each('--range', range);

const choosingBackend = {
  backend: one('--backend'),
  backendOptions: each('--backend-option'),
  fallback: when('--fallback'),
  precision: one('--precision')
};

const own = {
  analyze: {},
  report: {against: other => [`--against=${otherPath(other)}`], ...comparing},
  check: {target: one('--target'), ...choosingBackend},
  cost: {},
  depends: {ranges, largestScore: one('--largest-score')},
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
    verify: when('--verify'),
    ranges,
    ...trying
  },
  run: {...choosingBackend, outputs: several('--only')},
};

/** For the command `name` on `model`: the words after the command's name, and what an Instance needs. */
export function describeCall(name, model, options, other) {
  const known = {...shared, ...own[name]};
  const words = entriesOf(options, 'the options').flatMap(([key, value]) => {
    if (!Object.hasOwn(known, key)) throw new TypeError(`there is no option "${key}"`);
    return value === undefined || value === null ? [] : known[key](value, key);
  });
  const modelName = nameOf(model, 'model.onnx');
  const files = Object.fromEntries([...entriesOf(options.files ?? {}, 'files'), [modelName, model]]);
  if (typeof options.pipeline === 'string') files[pipelineName] = new TextEncoder().encode(options.pipeline);
  const second = other ?? options.against ?? undefined;
  for (const [path, source] of entriesOf(options.otherFiles ?? {}, 'otherFiles'))
    files[`${otherFolder}/${path}`] = source;
  if (second !== undefined) files[otherPath(second)] = second;
  const neighbours = [['.', model], [otherFolder, second]].filter(([, source]) => typeof source === 'string');
  const setting = {files, neighbours, onRead: options.onRead};
  return {modelName, words: [...words, '--', modelName, ...(other === undefined ? [] : [otherPath(other)])], setting};
}
