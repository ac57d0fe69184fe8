import {checkDiagnostics, entriesOf, OnnxrayError} from './errors.js';
import {Instance} from './instance.js';
import {describeCall} from './options.js';

// Other element types come as their bytes. The first type that has a kind of array is the one that it stands for.
const arrays = new Map([
  ['float', Float32Array], ['double', Float64Array], ['int8', Int8Array], ['uint8', Uint8Array], ['int16', Int16Array],
  ['uint16', Uint16Array], ['int32', Int32Array], ['uint32', Uint32Array], ['int64', BigInt64Array],
  ['uint64', BigUint64Array], ['string', Array], ['float16', Uint16Array], ['bfloat16', Uint16Array],
  ['complex64', Float32Array], ['complex128', Float64Array]
]);

// Types as JavaScript and NumPy call them.
const otherNames = new Map([['float32', 'float'], ['float64', 'double']]);

function encodeTensor({type, shape, data}, name) {
  const refuse = rule => {
    throw new TypeError(`input "${name}": ${rule}`);
  };
  if (!Array.isArray(shape) || !shape.every(Number.isSafeInteger))
    refuse('a tensor is {shape, data}: a list of integers, and a typed array');
  const viewAs = kind => new kind(data.buffer, data.byteOffset, data.byteLength / kind.BYTES_PER_ELEMENT);
  if (data instanceof Uint8ClampedArray) data = viewAs(Uint8Array);
  type = otherNames.get(type) ?? type ?? [...arrays].find(([, kind]) => data instanceof kind)?.[0];
  if (typeof type !== 'string') refuse('a tensor needs data, a typed array or a list of strings');
  const kind = arrays.get(type) ?? Uint8Array;
  if (!(data instanceof kind)) refuse(`the data of ${type} must be a ${kind.name}`);
  if (kind !== Array) return {type, shape, data: viewAs(Uint8Array)};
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

const opening = Symbol();

export class Session {
  #instance;

  constructor(key) {
    if (key !== opening) throw new TypeError('a session comes from `await Session.fromBytes(model)`');
  }

  static fromPath(path, options) {
    return Session.fromBytes(path, options);
  }

  static async fromBytes(model, options = {}) {
    const {words, setting} = describeCall('run', model, options);
    const session = new Session(opening);
    const instance = session.#instance = await Instance.start(words, setting);
    [session.inputs, session.outputs] =
        checked(await instance.callInTurn(module => module.openSession(words)), options.onWarning);
    instance.folder.close();
    return session;
  }

  run(inputs) {
    if (!this.#instance) throw new OnnxrayError('the session is closed');
    const encode = ([name, datum]) => [name, convert(datum, tensor => encodeTensor(tensor, name))];
    const entries = entriesOf(inputs, 'the inputs').map(encode);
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
