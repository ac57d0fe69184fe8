// Each function runs the command's own code. index.d.ts describes them.

import {checkDiagnostics} from './errors.js';
import {runCommand} from './instance.js';
import {describeCall} from './options.js';

export {OnnxrayError} from './errors.js';
export {load} from './instance.js';
export {Session} from './session.js';

export async function command(words, {files = {}, onRead} = {}) {
  if (!Array.isArray(words)) throw new TypeError(`a command is a list of words, as ['info', 'model.onnx']`);
  return runCommand(words, {files, onRead});
}

/** Runs the command `name` on a model, and throws if it fails. With a `suffix`, it writes a file of that ending. */
async function onModel(name, model, options, flags, suffix) {
  const {modelName, words, setting} = describeCall(name, model, options);
  const output = modelName.replace(/\.onnx$/, '') + suffix;
  const done = await runCommand([name, ...flags, ...(suffix ? [`--output=${output}`] : []), ...words], setting);
  checkDiagnostics(done.stderr, done.status !== 0, options.onWarning);
  return {...done, output};
}

const printing = name => async (model, options = {}) =>
    JSON.parse((await onModel(name, model, options, ['--json'])).stdout);

const writing = (name, suffix) => async (model, options = {}) => {
  const {stdout, files, output} = await onModel(name, model, options, ['--json'], suffix);
  const {[output]: bytes, ...data} = files;
  return {name: output, bytes, data, summary: JSON.parse(stdout)};
};

export const analyze = printing('analyze');
export const plan = printing('plan');
export const cost = printing('cost');
export const depends = printing('depends');
export const annotate = writing('analyze', '.annotated.onnx');
export const prepare = writing('prepare', '.prepared.onnx');
export const extract = writing('extract', '.part.onnx');

/** Refused nodes and models that differ are results, though the command exits with 1. */
async function verdictOf(name, model, options, other) {
  const {words, setting} = describeCall(name, model, options, other);
  const {stdout, stderr} = await runCommand([name, '--json', ...words], setting);
  checkDiagnostics(stderr, stdout === '', options.onWarning);
  return JSON.parse(stdout);
}

export const check = (model, options = {}) => verdictOf('check', model, options);
export const diff = (a, b, options = {}) => verdictOf('diff', a, options, b);

export async function report(model, options = {}) {
  const {files, output} = await onModel('report', model, options, [], '.html');
  return new TextDecoder().decode(files[output]);
}
