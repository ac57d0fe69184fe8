// The left side: dimensions to change, the requirements on them, and the summary.

function showRequirements() {
  const items = content.requirements.map(requirement => {
    const met = isMet(requirement);
    const text = element('code', {}, requirement.text);
    return element(
        'li',
        {className: met === null ? '' :
             met                 ? 'met' :
                                   'broken',
         title: requirement.reason},
        requirement.node === null ? text : link({node: requirement.node}, text));
  });
  byId('requirements').replaceChildren(...(items.length ? items : [element(
                                                                      'li', {className: 'faint'}, 'None found.')]));
}

function dimensionField(dim, index) {
  const input = element('input', {type: 'number', required: true, min: dim.low, value: dim.size});
  input.max = dim.high ?? Number.MAX_SAFE_INTEGER;
  input.oninput = () => {
    if (!input.validity.valid) return;
    setSize(index, input.valueAsNumber);
    byId('labels').value = 'numbers';
    refresh();
  };
  return element('label', {}, element('code', {}, dim.name), input);
}

function showTotal() {
  const memory = content.memory;
  byId('total-section').hidden = !memory;
  if (!memory) return;
  const sizes = dims.map(dim => `${dim.name} = ${dim.size}`).join(', ');
  const total = `${memory.isComplete ? '' : 'more than '}${formatBytes(memory.total)}${sizes ? ` for ${sizes}` : ''}`;
  byId('total').replaceChildren(
      ...definitions([['total', total], ...memory.leftOut.map(phrase => ['not counted', phrase])]));
}

function showDiff() {
  const diff = content.diff;
  byId('diff-section').hidden = !diff;
  if (!diff) return;
  Object.assign(byId('verdict'), {textContent: diff.verdict, className: diff.verdict});
  const nodeItem = (words, id) => element('li', {}, words, link({node: id}, nodeTitle(id)));
  byId('diff').replaceChildren(
      ...(diff.node === null ? [] : [nodeItem('first at ', diff.node)]),
      ...diff.lines.map(line => element('li', {}, line)),
      ...diff.ranking.slice(0, 8).map(([id, error]) => nodeItem(`${error} is added by `, id)));
}

function showOverview() {
  document.title = `${content.title} - onnxray`;
  byId('title').textContent = content.title;
  byId('dims').replaceChildren(...dims.map(dimensionField));
  byId('dims-section').hidden = dims.length === 0;
  byId('facts').replaceChildren(...definitions(content.facts));
  byId('findings').replaceChildren(...definitions(content.findings));
  showTotal();
  showDiff();
  byId('warnings').replaceChildren(...content.warnings.slice(0, 200).map(text => element('li', {}, text)));
  byId('warnings-section').hidden = content.warnings.length === 0;
}
