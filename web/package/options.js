// Options as the words of a command line, and the files that those name.

import {nameOf} from './files.js';

const each = (flag, spell = String) => entries =>
    Object.entries(entries).map(([name, value]) => `${flag}=${name}=${spell(value)}`);
const one = flag => value => [`${flag}=${value}`];
const several = flag => values => values.map(value => `${flag}=${value}`);
const when = flag => isSet => (isSet ? [flag] : []);

const pipelineName = 'onnxray-pipeline.yaml';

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

const own = {
  analyze: {},
  report: {},
  plan: {fit: one('--fit'), budget: one('--budget')},
  prepare: {skip: several('--skip'), discardShapes: when('--discard-shapes'), verify: when('--verify')},
  run: {backend: one('--backend'), backendOptions: each('--backend-option'), outputs: several('--only')},
};

/** For the command `name` on `model`: the words after the command's name, and what an Instance needs. */
export function describeCall(name, model, options) {
  const known = {...shared, ...own[name]};
  const words = Object.entries(options).flatMap(([key, value]) => {
    if (!Object.hasOwn(known, key)) throw new TypeError(`there is no option "${key}"`);
    return value === undefined ? [] : known[key](value);
  });
  const modelName = nameOf(model, 'model.onnx');
  const files = {...options.files, [modelName]: model};
  if (options.pipeline !== undefined) files[pipelineName] = new TextEncoder().encode(options.pipeline);
  const setting = {files, neighbours: typeof model === 'string' ? model : undefined, onRead: options.onRead};
  return {modelName, words: [...words, '--', modelName], setting};
}
