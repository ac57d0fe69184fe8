// The charts: live bytes at each step of the plan's order, and the arena as offset against time.

let plan;

function sameCount(a, b) {
  const [first, second] =
      [a, b].map(id => values[id].shape?.reduce((count, size) => count * (evaluate(size) ?? NaN), 1));
  return first === second;
}

/** The bytes alive at each step, at the present sizes, and the number of tensors whose size is unknown there. */
function liveBytes() {
  const planned = atStartingSizes();
  const storages = new Map();
  let unknown = 0;
  for (const buffer of plan.buffers) {
    // The plan may overwrite an input that is only as large at its own sizes.
    const overwrites = 'overwrites' in buffer && (planned || sameCount(buffer.value, buffer.overwrites));
    let storage = storages.get(buffer.views);
    if (!storage) {
      const bytes = planned ? buffer.bytes : evaluate(buffer.formula);
      if (bytes === null) ++unknown;
      const aligned = Math.ceil(Math.max(bytes ?? 0, 0) / plan.alignment) * plan.alignment;
      // At the step that overwrites it, the input stands for both.
      storage = {first: buffer.first + (overwrites ? 1 : 0), last: 0, bytes: aligned};
    }
    storage.last = Math.max(storage.last, buffer.last);
    storages.set(buffer.value, storage);
  }
  const changes = new Float64Array(plan.order.length + 1);
  for (const {first, last, bytes} of new Set(storages.values())) {
    changes[first] += bytes;
    changes[last + 1] -= bytes;
  }
  let alive = 0;
  return {steps: changes.subarray(0, -1).map(change => (alive += change)), unknown};
}

/** The arena's blocks. A view keeps its source's block alive, and has none of its own. */
function arenaBlocks() {
  const blocks = new Map();
  for (const buffer of plan.buffers) {
    const block = blocks.get(buffer.views) ?? {...buffer};
    block.last = Math.max(block.last, buffer.last);
    blocks.set(buffer.value, block);
  }
  return [...new Set(blocks.values())];
}

/** A canvas with the steps across and bytes upwards. `probe(step, bytes)` gives {text, choice} for a point. */
function chart(id, mostBytes, probe) {
  const canvas = byId(id);
  const [width, height, steps] = [canvas.clientWidth, canvas.clientHeight, plan.order.length];
  const frame = {left: 70, right: width - 4, top: 10, bottom: height - 16};
  const x = step => frame.left + (step / steps) * (frame.right - frame.left);
  const y = bytes => frame.bottom - (bytes / Math.max(mostBytes, 1)) * (frame.bottom - frame.top);
  const style = getComputedStyle(canvas);
  const colours = Object.fromEntries(
      ['line', 'faint', 'own', 'reused', 'bad', 'text'].map(name => [name, style.getPropertyValue(`--${name}`)]));

  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext('2d');
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = '11px system-ui, sans-serif';
  const fill = (colour, ...rectangle) => {
    pen.fillStyle = colours[colour];
    pen.fillRect(...rectangle);
  };
  const write = (colour, text, textAlign, ...point) => {
    Object.assign(pen, {fillStyle: colours[colour], textAlign, textBaseline: 'middle'}).fillText(text, ...point);
  };
  for (const bytes of [0, mostBytes / 2, mostBytes]) {
    fill('line', frame.left, Math.round(y(bytes)), frame.right - frame.left, 1);
    write('faint', formatBytes(bytes), 'right', frame.left - 6, y(bytes));
  }
  write('faint', 'first node', 'left', frame.left, height - 6);
  write('faint', `node ${steps} of the run`, 'right', frame.right, height - 6);

  const at = event => {
    const step = Math.floor(((event.offsetX - frame.left) / (frame.right - frame.left)) * steps);
    const bytes = ((frame.bottom - event.offsetY) / (frame.bottom - frame.top)) * mostBytes;
    return step >= 0 && step < steps ? probe(step, bytes) : null;
  };
  canvas.onpointermove = event => (canvas.title = at(event)?.text ?? '');
  canvas.onclick = event => at(event) && choose(at(event).choice, true);
  const markChosen = () => {
    const step = plan.order.indexOf(state.chosen?.node ?? values[state.chosen?.value]?.producer);
    if (step >= 0) fill('text', x(step + 0.5), frame.top, 1, frame.bottom - frame.top);
  };
  return {x, y, fill, write, markChosen};
}

function drawLiveMemory() {
  const {steps, unknown} = liveBytes();
  const peak = steps.reduce((a, b) => Math.max(a, b), 0);
  const peakStep = steps.indexOf(peak);
  const {x, y, fill, write, markChosen} =
      chart('live', peak, step => ({
                            text: `${formatBytes(steps[step])} at ${nodeTitle(plan.order[step])}`,
                            choice: {node: plan.order[step]},
                          }));
  steps.forEach((bytes, step) => {
    const left = Math.floor(x(step));
    fill('own', left, y(bytes), Math.max(Math.floor(x(step + 1)) - left, 1), y(0) - y(bytes));
  });
  const middle = x(peakStep + 0.5);
  const isOnLeft = peakStep < steps.length / 2;
  fill('bad', middle - 1, y(peak) - 8, 2, y(0) - y(peak) + 8);
  write('bad', 'peak', isOnLeft ? 'left' : 'right', middle + (isOnLeft ? 5 : -5), y(peak) - 5);
  markChosen();

  const missing = unknown + plan.dynamic;
  byId('live-caption')
      .replaceChildren(
          'peak ', element('b', {id: 'peak', title: `${peak} bytes`}, formatBytes(peak)), ' at ',
          link({node: plan.order[peakStep]}, nodeTitle(plan.order[peakStep])),
          missing > 0 ? `, without ${missing} of unknown size` : '');
}

function drawArena() {
  const blocks = arenaBlocks();
  const {x, y, fill, markChosen} = chart('arena', plan.arena, (step, bytes) => {
    const block =
        blocks.findLast(b => b.first <= step && step <= b.last && b.offset <= bytes && bytes < b.offset + b.bytes);
    return block && {
      text: `${values[block.value].name}: ${formatBytes(block.bytes)} at ${block.offset}`,
      choice: {value: block.value}
    };
  });
  for (const block of blocks) {
    const [left, top] = [x(block.first), y(block.offset + block.bytes)];
    const withGap = length => Math.max(length > 3 ? length - 1 : length, 0.5);
    const colour = state.chosen?.value === block.value ? 'bad' : 'overwrites' in block ? 'reused' : 'own';
    fill(colour, left, top, withGap(x(block.last + 1) - left), withGap(y(block.offset) - top));
  }
  markChosen();
  const sizes = dims.map(dim => `${dim.name} = ${dim.size}`).join(', ');
  byId('arena-caption')
      .replaceChildren(
          element('b', {}, formatBytes(plan.arena)), sizes ? ` as planned for ${sizes} ` : ' ',
          element('span', {className: 'swatch', style: '--fill: var(--reused); margin-left: 8px'}, 'in\u00a0place'));
}

function drawMemory() {
  plan = content?.memory;
  byId('memory').hidden = !plan?.order.length;
  if (byId('memory').hidden) return;
  drawLiveMemory();
  drawArena();
}
