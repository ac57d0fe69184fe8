// A Web Worker that runs the model.onnx beside its bundle. It answers inputs with {outputs}, or with {error}.
// usage: esbuild worker.js --bundle --format=esm --loader:.wasm=file --outdir=public
import {load, Session} from 'onnxray';
import wasm from 'onnxray/onnxray.wasm';

async function open() {
  await load(new URL(wasm, import.meta.url));
  return Session.fromBytes(await (await fetch('model.onnx')).blob());
}
const opening = open();

onmessage = async ({data: inputs}) => {
  try {
    postMessage({outputs: (await opening).run(inputs)});
  } catch (error) {
    postMessage({error: error.message});
  }
};
