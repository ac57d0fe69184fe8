// usage: node run.mjs examples/five_analyses/model.onnx
import {readFile} from 'node:fs/promises';
import {Session} from 'onnxray';

const session = await Session.fromBytes(await readFile(process.argv[2]));
const {Z} = session.run({X: {shape: [3, 4], data: new Float32Array(12).fill(1)}});
console.log(JSON.stringify({type: Z.type, shape: Z.shape, data: [...Z.data]}));
