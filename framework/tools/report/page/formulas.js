// Dimensions at the reader's sizes, in Python's integer arithmetic.

function floorDivide(a, b) {
  return a / b - (a % b !== 0n && a < 0n !== b < 0n ? 1n : 0n);
}

const operations = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '//': floorDivide,
  '%': (a, b) => a - b * floorDivide(a, b),
  min: (a, b) => (a < b ? a : b),
  max: (a, b) => (a > b ? a : b),
  broadcast: (a, b) => (a === 1n ? b : a),
};

/** The value of an expression over d0, d1, ... Throws RangeError on division by zero. */
function evaluateCode(code, sizes) {
  const tokens = code.match(/\w+|\/\/|\S/g).reverse();
  const chain = (signs, next) => () => {
    let result = next();
    while (signs.includes(tokens.at(-1))) result = operations[tokens.pop()](result, next());
    return result;
  };
  const list = () => {
    const items = [sum()];
    while (tokens.pop() === ',') items.push(sum());
    return items;
  };
  const operand = () => {
    const token = tokens.pop();
    if (token === '-') return -operand();
    if (token === '(') return list()[0];
    if (token in operations) return tokens.pop() && list().reduce(operations[token]);
    return BigInt(token[0] === 'd' ? sizes[token.slice(1)] : token);
  };
  const sum = chain(['+', '-'], chain(['*', '//', '%'], operand));
  return sum();
}

let evaluated = new Map();

function setSize(index, size) {
  state.sizes[index] = size;
  evaluated = new Map();
}

/** A formula's number at the present sizes, or null if they do not decide it. */
function evaluate(formula) {
  if (!evaluated.has(formula)) {
    const code = content.formulas[formula][1];
    try {
      evaluated.set(formula, code === null ? null : Number(evaluateCode(code, state.sizes)));
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      evaluated.set(formula, null);
    }
  }
  return evaluated.get(formula);
}

/** Whether a requirement holds at the present sizes, or null if they do not decide it. */
function isMet(requirement) {
  const verdicts = requirement.any.map(([formula, relation]) => {
    const number = evaluate(formula);
    return number === null ? null : {'==': number === 0, '!=': number !== 0, '>=': number >= 0}[relation];
  });
  return verdicts.includes(true) || (verdicts.includes(null) ? null : false);
}

function typeText(id, asNumbers) {
  const {type, shape, typeAtStart} = values[id];
  if (asNumbers && typeAtStart && atStartingSizes()) return typeAtStart;
  const spell = formula => (asNumbers ? evaluate(formula) : null) ?? content.formulas[formula][0];
  return shape ? `${type}[${shape.map(spell).join(', ')}]` : type;
}
