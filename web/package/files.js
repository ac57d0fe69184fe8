// The files that an instance sees. They are read only in the parts that it asks for, and never changed.

import {OnnxrayError} from './errors.js';

const home = '/files';
const modes = {
  file: 0o100444,
  folder: 0o40777
};
const inputOutputError = 29;  // EIO
const mostAtOnce = 32 << 20;

/** A module of node's, or undefined. Unlike an import, this leaves a bundler nothing to resolve. */
export const builtIn = name => globalThis.process?.getBuiltinModule?.(name);

function onDisk(name) {
  if (!builtIn(name))
    throw new TypeError('a path needs node 20.16 or later; fetch an address yourself, and pass its Blob');
  return builtIn(name);
}

// A reader has a `size`, and `read(target, position)` fills the target.

function diskReader(path) {
  const fs = onDisk('fs');
  const status = fs.statSync(path);
  if (!status.isFile()) throw new OnnxrayError(`${path}: this is no regular file`);
  const read = (target, position) => {
    const file = fs.openSync(path);
    try {
      if (fs.readSync(file, target, 0, target.length, position) < target.length) throw new Error('cut short');
    } finally {
      fs.closeSync(file);
    }
  };
  return {size: status.size, read};
}

async function readerOf(source) {
  if (typeof source === 'string') {
    try {
      return diskReader(source);
    } catch (cause) {
      if (!cause.code) throw cause;
      const reason = cause.code === 'ENOENT' ? 'No such file or directory' : cause.message;
      throw new OnnxrayError(`${source}: cannot open the file: ${reason}`, {cause});
    }
  }
  if (source instanceof Blob) {
    // Only a worker can wait for a slice.
    if (!globalThis.FileReaderSync) return readerOf(await source.arrayBuffer());
    const reader = new FileReaderSync();
    const read = (target, position) =>
        target.set(new Uint8Array(reader.readAsArrayBuffer(source.slice(position, position + target.length))));
    return {size: source.size, read};
  }
  if (source instanceof ArrayBuffer) return readerOf(new Uint8Array(source));
  if (!ArrayBuffer.isView(source)) throw new TypeError('a file is a Uint8Array, an ArrayBuffer, a Blob or a path');
  const bytes = new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  const read = (target, position) => target.set(bytes.subarray(position, position + target.length));
  return {size: bytes.length, read};
}

/** What a source is called among the files. */
export function nameOf(source, fallback) {
  return typeof source === 'string' ? onDisk('path').basename(source) : source?.name || fallback;
}

/** The working directory of an instance, in Emscripten's file system in memory. */
export class Folder {
  #system;
  #root;
  #onRead;
  #bytesRead = 0;
  #readers = new Map();  // of the files that were given, by their nodes

  constructor(system, onRead) {
    this.#system = system;
    this.#onRead = onRead;
    this.#root = system.mkdir(home);
    system.chdir(home);
  }

  /** Shows `source` at a relative path. */
  async add(path, source) {
    const names = path.split('/').filter(name => name !== '' && name !== '.');
    if (names.length === 0 || names.includes('..')) throw new TypeError(`${path} is no path inside a folder`);
    const reader = await readerOf(source);
    let folder = this.#root;
    for (const name of names.slice(0, -1)) folder = this.#child(folder, name) ?? this.#make(folder, name, modes.folder);
    this.#addFile(folder, names.at(-1), reader);
  }

  /** Shows the files beside and under a model on the disk, each when it is first asked for. */
  addNeighbours(shownIn, modelPath) {
    const [fs, path] = [onDisk('fs'), onDisk('path')];
    const folder = fs.realpathSync(path.dirname(modelPath));
    const linkedFolder = path.dirname(fs.realpathSync(modelPath));
    // As for the command, a link must stay in the model's folder, or lead to the folder that the model's own does.
    const allowed = real => real.startsWith(path.join(folder, path.sep)) || path.dirname(real) === linkedFolder;
    const mirror = (node, place) => {
      const usual = node.node_ops;
      const lookup = (parent, name) => {
        const found = path.join(place, name);
        if (!fs.existsSync(found) || !allowed(fs.realpathSync(found))) return usual.lookup(parent, name);
        const status = fs.statSync(found);
        if (status.isDirectory()) return mirror(this.#make(parent, name, modes.folder), found);
        return status.isFile() ? this.#addFile(parent, name, diskReader(found)) : usual.lookup(parent, name);
      };
      return Object.assign(node, {node_ops: {...usual, lookup}});
    };
    mirror(shownIn === '.' ? this.#root : this.#child(this.#root, shownIn), folder);
  }

  /** The files that the instance has written, as [path, bytes]. */
  written(folder = this.#root, prefix = '') {
    return Object.entries(folder.contents).flatMap(([name, node]) => {
      if (node.isFolder) return this.written(node, `${prefix}${name}/`);
      return this.#readers.has(node) ? [] : [[prefix + name, this.#system.readFile(`${home}/${prefix}${name}`)]];
    });
  }

  /** Lets go of the sources, once the instance has read all that it will. */
  close() {
    this.#readers.clear();
  }

  #child(folder, name) {
    return Object.hasOwn(folder.contents, name) ? folder.contents[name] : undefined;
  }

  #make(folder, name, mode) {
    return folder.node_ops.mknod(folder, name, mode, 0);
  }

  #addFile(folder, name, reader) {
    const read = (stream, buffer, offset, length, position) => {
      const count = Math.max(Math.min(length, node.usedBytes - position, mostAtOnce), 0);
      const target = new Uint8Array(buffer.buffer, buffer.byteOffset + offset, count);
      try {
        if (count > 0) this.#readers.get(node).read(target, position);
      } catch {
        throw new this.#system.ErrnoError(inputOutputError);
      }
      this.#onRead?.(this.#bytesRead += count);
      return count;
    };
    const node = this.#make(folder, name, modes.file);
    this.#readers.set(node, reader);
    return Object.assign(node, {usedBytes: reader.size, stream_ops: {llseek: node.stream_ops.llseek, read}});
  }
}
