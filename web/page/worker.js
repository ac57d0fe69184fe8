// Runs the command for the page, so that the page never waits. Only a worker can read a file in slices as it goes.

import {checkDiagnostics} from './onnxray/errors.js';
import {command, load} from './onnxray/index.js';

load().catch(() => {});  // the first job says why

function progressReporter() {
  let next = 0;
  return bytesRead => {
    if (performance.now() < next) return;
    next = performance.now() + 100;
    postMessage({bytesRead});
  };
}

/** Answers with {stdout, stderr, written}, where `written` is a Blob for each new file, or with {error}. */
onmessage = async ({data: {words, files}}) => {
  try {
    const done = await command(words, {files: Object.fromEntries(files), onRead: progressReporter()});
    checkDiagnostics(done.stderr, done.status !== 0);
    const written = Object.entries(done.files).map(([name, bytes]) => [name, new Blob([bytes])]);
    postMessage({stdout: done.stdout, stderr: done.stderr, written: new Map(written)});
  } catch (error) {
    postMessage({error: error.message});
  }
};
