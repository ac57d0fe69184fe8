// What the report's page needs to open files itself. It uses the helpers of that page's script.

'use strict';

/** Each runs the command with these words. One that has no `--json` writes its file itself. */
const downloads = [
  {label: 'Annotated model', words: ['analyze'], suffix: '.annotated.onnx'},
  {label: 'Prepared model', words: ['prepare'], suffix: '.prepared.onnx'},
  {label: 'Analyses', words: ['analyze', '--json'], suffix: '.analyses.json'},
  {label: 'Plan', words: ['plan', '--json'], suffix: '.plan.json'},
  {label: 'Cost', words: ['cost', '--json'], suffix: '.cost.json'},
  {label: 'Report', words: ['report'], suffix: '.html'},
];

let given = new Map();  // the files, by their paths
let model = null;       // the path of the one that is shown
let original = [];      // the files of a model that it is compared with, of which the first is that model

const originalFolder = 'onnxray-original/';

// The worker, and the status line.

let worker = null;
let abandonJob = null;

function startWorker() {
  worker?.terminate();
  worker = new Worker('worker.js', {type: 'module'});
  worker.onerror = () => (worker = null);
}

function showStatus(kind, text = '') {
  document.body.dataset.status = kind;
  Object.assign(byId('status'), {hidden: kind === 'idle', className: kind});
  byId('progress').hidden = kind !== 'busy';
  byId('message').textContent = text;
  byId('dismiss').textContent = kind === 'busy' ? 'Cancel' : 'Close';
}

/**
 * Gives the worker's answer for a command on the model; null if it failed, or if another took its place. `more` has
 * [path, file] for other files that it reads.
 */
function runJob(activity, words, more = []) {
  abandonJob?.();
  if (!worker) startWorker();
  showStatus('busy', `${activity}\u2026`);
  // The command starts in the model's folder, as what it writes must lie beside the model's external data.
  const folder = model.slice(0, model.lastIndexOf('/') + 1);
  const files =
      [...given].filter(([path]) => path.startsWith(folder)).map(([path, file]) => [path.slice(folder.length), file]);
  files.push(...original.map(file => [originalFolder + file.name, file]), ...more);
  return new Promise(resolve => {
    const end = answer => {
      abandonJob = null;
      resolve(answer);
    };
    const fail = message => {
      showStatus('failed', message);
      startWorker();  // which gives back all its memory at once
      end(null);
    };
    abandonJob = () => {
      startWorker();
      end(null);
    };
    worker.onerror = () => fail('The worker did not start. It needs a browser of 2023 or later.');
    worker.onmessage = ({data}) => {
      if ('bytesRead' in data) return showStatus('busy', `${activity}\u2026 ${formatBytes(data.bytesRead)} read`);
      return 'error' in data ? fail(data.error) : end(data);
    };
    worker.postMessage({words: [...words, '--', model.slice(folder.length)], files});
  });
}

// Showing a model, and downloads.

const outputName = suffix => model.split('/').at(-1).replace(/\.onnx$/i, '') + suffix;
const sizeWords = () => dims.map((dim, i) => `--dim=${dim.name}=${state.sizes[i]}`);

async function analyzeModel(words) {
  const output = outputName('.report.html');
  const against = original.slice(0, 1).map(file => `--against=${originalFolder}${file.name}`);
  const answer = await runJob(`Analyzing ${model}`, ['report', `--output=${output}`, ...against, ...words]);
  if (!answer) return;
  const asked = model;
  const html = await answer.written.get(output).text();
  if (abandonJob || asked !== model) return;
  document.body.classList.add('showing');
  showReport(JSON.parse(html.match(/<script id="content"[^>]*>([^<]*)/)[1]));
  byId('bind-label').hidden = dims.length === 0;
  if (content.missingData.length === 0) return showStatus('idle');
  const names = content.missingData.slice(0, 5).join(', ') + (content.missingData.length > 5 ? ', \u2026' : '');
  showStatus('incomplete', `External data is missing: ${names}. The report does without it; drop it here to add it.`);
}

function openModel(path) {
  model = path;
  content = null;
  original = [];
  byId('dependence').replaceChildren();
  byId('run').hidden = true;
  document.body.classList.remove('showing');
  byId('title').textContent = '';
  document.title = 'onnxray';
  byId('bind').checked = false;
  return analyzeModel([]);
}

/** Takes [path, file] for each. They are a new model, or data that the present one lacks. */
function openFiles(entries) {
  if (entries.length === 0) return;
  const models = entries.map(([path]) => path).filter(path => /\.onnx$/i.test(path)).sort();
  const placeOf = path => content?.missingData.find(location => `/${location}`.endsWith(`/${path}`));
  if (models.length === 0 && entries.some(([path]) => placeOf(path))) {
    const folder = model.slice(0, model.lastIndexOf('/') + 1);
    for (const [path, file] of entries) given.set(folder + (placeOf(path) ?? path), file);
    return analyzeModel([]);
  }
  given = new Map(entries);
  byId('models').replaceChildren(...models.map(path => element('option', {value: path}, path)));
  byId('models').hidden = models.length < 2;
  return openModel(models[0] ?? entries[0][0]);
}

function saveFile(name, blob) {
  const href = URL.createObjectURL(blob);
  element('a', {href, download: name}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function download({words, suffix}) {
  const name = outputName(suffix);
  const prints = words.includes('--json');
  const answer = await runJob(
      `Writing ${name}`,
      [...words, ...(prints ? [] : [`--output=${name}`]), ...(byId('bind').checked ? sizeWords() : [])]);
  if (!answer) return;
  if (prints) saveFile(name, new Blob([answer.stdout]));
  for (const [written, blob] of answer.written) saveFile(written, blob);
  showStatus('idle');
}

async function showDependence() {
  const answer = await runJob('Following each axis', ['depends']);
  if (!answer) return;
  byId('dependence').replaceChildren(...answer.stdout.trimEnd().split('\n').map(line => element('li', {}, line)));
  showStatus('idle');
}

/** The files are a model and its external data. One that cannot be compared is forgotten. */
async function compareWith(files) {
  const isModel = file => /\.onnx$/i.test(file.name);
  original = [...files].sort((a, b) => isModel(b) - isModel(a));
  await analyzeModel([]);
  if (document.body.dataset.status === 'failed') original = [];
}

function downloadPart() {
  // A name may have a comma or a space, so a text that is a name is not split.
  const names = text => (values.some(value => value?.name === text) ? [text] : text.split(/[,\s]+/).filter(Boolean));
  const ends = ['from', 'to'].flatMap(end => names(byId(`cut-${end}`).value).map(name => `--${end}=${name}`));
  return download({words: ['extract', ...ends], suffix: '.part.onnx'});
}

// Dropping.

async function filesUnder(entry) {
  const call = (object, method) => new Promise((resolve, reject) => object[method](resolve, reject));
  if (entry.isFile) return [[entry.fullPath.slice(1), await call(entry, 'file')]];
  const reader = entry.createReader();
  const found = [];
  for (let batch; (batch = await call(reader, 'readEntries')).length > 0;) {
    for (const child of batch) found.push(...(child.name.startsWith('.') ? [] : await filesUnder(child)));
  }
  return found;
}

const named = file => [file.name, file];

async function drop({items}) {
  const parts = [...items].filter(item => item.kind === 'file').map(item => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesUnder(entry) : [named(item.getAsFile())];
  });
  try {
    openFiles((await Promise.all(parts)).flat());
  } catch (error) {
    showStatus('failed', `The folder cannot be read: ${error.message}`);
  }
}

const additions = byId('additions').content;
byId('theme').before(additions.getElementById('models'), additions.getElementById('open'));
byId('dims-section').append(additions.getElementById('replan'));
byId('dims-section')
    .after(...['questions-section', 'run-section', 'downloads-section'].map(id => additions.getElementById(id)));
byId('downloads').append(...downloads.map(kind => element('button', {onclick: () => download(kind)}, kind.label)));

for (const button of document.querySelectorAll('.choose')) button.onclick = () => byId('picker').click();
byId('picker').onchange = ({target}) => {
  openFiles([...target.files].map(named));
  target.value = '';
};
byId('models').onchange = ({target}) => openModel(target.value);
byId('depends').onclick = showDependence;
byId('compare').onclick = () => byId('original-picker').click();
byId('original-picker').onchange = ({target}) => {
  compareWith(target.files);
  target.value = '';
};
byId('cut').onsubmit = event => {
  event.preventDefault();
  downloadPart();
};
byId('replan').onclick = () => analyzeModel(sizeWords());
byId('dismiss').onclick = () => {
  abandonJob?.();
  showStatus('idle');
};
window.ondragover = event => {
  event.preventDefault();
  document.body.classList.add('dragging');
};
window.ondragleave = () => document.body.classList.remove('dragging');
window.ondrop = event => {
  event.preventDefault();
  document.body.classList.remove('dragging');
  drop(event.dataTransfer);
};

showStatus('idle');
if (location.protocol === 'file:') {
  showStatus('failed', 'Browsers run this page only from a web server. In its folder, try: python3 -m http.server');
} else {
  startWorker();
}
