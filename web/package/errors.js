/** The model, an option or the data was refused. The message is the command's. */
export class OnnxrayError extends Error {
  name = 'OnnxrayError';
}

/** The errors or the warnings in what the command printed on standard error. */
export function diagnostics(text, kind) {
  const label = `${kind}: `;
  return text.split(/\n(?! )/).filter(entry => entry.startsWith(label)).map(entry => entry.slice(label.length));
}

/** Passes on the warnings in that text, and throws its errors if `hasFailed`. */
export function checkDiagnostics(text, hasFailed, onWarning) {
  for (const warning of diagnostics(text, 'warning')) onWarning?.(warning);
  if (hasFailed) throw new OnnxrayError(diagnostics(text, 'error').join('\n') || 'the check failed');
}
