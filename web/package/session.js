import {checkDiagnostics, OnnxrayError} from './errors.js';
import {Instance} from './instance.js';
import {describeCall} from './options.js';

// Other element types come as their bytes. The first type that has a kind of array is the one that it stands for.
const arrays = new Map([
  ['float', Float32Array], ['double', Float64Array], ['int8', Int8Array], ['uint8', Uint8Array], ['int16', Int16Array],
  ['uint16', Uint16Array], ['int32', Int32Array], ['uint32', Uint32Array], ['int64', BigInt64Array],
  ['uint64', BigUint64Array], ['string', Array], ['float16', Uint16Array], ['bfloat16', Uint16Array],
  ['complex64', Float32Array], ['complex128', Float64Array]
]);

function encodeTensor({type, shape, data}, name) {
  const refuse = rule => {
    throw new TypeError(`input "${name}": ${rule}`);
  };
  if (!Array.isArray(shape) || !shape.every(Number.isSafeInteger)) refuse('a tensor needs a shape, a list of integers');
  type ??= [...arrays].find(([, kind]) => data instanceof kind)?.[0];
  if (typeof type !== 'string') refuse('a tensor needs data, a typed array or a list of strings');
  const kind = arrays.get(type) ?? Uint8Array;
  if (!(data instanceof kind)) refuse(`the data of ${type} must be a ${kind.name}`);
  if (kind !== Array) return {type, shape, data: new Uint8Array(data.buffer, data.byteOffset, data.byteLength)};
  if (![...data].every(item => typeof item === 'string')) refuse('numbers must be in a typed array');
  return {type, shape, data};
}

function decodeTensor({type, shape, data}) {
  return {type, shape, data: type === 'string' ? data : new (arrays.get(type) ?? Uint8Array)(data.buffer)};
}

/** The datum with each of its tensors converted. */
function convert(datum, tensor) {
  if (datum === null || datum === undefined) return null;
  if (Array.isArray(datum)) return datum.map(item => convert(item, tensor));
  const isMap = typeof datum.keys === 'object';
  return isMap ? {keys: tensor(datum.keys), values: tensor(datum.values)} : tensor(datum);
}

/** What a call of the module gave, unless it failed. */
function checked({result, stderr}, onWarning) {
  checkDiagnostics(stderr, result === null, onWarning);
  return result;
}

export class Session {
  #instance;

  static async fromBytes(model, options = {}) {
    const {words, setting} = describeCall('run', model, options);
    const session = new Session();
    const instance = session.#instance = await Instance.start(words, setting);
    [session.inputs, session.outputs] =
        checked(await instance.callInTurn(module => module.openSession(words)), options.onWarning);
    instance.folder.close();
    return session;
  }

  run(inputs) {
    if (!this.#instance) throw new OnnxrayError('the session is closed');
    const entries =
        Object.entries(inputs).map(([name, datum]) => [name, convert(datum, tensor => encodeTensor(tensor, name))]);
    const named = done => {
      const results = checked(done);
      return Object.fromEntries(this.outputs.map(({name}, i) => [name, convert(results[i], decodeTensor)]));
    };
    if (!this.#instance.suspends) return named(this.#instance.call(module => module.runSession(entries)));
    // The caller may change its arrays while this run waits for its turn.
    const copies = entries.map(([name, datum]) => [name, convert(datum, own => ({...own, data: own.data.slice()}))]);
    return this.#instance.callInTurn(module => module.runSession(copies)).then(named);
  }

  async close() {
    const instance = this.#instance;
    this.#instance = null;
    await instance?.callInTurn(module => module.closeSession()).catch(() => {});
  }
}
