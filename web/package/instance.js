// The WebAssembly module is compiled once. Each command and each session gets an instance of its own, as it would a
// process: so none sees what another has left, and all its memory is given back, even after that has run out.

import {OnnxrayError} from './errors.js';
import {builtIn, Folder} from './files.js';
import instantiate from './onnxray.js';

const standardOutput = '/tmp/stdout';

let compiled = null;

async function compile(wasm) {
  if (typeof wasm !== 'string' && !(wasm instanceof URL)) return WebAssembly.compile(wasm);
  const isOnDisk = builtIn('fs') && !/^(https?|data|blob):/.test(wasm);
  if (isOnDisk) return WebAssembly.compile(await builtIn('fs').promises.readFile(wasm));
  const response = await fetch(wasm);
  if (!response.ok) throw new Error(`${wasm} cannot be fetched: status ${response.status}`);
  const canStream = response.headers.get('Content-Type') === 'application/wasm';
  return canStream ? WebAssembly.compileStreaming(response) : WebAssembly.compile(await response.arrayBuffer());
}

function compiledModule(wasm) {
  if (wasm !== undefined || !compiled) {
    const attempt = compiled = compile(wasm ?? new URL('./onnxray.wasm', import.meta.url));
    attempt.catch(() => compiled === attempt && (compiled = null));
  }
  return compiled;
}

export async function load(wasm) {
  await compiledModule(wasm);
}

/** What stops an instance from outside its own code. */
function asOnnxrayError(cause) {
  const isTooDeep = cause.name === 'InternalError' || /call stack/.test(cause.message);
  if (isTooDeep) return new OnnxrayError('the model is nested too deeply for this JavaScript engine', {cause});
  return cause instanceof RangeError ? new OnnxrayError('out of memory', {cause}) : cause;
}

export class Instance {
  #module;
  #stderr = '';
  #failure = null;

  /** `neighbours` has [folder, path] for each model on the disk, whose own folder is shown in that one. */
  static async start({files, neighbours = [], onRead}) {
    const code = await compiledModule();
    const instance = new Instance();
    instance.#module = await new Promise((resolve, reject) => {
      const instantiateWasm = (imports, done) => {
        WebAssembly.instantiate(code, imports).then(done).catch(cause => reject(asOnnxrayError(cause)));
      };
      instantiate({instantiateWasm, printErr: line => (instance.#stderr += `${line}\n`)}).then(resolve, reject);
    });
    instance.folder = new Folder(instance.#module.FS, onRead);
    for (const [path, source] of Object.entries(files)) await instance.folder.add(path, source);
    for (const [folder, path] of neighbours) instance.folder.addNeighbours(folder, path);
    return instance;
  }

  /** Gives what `work(module)` does, and what it printed on standard error. If it throws, so do all later calls. */
  call(work) {
    if (this.#failure) throw this.#failure;
    this.#stderr = '';
    try {
      return {result: work(this.#module), stderr: this.#stderr};
    } catch (cause) {
      throw this.#failure = asOnnxrayError(cause);
    }
  }
}

export async function runCommand(words, setting) {
  const instance = await Instance.start(setting);
  const {result, stderr} = instance.call(({FS, callMain}) => {
    FS.close(FS.getStream(1));
    FS.open(standardOutput, 'w');
    const status = callMain(words.map(String));
    const stdout = new TextDecoder().decode(FS.readFile(standardOutput));
    return {status, stdout, files: Object.fromEntries(instance.folder.written())};
  });
  return {...result, stderr};
}
