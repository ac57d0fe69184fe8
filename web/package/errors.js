/** The model, an option or the data was refused. The message is the command's. */
export class OnnxrayError extends Error {
  name = 'OnnxrayError';
}

/** The errors or the warnings in what the command printed on standard error. */
function diagnostics(text, kind) {
  const label = `${kind}: `;
  return text.split(/\n(?! )/).filter(entry => entry.startsWith(label)).map(entry => entry.slice(label.length));
}

// With this note, the command ends its complaint about wrong usage.
const usageNote = /\n  note: .*--help.*$/;

/** Passes on the warnings in that text, and throws its errors if `hasFailed`. */
export function checkDiagnostics(text, hasFailed, onWarning) {
  for (const warning of diagnostics(text, 'warning')) onWarning?.(warning);
  if (!hasFailed) return;
  const message = diagnostics(text, 'error').join('\n') || 'the check failed';
  if (usageNote.test(message)) throw new TypeError(message.replace(usageNote, ''));
  throw new OnnxrayError(message.replace(/ is missing from \/files\S*/g, ' is missing from the files that were given'));
}

/** The entries of a plain object. A Map would seem to have none, and a string one for each letter. */
export function entriesOf(object, what) {
  if (typeof object !== 'object' || object === null || Symbol.iterator in object)
    throw new TypeError(`${what} must be a plain object, as {name: value}`);
  return Object.entries(object);
}
