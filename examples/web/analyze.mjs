// usage: node analyze.mjs MODEL
import {writeFile} from 'node:fs/promises';
import {analyze, plan, prepare} from 'onnxray';

const model = process.argv[2];  // or a Uint8Array, or a File
const {outputs, values} = await analyze(model);
console.log(values[outputs[0]].type);

const dims = {batch: 2, height: 8};
console.log((await plan(model, {dims})).arena_bytes);
const prepared = await prepare(model, {dims});
await writeFile(prepared.name, prepared.bytes);
