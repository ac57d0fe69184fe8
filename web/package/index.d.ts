/** A file's content; or its path, in node. A Blob is read in parts in a Web Worker, and whole elsewhere. */
export type Source = Uint8Array | ArrayBuffer | Blob | string;

/** Over an ArrayBuffer of their own, as a Blob wants them. Only newer TypeScript can write that as a type argument. */
type Bytes = ReturnType<Uint8Array['slice']>;

export interface FileOptions {
  /** Further files, by their paths from the model's folder: external data, or those that a pipeline names. */
  files?: Record<string, Source>;
  /** Gets the number of bytes that have been read from all files so far. */
  onRead?: (bytes: number) => void;
}

/** Both ends are included, and null leaves one open. As text, it is `'1:512'`. */
export type Range = readonly [number | null, number | null] | string;

export interface Options extends FileOptions {
  /** A size or a range for a dimension: `{batch: 1, seq: [1, 512]}`. */
  dims?: Record<string, number | bigint | Range>;
  /** Binds an input's axes by position; null leaves one free. */
  shapes?: Record<string, readonly (number | null)[]>;
  /** Fixes the content of a small input. */
  values?: Record<string, number | bigint | boolean | string | readonly (number | bigint | boolean)[]>;
  /** Takes weights that the model lists as inputs for constants. */
  constantWeights?: boolean;
  /** The text of a YAML pipeline. */
  pipeline?: string;
  /** The operator files among `files`, or beside a model that is given by its path. */
  operators?: string | readonly string[];
  /** Gets each warning that the command would print. */
  onWarning?: (message: string) => void;
}

export interface PlanOptions extends Options {
  /** Finds the largest size of this dimension whose total is within `budget`. */
  fit?: string;
  /** Bytes, or a text such as `512MiB`. */
  budget?: number | string;
}

/** For the runs that compare two models, or that show where float16 is safe. */
export interface TrialOptions extends Options {
  /** The error allowed in a run, as a share of an output's largest value. */
  tolerance?: number;
  /** For each input, numbers as `1,2,3` or the name of one of `files`. */
  inputs?: Record<string, string>;
  /** Gives random data to the other inputs. */
  seed?: number;
}

export interface PrepareOptions extends TrialOptions {
  /** Converts the model to this opset of ai.onnx. */
  opset?: number;
  /** Fits it to the runtime with this name, or to the profile in this one of `files`. */
  target?: string;
  /** Makes weights and values float16 wherever `ranges` or `inputs` show that to be safe. */
  float16?: boolean;
  /** What an input's elements stay within: `{x: [0, 1]}`. */
  ranges?: Record<string, number | Range>;
  /** Names fixed axes again: `{'image:0': 'batch'}`. */
  free?: Record<string, string>;
  /** Rewrites to leave out. */
  skip?: string | readonly string[];
  /** Ignores the declared shapes of intermediate values, and writes none. */
  discardShapes?: boolean;
  /** Runs the model before and after, and throws unless the outputs agree. */
  verify?: boolean;
}

export interface DependsOptions extends Options {
  /** What an input's elements stay within: `{attention_mask: 1, x: [0, 1]}`. */
  ranges?: Record<string, number | Range>;
  /** The largest magnitude of an attention score, which a mask must outweigh. */
  largestScore?: number;
}

export interface DiffOptions extends TrialOptions {
  /** As `files`, for the second model. */
  otherFiles?: Record<string, Source>;
}

export interface ReportOptions extends DiffOptions {
  /** Also shows how each node stands to this model. */
  against?: Source;
}

export interface ExtractOptions extends Options {
  /** The part's inputs; by default, those of the model that it needs. */
  from?: string | readonly string[];
  /** Its outputs; by default, the model's. */
  to?: string | readonly string[];
}

export interface SessionOptions extends Options {
  backend?: 'cpu' | 'reference';
  backendOptions?: Record<string, string | number | boolean>;
  /** The values that runs give, in place of the model's outputs. */
  outputs?: string | readonly string[];
}

export interface WebGpuOptions extends Omit<SessionOptions, 'backend'> {
  backend: 'webgpu';
  backendOptions?: {power?: 'low' | 'high'};
  /** Nodes that the GPU cannot run are run on the CPU instead of being refused. */
  fallback?: boolean;
  /** How the GPU stores float tensors. */
  precision?: 'fp32' | 'fp16';
}

export interface CheckOptions extends Omit<WebGpuOptions, 'backend' | 'backendOptions' | 'outputs'> {
  /** Another runtime, as `onnxruntime`, or the profile in this one of `files`. */
  target?: string;
  backend?: 'cpu' | 'reference' | 'webgpu';
  backendOptions?: SessionOptions['backendOptions'];
}

export interface Diagnostic {
  place: string;
  message: string;
  notes: string[];
}

/** Each analysis adds its findings to nodes and values. */
export interface Value {
  type: string;
  element_type?: string;
  /** A size is a number or an expression. Null if the rank is unknown. */
  shape?: (number | string | null)[] | null;
  [finding: string]: unknown;
}

export interface Node {
  index: number;
  name: string;
  domain: string;
  op_type: string;
  inputs: string[];
  outputs: string[];
  [finding: string]: unknown;
}

/** What `onnxray analyze --json` prints. */
export interface Analysis {
  model: string;
  analyses: string[];
  warnings: Diagnostic[];
  assumes?: string[];
  requirements?: {condition: string; node: string; place: string; reason: string}[];
  inputs: string[];
  outputs: string[];
  nodes: Node[];
  values: Record<string, Value>;
  [member: string]: unknown;
}

/** What `onnxray plan --json` prints. */
export interface Plan {
  order: number[];
  arena_bytes: number;
  buffers: Record<string, {offset: number; bytes: number; overwrites?: string; view_of?: string}>;
  dynamic: string[];
  [member: string]: unknown;
}

/** What `onnxray prepare --json` prints. */
export interface Preparation {
  nodes_before: number;
  nodes_after: number;
  rewrites: {name: string; changes: number; nodes_removed: number}[];
  assumes: string[];
  [member: string]: unknown;
}

/** What `onnxray check --json` prints. The model can be run if nothing is refused. */
export interface Check {
  refusals: Diagnostic[];
  [member: string]: unknown;
}

/** What `onnxray cost --json` prints. An amount is a formula, or null where the data decide it. */
export interface Cost {
  macs: string | null;
  other_ops: string | null;
  bytes_moved: string | null;
  parameters: number;
  nodes: {node: number; macs: string | null; [member: string]: unknown}[];
  [member: string]: unknown;
}

/** What `onnxray depends --json` prints. */
export interface Dependence {
  index: string;
  dependence: {output: string; axis: number; input: string; input_axis: number; first: string; last: string}[];
  [member: string]: unknown;
}

/** What `onnxray diff --json` prints. */
export interface ModelDiff {
  verdict: 'equal' | 'close' | 'differs';
  node?: number;
  difference?: Diagnostic;
  [member: string]: unknown;
}

/** A new model. It refers to the original's external data, and to any in `data`, so store it beside those. */
export interface Written<Summary> {
  name: string;
  bytes: Bytes;
  data: Record<string, Bytes>;
  summary: Summary;
}

/** The model, an option or the data was refused. The message is the command's. */
export class OnnxrayError extends Error {}

export function analyze(model: Source, options?: Options): Promise<Analysis>;
export function annotate(model: Source, options?: Options): Promise<Written<Analysis>>;
export function plan(model: Source, options?: PlanOptions): Promise<Plan>;
export function prepare(model: Source, options?: PrepareOptions): Promise<Written<Preparation>>;
export function check(model: Source, options?: CheckOptions): Promise<Check>;
export function cost(model: Source, options?: Options): Promise<Cost>;
export function depends(model: Source, options?: DependsOptions): Promise<Dependence>;
export function diff(a: Source, b: Source, options?: DiffOptions): Promise<ModelDiff>;
export function extract(model: Source, options: ExtractOptions): Promise<Written<Record<string, unknown>>>;
/** The HTML of one page that needs no network. */
export function report(model: Source, options?: ReportOptions): Promise<string>;

/** Runs any command line in a folder that has only `files`. A status other than 0 is no exception. */
export function command(words: readonly string[], options?: FileOptions):
    Promise<{status: number; stdout: string; stderr: string; files: Record<string, Bytes>}>;

export type TensorData = Float32Array | Float64Array | Int8Array | Uint8Array | Int16Array | Uint16Array | Int32Array |
    Uint32Array | Uint8ClampedArray | BigInt64Array | BigUint64Array | string[];

export interface Tensor {
  /** As `float` or `int64`. An input needs it only where `data` does not tell: for `bool`, `float16` and the like. */
  type?: string;
  shape: readonly number[];
  /** Row-major. A float of 16 bits is its bits in a Uint16Array; bools and narrower types are their bytes. */
  data: TensorData;
}

/** A tensor, a sequence, a map, or an optional that is empty. */
export type Datum = Tensor | Datum[] | {keys: Tensor; values: Tensor} | null;

/** A model that is ready to run. Its memory is freed when it is collected. */
export class Session {
  private constructor();
  static fromBytes(model: Source, options: WebGpuOptions): Promise<WebGpuSession>;
  static fromBytes(model: Source, options?: SessionOptions): Promise<Session>;
  /** In node. External data is found beside the model. */
  static fromPath(path: string, options?: SessionOptions): Promise<Session>;
  /** With their declared types, as `float[batch, 3]`. */
  readonly inputs: readonly {name: string; type: string}[];
  readonly outputs: readonly {name: string; type: string}[];
  /** Blocks until it is done. For a model with other outputs than tensors, call `run<Datum>`. */
  run<Output extends Datum = Required<Tensor>>(inputs: Record<string, Datum>): Record<string, Output>;
  /** Frees its memory now, after the runs that have started. */
  close(): Promise<void>;
}

export interface WebGpuSession extends Omit<Session, 'run'> {
  /** The inputs are copied at once. Runs of one session take turns. */
  run<Output extends Datum = Required<Tensor>>(inputs: Record<string, Datum>): Promise<Record<string, Output>>;
}

/**
 * Fetches and compiles the .wasm file now. Any other call would do that by itself, from beside this module.
 * `wasm` says where it is instead, for a bundler that does not copy it, or is its content.
 * The webgpu backend has a file of its own, onnxray-webgpu.wasm.
 */
export function load(wasm?: string | URL | Uint8Array | ArrayBuffer, options?: {backend?: string}): Promise<void>;
