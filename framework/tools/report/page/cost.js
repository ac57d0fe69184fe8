// What a run costs at the reader's sizes: in all, and at each step. An amount is [least, most], as formulas.

function formatCount(count) {
  if (count < 1000) return `${Math.round(count)}`;
  const power = Math.min(Math.floor(Math.log10(count) / 3), 6);
  return `${Number((count / 1000 ** power).toPrecision(3))} ${' kMGTPE'[power]}`;
}

function amountText([least, most], format) {
  const [low, high] = [least, most].map(evaluate);
  if (high === null) return low === null ? content.formulas[most][0] : `at least ${format(low)}`;
  return low === high ? format(high) : `${low === null ? 'at most' : `${format(low)} to`} ${format(high)}`;
}

/** The most that a node may take; null if nothing bounds it. */
const macsOf = node => (node.macs ? evaluate(node.macs[1]) : 0);
const sumOfMacs = ids => ids.reduce((sum, id) => sum + (macsOf(nodes[id]) ?? 0), 0);

function showCost() {
  const cost = content.cost;
  byId('cost-section').hidden = !cost;
  if (!cost) return;
  byId('cost').replaceChildren(...definitions([
    ['multiply-accumulates', amountText(cost.macs, formatCount)],
    ['other arithmetic', amountText(cost.otherOps, formatCount)],
    ['bytes moved', amountText(cost.bytesMoved, formatBytes)],
    ...cost.uncounted.slice(0, 5).map(text => ['not counted', text]),
  ]));
}

function drawCost() {
  byId('macs-figure').hidden = !content.cost;
  if (!content.cost) return;
  const steps = plan.order.map(id => macsOf(nodes[id]) ?? 0);
  const most = steps.reduce((a, b) => Math.max(a, b), 0);
  const {bars, markChosen} =
      chart('macs', most, formatCount, step => ({
                                         text: `${formatCount(steps[step])} at ${nodeTitle(plan.order[step])}`,
                                         choice: {node: plan.order[step]},
                                       }));
  bars('work', steps);
  markChosen();
  const costliest = plan.order[steps.indexOf(most)];
  byId('macs-caption')
      .replaceChildren(
          element('b', {}, amountText(content.cost.macs, formatCount)),
          ...(most > 0 ? [', most at ', link({node: costliest}, nodeTitle(costliest))] : []));
}
