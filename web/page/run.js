// The form that runs the model. It uses the helpers of open.js.

'use strict';

const dataFolder = 'onnxray-data/';
let inputFields = [];  // {name, numbers, file} for each input

async function setUpRun() {
  const answer = await runJob('Finding the inputs', ['analyze', '--json']);
  if (!answer) return;
  const found = JSON.parse(answer.stdout);
  inputFields = found.inputs.map(
      name => ({
        name,
        numbers: element('input', {placeholder: '1, 2, 3', ariaLabel: `Numbers for ${name}`}),
        file: element('input', {type: 'file', ariaLabel: `A file for ${name}`, onchange: suggestClasses}),
      }));
  const row = ({name, numbers, file}) =>
      element('div', {}, element('code', {}, `${name}: ${found.values[name].type}`), numbers, file);
  byId('run').reset();
  byId('run-inputs').replaceChildren(...inputFields.map(row));
  byId('results').textContent = '';
  byId('run').hidden = false;
  showStatus('idle');
}

function suggestClasses({target}) {
  if (target.id === 'class-names' || target.files[0]?.type.startsWith('image/')) byId('top').checked = true;
}

async function runModel() {
  const files = [];
  const pathOf = file => {
    files.push([`${dataFolder}${files.length}/${file.name}`, file]);
    return files.at(-1)[0];
  };
  const words = ['run', `--backend=${byId('backend').value}`, '--fallback'];
  for (const {name, numbers, file} of inputFields) {
    const data = file.files[0] ? pathOf(file.files[0]) : numbers.value.trim();
    if (data !== '') words.push(`--input=${name}=${data}`);
  }
  if (byId('normalize').value) words.push(`--normalize=${byId('normalize').value}`);
  const [labels] = byId('class-names').files;
  if (byId('top').checked) words.push('--top=5', ...(labels ? [`--labels=${pathOf(labels)}`] : []));
  byId('results').textContent = '';
  const answer = await runJob(`Running ${model}`, words, files);
  if (!answer) return;
  byId('results').textContent = answer.stderr + answer.stdout;
  showStatus('idle');
}

byId('set-up-run').onclick = setUpRun;
byId('class-names').onchange = suggestClasses;
byId('run').onsubmit = event => {
  event.preventDefault();
  runModel();
};
