// A chart over the steps of the plan's order.

let plan;

/** A canvas with the steps across and amounts upwards. `probe(step, amount)` gives {text, choice} for a point. */
function chart(id, most, format, probe) {
  const canvas = byId(id);
  const [width, height, steps] = [canvas.clientWidth, canvas.clientHeight, plan.order.length];
  const frame = {left: 70, right: width - 4, top: 10, bottom: height - 16};
  const x = step => frame.left + (step / steps) * (frame.right - frame.left);
  const y = amount => frame.bottom - (amount / Math.max(most, 1)) * (frame.bottom - frame.top);
  const style = getComputedStyle(canvas);
  const colours = Object.fromEntries(['line', 'faint', 'own', 'reused', 'work', 'bad', 'text'].map(
      name => [name, style.getPropertyValue(`--${name}`)]));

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
  for (const amount of [0, most / 2, most]) {
    fill('line', frame.left, Math.round(y(amount)), frame.right - frame.left, 1);
    write('faint', format(amount), 'right', frame.left - 6, y(amount));
  }
  write('faint', 'first node', 'left', frame.left, height - 6);
  write('faint', `node ${steps} of the run`, 'right', frame.right, height - 6);

  const at = event => {
    const step = Math.floor(((event.offsetX - frame.left) / (frame.right - frame.left)) * steps);
    const amount = ((frame.bottom - event.offsetY) / (frame.bottom - frame.top)) * most;
    return step >= 0 && step < steps ? probe(step, amount) : null;
  };
  canvas.onpointermove = event => (canvas.title = at(event)?.text ?? '');
  canvas.onclick = event => at(event) && choose(at(event).choice, true);
  const markChosen = () => {
    const step = plan.order.indexOf(state.chosen?.node ?? values[state.chosen?.value]?.producer);
    if (step >= 0) fill('text', x(step + 0.5), frame.top, 1, frame.bottom - frame.top);
  };
  const bars = (colour, amounts) => amounts.forEach((amount, step) => {
    const left = Math.floor(x(step));
    fill(colour, left, y(amount), Math.max(Math.floor(x(step + 1)) - left, 1), y(0) - y(amount));
  });
  return {x, y, fill, write, bars, markChosen};
}

function drawCharts() {
  plan = content?.memory;
  byId('charts').hidden = !plan?.order.length;
  if (byId('charts').hidden) return;
  drawCost();  // first, as the others are wider without it
  drawLiveMemory();
  drawArena();
}
