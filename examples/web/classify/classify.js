import {Session} from './onnxray/index.js';

const side = 224, mean = [0.485, 0.456, 0.406], deviation = [0.229, 0.224, 0.225];
const fileOf = id => document.getElementById(id).files[0];
const show = text => (document.getElementById('result').textContent = text);

/** The middle square of the picture, as float[1, 3, side, side]. */
async function tensorOf(file) {
  const picture = await createImageBitmap(file);
  const {width, height} = picture, shorter = Math.min(width, height);
  const canvas = document.querySelector('canvas').getContext('2d', {alpha: false, willReadFrequently: true});
  canvas.clearRect(0, 0, side, side);
  canvas.drawImage(picture, (width - shorter) / 2, (height - shorter) / 2, shorter, shorter, 0, 0, side, side);
  const pixels = canvas.getImageData(0, 0, side, side).data;
  const data = Float32Array.from({length: 3 * side * side}, (_, i) => {
    const channel = Math.floor(i / side ** 2);
    return (pixels[4 * (i % side ** 2) + channel] / 255 - mean[channel]) / deviation[channel];
  });
  return {shape: [1, 3, side, side], data};
}

let loading = null;

async function classify() {
  if (!loading || !fileOf('picture')) return;
  show('Working\u2026');
  const session = await loading;
  const outputs = await session.run({[session.inputs[0].name]: await tensorOf(fileOf('picture'))});
  const scores = outputs[session.outputs[0].name].data;
  const labels = (await fileOf('labels')?.text())?.split(/\r?\n/) ?? [];
  const best = [...scores.keys()].sort((a, b) => scores[b] - scores[a]).slice(0, 5);
  show(best.map(index => `${scores[index].toFixed(2)}  ${labels[index] ?? index}`).join('\n'));
}

document.onchange = ({target}) => {
  if (target.id === 'model') {
    loading?.then(session => session.close(), () => {});
    loading = Session.fromBytes(fileOf('model'), {backend: 'webgpu'});
    loading.catch(error => show(error.message));
  }
  classify().catch(error => show(error.message));
};
