// The model's data, what the reader has chosen, and helpers to build the page. Text from the model is only ever text.

let content = null, nodes, values, dims;

const state = {
  sizes: [],
  chosen: null,      // {node: id} or {value: id}
  found: new Set(),  // the ids of the nodes that the search matches
};
const atStartingSizes = () => dims.every((dim, i) => dim.size === state.sizes[i]);

function setContent(given) {
  content = given;
  ({nodes, values, dims} = content);
  Object.assign(state, {sizes: dims.map(dim => dim.size), chosen: null, found: new Set()});
  for (const value of values)
    if (value) value.readers = [];
  nodes.forEach((node, id) => {
    for (const output of node?.outputs ?? [])
      if (output !== null) values[output].producer = id;
    for (const input of new Set(node?.inputs))
      if (input !== null) values[input].readers.push(id);
  });
}

const byId = id => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const definitions = pairs => pairs.flatMap(([term, text]) => [element('dt', {}, term), element('dd', {}, text)]);

/** A link that chooses a node or a value, and brings it into sight. */
function link(choice, ...children) {
  const follow = event => {
    event.preventDefault();
    choose(choice, true);
  };
  return element('a', {href: '#', onclick: follow}, ...children);
}

const nodeTitle = id => `${nodes[id].op} ${nodes[id].name || `#${nodes[id].index}`}`;

function formatBytes(bytes) {
  if (bytes < 1024) return `${Math.round(bytes)} B`;
  const power = Math.min(Math.floor(Math.log2(bytes) / 10), 6);
  return `${(bytes / 1024 ** power).toFixed(1)} ${' KMGTPE'[power]}iB`;
}
