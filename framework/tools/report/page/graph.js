// The graph: a scrolling sheet on which only the bands in sight are drawn.

const colourings = {
  tag: {
    classify: node => node.tag,
    legend: {
      weight: ['data', 'blue'],
      shape: ['shape', 'amber'],
      axes: ['axes', 'green'],
      ambiguous: ['ambiguous', 'violet']
    },
  },
  constant: {
    classify: node => Boolean(node.constant),
    legend: {true: ['constant', 'violet'], false: ['not constant', 'grey']},
  },
  inPlace: {
    classify: node => Boolean(node.inPlace),
    legend: {true: ['can overwrite an input', 'green'], false: ['cannot', 'grey']},
  },
};

const viewport = byId('viewport');
const sheet = byId('sheet');
const margin = 40;
const drawnBands = new Map();
let zoom = 1;

const layout = () => (byId('unfold').checked ? content.whole : content.folded);

function shape(tag, attributes, ...children) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function drawBox([kind, id, text, x, y, width, height]) {
  const isNode = kind === 'node';
  const box = shape(
      'g', {class: `box ${kind}`, transform: `translate(${x} ${y})`},
      shape('title', {}, isNode ? nodeTitle(id) : values[id].name),
      shape('rect', {x: -width / 2, y: -height / 2, width, height, rx: isNode ? 4 : height / 2}),
      shape('text', {}, text));
  box.classList.toggle('chosen', state.chosen?.[isNode ? 'node' : 'value'] === id);
  if (isNode) {
    const {classify, legend} = colourings[byId('colour').value];
    box.style.setProperty('--fill', `var(--${legend[classify(nodes[id])]?.[1] ?? 'grey'})`);
    box.classList.toggle('nested', 'parent' in nodes[id]);
    box.classList.toggle('found', state.found.has(id));
  }
  box.onclick = () => choose(isNode ? {node: id} : {value: id}, kind === 'far');
  return box;
}

function drawBand(band) {
  const lines = [];
  const labels = [];
  const node = nodes[state.chosen?.node];
  const stressed = new Set(node ? [...node.inputs, ...node.outputs] : [state.chosen?.value]);
  for (const [value, curve, hasHead, [x, y, room]] of band.edges) {
    const line = shape('path', {d: `M${curve.slice(0, 2)}C${curve.slice(2)}`});
    if (hasHead) line.setAttribute('marker-end', 'url(#head)');
    line.classList.toggle('chosen', stressed.has(value));
    lines.push(line);
    if (!room) continue;
    const text = typeText(value, byId('labels').value === 'numbers');
    labels.push(shape(
        'text', {class: 'shape', x: x + 4, y}, text.length > room + 6 ? `${text.slice(0, room - 1)}\u2026` : text));
  }
  const width = layout().width + 2 * margin;
  const height = band.bottom - band.top;
  const drawing = shape(
      'svg', {viewBox: [-margin, band.top, width, height], width: width * zoom, height: height * zoom}, ...lines,
      ...labels, ...band.boxes.map(drawBox));
  drawing.style.top = `${(band.top + margin) * zoom}px`;
  return drawing;
}

function drawBandsInSight() {
  const top = (viewport.scrollTop - viewport.clientHeight) / zoom;
  const bottom = (viewport.scrollTop + 2 * viewport.clientHeight) / zoom;
  for (const band of layout().bands) {
    if (band.bottom >= top && band.top <= bottom) {
      if (!drawnBands.has(band)) drawnBands.set(band, sheet.appendChild(drawBand(band)));
    } else {
      drawnBands.get(band)?.remove();
      drawnBands.delete(band);
    }
  }
}

function drawGraph() {
  drawnBands.clear();
  sheet.replaceChildren();
  sheet.style.width = `${(layout().width + 2 * margin) * zoom}px`;
  sheet.style.height = `${(layout().height + 2 * margin) * zoom}px`;
  drawBandsInSight();
  byId('legend').replaceChildren(
      ...Object.values(colourings[byId('colour').value].legend)
          .map(([label, colour]) => element('span', {className: 'swatch', style: `--fill: var(--${colour})`}, label)));
}

/** Zooms about a point of the viewport, by default its middle. */
function zoomBy(factor, x = viewport.clientWidth / 2, y = viewport.clientHeight / 2) {
  const fixed = [(viewport.scrollLeft + x - sheet.offsetLeft) / zoom, (viewport.scrollTop + y) / zoom];
  zoom = Math.min(Math.max(zoom * factor, 0.05), 3);
  drawGraph();
  viewport.scrollTo(fixed[0] * zoom - x, fixed[1] * zoom - y);
}

function findBox(view, choice) {
  const node = choice.node ?? values[choice.value].producer;
  const matches = node === undefined ? ([kind, id]) => id === choice.value && (kind === 'input' || kind === 'output') :
                                       ([kind, id]) => id === node && kind === 'node';
  for (const band of view.bands) {
    const box = band.boxes.find(matches);
    if (box) return box;
  }
  return null;
}

function scrollToBox([, , , x, y]) {
  viewport.scrollTo((x + margin) * zoom - viewport.clientWidth / 2, (y + margin) * zoom - viewport.clientHeight / 2);
  drawBandsInSight();
}

/** Scrolls to a node or a value's source, and unfolds the graph if that is folded away. */
function reveal(choice) {
  if (!findBox(layout(), choice) && findBox(content.whole, choice)) {
    byId('unfold').checked = true;
    drawGraph();
  }
  const box = findBox(layout(), choice);
  if (box) scrollToBox(box);
}

/** Draws the layout afresh, and goes to what is chosen or else to its first box. */
function openGraph() {
  drawGraph();
  const box = (state.chosen && findBox(layout(), state.chosen)) ?? layout().bands[0]?.boxes[0];
  if (box) scrollToBox(box);
}

viewport.onscroll = drawBandsInSight;
viewport.onpointermove = event => {
  if (event.buttons === 1 && event.pointerType === 'mouse') viewport.scrollBy(-event.movementX, -event.movementY);
};
viewport.addEventListener('wheel', event => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  const frame = viewport.getBoundingClientRect();
  zoomBy(Math.exp(-event.deltaY / 400), event.clientX - frame.left, event.clientY - frame.top);
}, {passive: false});
byId('zoom-in').onclick = () => zoomBy(1.3);
byId('zoom-out').onclick = () => zoomBy(1 / 1.3);
byId('unfold').onchange = openGraph;
byId('colour').onchange = byId('labels').onchange = drawGraph;
