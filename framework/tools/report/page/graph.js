// The graph: a scrolling sheet on which only the bands in sight are drawn.

function costClass(macs) {
  const share = macs / (evaluate(content.cost.macs[1]) ?? evaluate(content.cost.macs[0]));
  return macs === null ? 'unknown' : macs === 0 ? 'none' : share >= 0.05 ? 'much' : 'some';
}

/** `classify` gives a key of the legend for a node, and `classifyGroup` for the ids of several. */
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
  cost: {
    classify: node => costClass(macsOf(node)),
    classifyGroup: ids => costClass(sumOfMacs(ids.filter(id => !('parent' in nodes[id])))),
    legend: {
      much: ['5% of the products or more', 'red'],
      some: ['less', 'amber'],
      none: ['none', 'grey'],
      unknown: ['unknown', 'violet']
    },
  },
  diff: {
    classify: node => node.likeness,
    classifyGroup: ids => ['differs', 'close', 'equal'].find(worst => ids.some(id => nodes[id].likeness === worst)),
    legend: {
      equal: ['equal', 'green'],
      close: ['close', 'amber'],
      differs: ['differs', 'red'],
      unmatched: ['unmatched', 'grey']
    },
  },
};

const viewport = byId('viewport');
const sheet = byId('sheet');
const margin = 40;
const drawnBands = new Map();
let zoom = 1;

const layout = () =>
    (byId('stack').checked      ? content.stacked :
         byId('unfold').checked ? content.whole :
                                  content.folded);

function shape(tag, attributes, ...children) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function fillBox(box, key) {
  box.style.setProperty('--fill', `var(--${colourings[byId('colour').value].legend[key]?.[1] ?? 'grey'})`);
}

function drawGroup([, id, text, x, y, width, height]) {
  const group = content.stacked.groups[id];
  const box = shape(
      'g', {class: 'box group', transform: `translate(${x} ${y})`}, shape('title', {}, 'Click to open'),
      shape('rect', {x: -width / 2, y: -height / 2, width, height, rx: group.nodes.length ? 4 : height / 2}),
      shape('text', {}, text));
  if (group.nodes.length) fillBox(box, colourings[byId('colour').value].classifyGroup?.(group.nodes));
  box.classList.toggle('found', group.nodes.some(node => state.found.has(node)));
  box.onclick = () => choose(group.nodes.length ? {node: group.nodes[0]} : {value: group.values[0]}, true);
  return box;
}

function drawBox(entry) {
  const [kind, id, text, x, y, width, height] = entry;
  if (kind === 'group') return drawGroup(entry);
  const isNode = kind === 'node';
  const box = shape(
      'g', {class: `box ${kind}`, transform: `translate(${x} ${y})`},
      shape('title', {}, isNode ? nodeTitle(id) : values[id].name),
      shape('rect', {x: -width / 2, y: -height / 2, width, height, rx: isNode ? 4 : height / 2}),
      shape('text', {}, text));
  box.classList.toggle('chosen', state.chosen?.[isNode ? 'node' : 'value'] === id);
  if (isNode) {
    fillBox(box, colourings[byId('colour').value].classify(nodes[id]));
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
    byId('stack').checked = false;
    byId('unfold').checked = !findBox(content.folded, choice);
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

/** Offers what the content has. A graph that is too long to take in starts with its layers folded. */
function setUpGraph() {
  const boxCount = content.folded.bands.reduce((count, band) => count + band.boxes.length, 0);
  byId('stack-label').hidden = !content.stacked;
  byId('stack').checked = Boolean(content.stacked) && boxCount > 60;
  byId('unfold').checked = false;
  for (const name of ['cost', 'diff']) byId('colour').querySelector(`[value=${name}]`).hidden = !content[name];
  if (content.diff || byId('colour').selectedOptions[0].hidden) byId('colour').value = content.diff ? 'diff' : 'tag';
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
for (const [name, other] of [['unfold', 'stack'], ['stack', 'unfold']]) {
  byId(name).onchange = () => {
    byId(other).checked = false;
    openGraph();
  };
}
byId('colour').onchange = byId('labels').onchange = drawGraph;
