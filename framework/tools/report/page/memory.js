// The charts: live bytes at each step of the plan's order, and the arena as offset against time.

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

function drawLiveMemory() {
  const {steps, unknown} = liveBytes();
  const peak = steps.reduce((a, b) => Math.max(a, b), 0);
  const peakStep = steps.indexOf(peak);
  const {x, y, fill, write, bars, markChosen} =
      chart('live', peak, formatBytes, step => ({
                                         text: `${formatBytes(steps[step])} at ${nodeTitle(plan.order[step])}`,
                                         choice: {node: plan.order[step]},
                                       }));
  bars('own', steps);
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
  const {x, y, fill, markChosen} = chart('arena', plan.arena, formatBytes, (step, bytes) => {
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
