// A WebAssembly module is compiled once. Each command and each session gets an instance of its own, as it would a
// process: so none sees what another has left, and all its memory is given back, even after that has run out.

import {entriesOf, OnnxrayError} from './errors.js';
import {builtIn, Folder} from './files.js';
import instantiate from './onnxray.js';

const standardOutput = '/tmp/stdout';

// The second has the webgpu backend too, and its calls give promises.
const plain = {
  address: () => new URL('./onnxray.wasm', import.meta.url),
  script: async () => instantiate
};
const withWebGpu = {
  address: () => new URL('./onnxray-webgpu.wasm', import.meta.url),
  script: async () => (await import('./onnxray-webgpu.js')).default
};

function moduleFor(needsWebGpu) {
  if (!needsWebGpu) return plain;
  if (!globalThis.navigator?.gpu)
    throw new OnnxrayError('there is no WebGPU here; a browser offers it only to pages from https or localhost');
  if (!WebAssembly.Suspending)
    throw new OnnxrayError('the webgpu backend needs JavaScript Promise Integration, which this browser lacks');
  return withWebGpu;
}

const namesWebGpu = (word, i, words) =>
    /^--(backend|compare)=webgpu$/.test(word) || (word === 'webgpu' && /^--(backend|compare)$/.test(words[i - 1]));

async function compile(wasm) {
  if (typeof wasm !== 'string' && !(wasm instanceof URL)) return WebAssembly.compile(wasm);
  const isOnDisk = builtIn('fs') && !/^(https?|data|blob):/.test(wasm);
  if (isOnDisk) return WebAssembly.compile(await builtIn('fs').promises.readFile(wasm));
  const response = await fetch(wasm);
  if (!response.ok) throw new Error(`${wasm} cannot be fetched: status ${response.status}`);
  const canStream = response.headers.get('Content-Type') === 'application/wasm';
  return canStream ? WebAssembly.compileStreaming(response) : WebAssembly.compile(await response.arrayBuffer());
}

/** A bundler may not have copied the file, and a development server answers any address with its page. */
function refuseModule(cause) {
  const advice = 'if a bundler has moved the package, pass the address of its .wasm file to load()';
  throw new OnnxrayError(`the package's code cannot be loaded: ${cause.message}\n  note: ${advice}`, {cause});
}

function compiledModule(kind, wasm) {
  if (wasm !== undefined || !kind.compiled) {
    const attempt = kind.compiled = (async () => compile(wasm ?? kind.address()))().catch(refuseModule);
    attempt.catch(() => kind.compiled === attempt && (kind.compiled = null));
  }
  return kind.compiled;
}

export async function load(wasm, {backend} = {}) {
  await compiledModule(moduleFor(backend === 'webgpu'), wasm);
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
  #turn = Promise.resolve();

  /**
   * For this command line. `neighbours` has [folder, path] for each model on the disk, whose own folder is shown in
   * that one.
   */
  static async start(words, {files, neighbours = [], onRead}) {
    const kind = moduleFor(words.some(namesWebGpu));
    const [code, script] = await Promise.all([compiledModule(kind), kind.script()]);
    const instance = new Instance();
    instance.suspends = kind === withWebGpu;
    instance.#module = await new Promise((resolve, reject) => {
      const instantiateWasm = (imports, done) => {
        WebAssembly.instantiate(code, imports).then(done).catch(cause => reject(asOnnxrayError(cause)));
      };
      script({instantiateWasm, printErr: line => (instance.#stderr += `${line}\n`)}).then(resolve, reject);
    });
    instance.folder = new Folder(instance.#module.FS, onRead);
    for (const [path, source] of entriesOf(files, 'files')) await instance.folder.add(path, source);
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

  /** The same for work that may give a promise. Such calls take turns, as the module has one stack. */
  callInTurn(work) {
    const mine = this.#turn.then(async () => {
      const {result} = this.call(work);
      try {
        return {result: await result, stderr: this.#stderr};
      } catch (cause) {
        throw this.#failure = asOnnxrayError(cause);
      }
    });
    this.#turn = mine.catch(() => {});
    return mine;
  }
}

export async function runCommand(words, setting) {
  const instance = await Instance.start(words, setting);
  const {result, stderr} = await instance.callInTurn(async ({FS, callMain}) => {
    FS.close(FS.getStream(1));
    FS.open(standardOutput, 'w');
    const status = await callMain(words.map(String));
    const stdout = new TextDecoder().decode(FS.readFile(standardOutput));
    return {status, stdout, files: Object.fromEntries(instance.folder.written())};
  });
  return {...result, stderr};
}
