// The right side: the chosen node or value, or what the search has found.

const mostListed = 200;

function section(title, ...children) {
  return element('section', {}, element('h2', {}, title), ...children);
}

function listSection(title, items, describe) {
  if (items.length === 0) return '';
  const list = element('ul', {}, ...items.slice(0, mostListed).map(item => element('li', {}, ...describe(item))));
  if (items.length > mostListed)
    list.append(element('li', {className: 'faint'}, `and ${items.length - mostListed} more`));
  return section(title, list);
}

const pairSection = (title, pairs) => (pairs.length ? section(title, element('dl', {}, ...definitions(pairs))) : '');

function typeLines(id) {
  const texts = new Set([typeText(id, false), typeText(id, true)]);
  return [...texts].map((text, i) => element('div', {}, element('code', {}, i === 0 ? text : `= ${text}`)));
}

function describeValue(id) {
  return id === null ? [element('span', {className: 'faint'}, 'omitted')] :
                       [link({value: id}, values[id].name), ...typeLines(id)];
}

const describeNode = id => [link({node: id}, nodeTitle(id))];

function nodePanel(id) {
  const node = nodes[id];
  return [
    element(
        'section', {}, element('h3', {}, node.op),
        element('div', {className: 'faint'}, `node ${node.index} ${node.name}`)),
    listSection('Inside', 'parent' in node ? [node.parent] : [], describeNode),
    listSection('Inputs', node.inputs, describeValue),
    listSection('Outputs', node.outputs, describeValue),
    pairSection('Attributes', node.attributes),
    pairSection('Analyses', node.notes),
  ];
}

function valuePanel(id) {
  const value = values[id];
  return [
    element(
        'section', {}, element('h3', {}, value.name), element('div', {className: 'faint'}, value.role ?? 'value'),
        ...typeLines(id)),
    listSection('Made by', 'producer' in value ? [value.producer] : [], describeNode),
    listSection('Read by', value.readers, describeNode),
  ];
}

const searchText = () => byId('search').value.trim().toLowerCase();

function searchPanel() {
  const given =
      values.flatMap((value, id) => (value?.role && value.name.toLowerCase().includes(searchText()) ? [id] : []));
  return [
    listSection(`${state.found.size} ${state.found.size === 1 ? 'node' : 'nodes'}`, [...state.found], describeNode),
    listSection('Inputs and initializers', given, describeValue),
    state.found.size + given.length === 0 ? 'Nothing matches.' : '',
  ];
}

function showPanel() {
  const hint = 'Click a node, or a point in a chart. Drag or scroll to move; hold Ctrl to zoom. ' +
      'In the search box, Enter goes to the next match.';
  const {node, value} = state.chosen ?? {};
  const show = parts => byId('panel').replaceChildren(...parts);
  if (node !== undefined) return show(nodePanel(node));
  if (value !== undefined) return show(valuePanel(value));
  return show(searchText() ? searchPanel() : [element('div', {className: 'faint'}, hint)]);
}

byId('search').oninput = () => {
  const wanted = searchText();
  const matches = text => text.toLowerCase().includes(wanted);
  const texts = node => [node.op, node.name, ...node.outputs.map(output => values[output]?.name ?? '')];
  state.found = new Set([...nodes.keys()].filter(id => wanted && nodes[id] && texts(nodes[id]).some(matches)));
  choose(null, false);
};
byId('search').onkeydown = event => {
  const found = [...state.found];
  if (event.key !== 'Enter' || found.length === 0) return;
  const at = found.indexOf(state.chosen?.node);
  choose({node: found.at(event.shiftKey ? Math.max(at, 0) - 1 : (at + 1) % found.length)}, true);
};
