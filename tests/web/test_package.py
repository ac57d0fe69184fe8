"""The npm package, in node."""

import gzip
import json
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from web_models import random_weights, save_chain, save_huge

from command import ROOT, onnxray, onnxray_json, refusal, run_program
from hub_files import MINILM, download_or_skip
from run_files import load_array
from sample_models import FIVE_ANALYSES, PATCHES


def native(command, path, *words):
    return json.loads(onnxray(command, path.name, *words, "--json", cwd=path.parent).stdout)


def test_the_module_is_small(web_build):
    code = (web_build / "package/onnxray.wasm").read_bytes()
    assert len(code) < 5_000_000 and len(gzip.compress(code)) < 2_000_000


def test_every_kind_of_source_gives_the_commands_json(node):
    found = node(
        """const bytes = fs.readFileSync(path);
           const shifted = new Uint8Array([0, ...bytes]).subarray(1);
           const sources = [path, bytes, shifted, shifted.slice().buffer, new Blob([bytes])];
           return Promise.all(sources.map(source => onnxray.analyze(source)));""",
        path=FIVE_ANALYSES,
    )
    assert found == 5 * [native("analyze", FIVE_ANALYSES)]


def test_options_and_written_models_are_the_commands(node, model_file, tmp_path):
    path = model_file(PATCHES)
    plan = node(
        """const options = {dims: {height: '4:64'}, shapes: {X: [2, null, 6]}, pipeline: 'passes: [shape, release]'};
           fs.writeFileSync('annotated', (await onnxray.annotate(path, options)).bytes);
           fs.writeFileSync('prepared', (await onnxray.prepare(path, {...options, verify: true})).bytes);
           return onnxray.plan(path, options);""",
        path=path,
    )
    (tmp_path / "pipeline.yaml").write_text("passes: [shape, release]")
    words = ["--dim", "height=4:64", "--shape", "X=2,?,6", "--pipeline", tmp_path / "pipeline.yaml"]
    for command, name in [("analyze", "annotated"), ("prepare", "prepared")]:
        onnxray(command, path, "-o", tmp_path / "native.onnx", *words)
        assert (tmp_path / name).read_bytes() == (tmp_path / "native.onnx").read_bytes()
    expected = onnxray_json("plan", path, *words)
    assert all(plan[key] == expected[key] for key in ("order", "buffers", "arena_bytes"))


def test_errors_and_warnings_have_the_commands_messages(node, model_file):
    path = model_file(PATCHES)
    unknown = model_file("g (float[n] X) => (Y) { Y = com.example.Mystery(X) }")
    refused, mistyped, absent, warnings = node(
        """const warnings = [];
           await onnxray.analyze(unknown, {onWarning: text => warnings.push(text)});
           return [await failure(() => onnxray.analyze(path, {dims: {height: 6}})),
                   await failure(() => onnxray.analyze(path, {dim: {}})),
                   await failure(() => onnxray.analyze('absent.onnx')), warnings];""",
        path=path,
        unknown=unknown,
    )
    assert refused == refusal("analyze", path, "--dim", "height=6").replace("error", "OnnxrayError", 1).rstrip()
    assert absent == refusal("analyze", "absent.onnx").replace("error", "OnnxrayError", 1).rstrip()
    assert mistyped == 'TypeError: there is no option "dim"'
    assert "".join(f"warning: {text}\n" for text in warnings) == onnxray("analyze", unknown).stderr != ""


def test_sizes_keep_64_bits(node, model_file):
    path = model_file("g (float[n, 65536] X) => (Y) { a = Relu(X) Y = Concat <axis = 0> (a, X) }")
    plan = node("return onnxray.plan(path, {dims: {n: 2 ** 33}});", path=path)
    assert plan["buffers"]["Y"]["bytes"] == 2 * 2**33 * 65536 * 4


def test_what_32_bits_cannot_hold_is_refused(node, model_file):
    filled = model_file("g (int64[1] size) => (Y) { Y = ConstantOfShape(size) }")
    split = model_file("g (float[n, 0] X) => (Y) { parts = SplitToSequence(X) Y = SequenceLength(parts) }")
    too_large, small, too_many = node(
        """const session = await onnxray.Session.fromBytes(filled);
           const run = size => session.run({size: {shape: [1], data: BigInt64Array.of(size)}});
           const other = await onnxray.Session.fromBytes(split);
           return [await failure(() => run(2n ** 32n + 2n)), run(2n).Y.data,
                   await failure(() => other.run({X: {shape: [2 ** 32 + 2, 0], data: new Float32Array()}}))];""",
        filled=filled,
        split=split,
    )
    assert "memory" in too_large and small == [0, 0] and too_many.startswith("OnnxrayError")


def test_weights_beyond_4_gib_are_read_only_where_needed(node, tmp_path):
    path, _ = save_huge(tmp_path)
    shape, nodes, most_read = node(
        """let most = 0;
           const options = {onRead: bytes => most = Math.max(most, bytes), dims: {batch: 2}};
           await onnxray.plan(path, options);
           return [(await onnxray.analyze(path, options)).values.y.shape,
                   (await onnxray.prepare(path, options)).summary.nodes_after, most];""",
        path=path,
    )
    assert shape == [2, 32, 128] and nodes == 97 and most_read < 2**21


def test_weights_in_the_models_file_are_read_only_where_needed(node, tmp_path):
    first, second = random_weights(2, 1024)
    path = save_chain(tmp_path / "chain.onnx", [first, second, first])
    read = node(
        """let read = 0;
           await onnxray.analyze(path, {onRead: bytes => read = bytes});
           fs.writeFileSync('analyze', (await onnxray.annotate(path)).bytes);
           fs.writeFileSync('prepare', (await onnxray.prepare(path)).bytes);
           return read;""",
        path=path,
    )
    assert read < first.nbytes / 4
    for command in ("analyze", "prepare"):
        onnxray(command, path, "-o", tmp_path / "native.onnx")
        assert (tmp_path / command).read_bytes() == (tmp_path / "native.onnx").read_bytes()
    assert len(onnx.load(tmp_path / "prepare").graph.initializer) == 2


@pytest.mark.parametrize("is_external", [False, True])
def test_a_session_owns_its_weights(node, tmp_path, is_external):
    first, second = random_weights(2, 256)
    path = save_chain(tmp_path / "chain.onnx", [first, second], save_as_external_data=is_external, location="w.bin")
    results = node(
        """const bytes = fs.readFileSync(path);
           const files = fs.existsSync('w.bin') ? {'w.bin': fs.readFileSync('w.bin')} : {};
           const sessions = [await onnxray.Session.fromBytes(bytes, {files, backend: 'reference'}),
                             await onnxray.Session.fromBytes(path)];
           for (const given of [bytes, ...Object.values(files)]) given.fill(0);
           for (const name of [path, 'w.bin']) fs.writeFileSync(name, '');
           const x0 = {shape: [1, 256], data: new Float32Array(256).fill(1)};
           return sessions.map(session => session.run({x0}).x2.data);""",
        path=path,
    )
    np.testing.assert_allclose(results, np.ones((2, 256)) @ first @ second, atol=1e-3)


def test_external_data_stays_in_the_models_folder(node, tmp_path):
    (tmp_path / "inner").mkdir()
    path = save_chain(tmp_path / "inner/m.onnx", random_weights(1, 64), save_as_external_data=True, location="w.bin")
    (tmp_path / "inner/w.bin").rename(tmp_path / "outside.bin")
    (tmp_path / "inner/w.bin").symlink_to(tmp_path / "outside.bin")
    message = node(
        """return failure(async () =>
               (await onnxray.Session.fromBytes(path)).run({x0: {shape: [1, 64], data: new Float32Array(64)}}));""",
        path=path,
    )
    assert message.endswith('"w.bin" is missing from the files that were given')


def test_all_kinds_of_data_pass_through_a_session(node, model_file):
    path = model_file("""g (string[n] s, bool[2] b, float16[1] h, int64[1] i, seq(float[1]) q)
                           => (real, text, negated, wide, longer) {
        real = Cast <to = 1> (s)
        text = Cast <to = 8> (i)
        negated = Not(b)
        wide = Cast <to = 1> (h)
        longer = SequenceInsert(q, wide)
    }""")
    outputs, names, *mistakes = node(
        """const session = await onnxray.Session.fromBytes(path);
           const inputs = {s: {shape: [3], data: ['-1.5e2', '1e-40', '-INF']},
                           b: {type: 'bool', shape: [2], data: Uint8Array.of(0, 1)},
                           h: {type: 'float16', shape: [1], data: Uint16Array.of(0x4200)},
                           i: {shape: [1], data: BigInt64Array.of(2n ** 62n + 1n)},
                           q: [{shape: [1], data: Float32Array.of(7)}]};
           const changes = [{s: {shape: [2], data: ['1']}}, {s: {shape: [1], data: ['0x10']}},
                            {h: {shape: [1], data: [3]}}, {i: {shape: [1], data: Int32Array.of(1)}}];
           const mistakes = [];
           for (const change of changes) mistakes.push(await failure(() => session.run({...inputs, ...change})));
           const outputs = session.run(inputs);
           outputs.real.data = [...outputs.real.data].map(String);
           return [outputs, session.inputs.map(input => input.name), ...mistakes];""",
        path=path,
    )
    assert names == list("sbhiq")
    assert list(map(float, outputs["real"]["data"])) == np.array([-150, 1e-40, -np.inf], np.float32).tolist()
    assert outputs["text"] == {"type": "string", "shape": [1], "data": [str(2**62 + 1)]}
    assert outputs["negated"] == {"type": "bool", "shape": [2], "data": [1, 0]}
    assert [item["data"] for item in outputs["longer"]] == [[7], [3]]
    assert mistakes[0] == 'OnnxrayError: input "s": string[2] takes 2 strings, but data has 1'
    assert '"0x10" is not a number' in mistakes[1]
    assert mistakes[2] == 'TypeError: input "h": numbers must be in a typed array'
    assert mistakes[3].startswith('OnnxrayError: input "i"') and "int32" in mistakes[3]


def test_a_map_comes_out_of_a_session(node, model_file):
    path = model_file("g (float[1, 2] X) => (Y) { Y = ai.onnx.ml.ZipMap <classlabels_int64s = [4, 9]> (X) }")
    body = "return (await onnxray.Session.fromBytes(path)).run({X: {shape: [1, 2], data: Float32Array.of(1, 2)}}).Y;"
    (row,) = node(body, path=path)
    assert (row["keys"]["data"], row["values"]["data"]) == (["4", "9"], [1, 2])


def run_cases(node, folders, output):
    """Runs each on its first data, and gives the messages of those that fail. Outputs go to `output`/NAME."""
    return node(
        """const failed = {};
           for (const folder of folders) {
             const name = folder.split('/').at(-1);
             const files = {'model.onnx': `${folder}/model.onnx`};
             for (const file of fs.readdirSync(`${folder}/test_data_set_0`))
               files[`in/${file}`] = `${folder}/test_data_set_0/${file}`;
             const done = await onnxray.command(['run', 'model.onnx', '--inputs', 'in', '--outputs', name], {files});
             if (done.status !== 0) failed[name] = done.stderr;
             fs.mkdirSync(`${output}/${name}`);
             for (const [path, bytes] of Object.entries(done.files)) fs.writeFileSync(`${output}/${path}`, bytes);
           }
           return failed;""",
        folders=folders,
        output=output,
    )


def test_the_corpus_runs(node, corpus, tmp_path):
    folders = sorted((corpus / "models").iterdir())
    assert run_cases(node, folders, tmp_path) == {}
    for folder in folders:
        for index, output in enumerate(onnx.load(folder / "model.onnx").graph.output):
            if output.type.HasField("tensor_type"):
                expected = load_array(folder / f"test_data_set_0/output_{index}.pb")
                assert_close(load_array(tmp_path / folder.name / f"output_{index}.pb"), expected, folder.name)


def assert_close(found, expected, name):
    if expected.dtype.kind != "f":
        return np.testing.assert_array_equal(found, expected, err_msg=name)
    # In a quantized model, the last bit of a float can move a later number by a whole step.
    share = 2e-2 if name.endswith(("int8", "qdq", "qlinear", "fp16")) else 1e-4
    np.testing.assert_allclose(found, expected, atol=share * np.abs(expected).max(initial=0), err_msg=name)


OPERATOR_CASES = sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())


def test_onnxs_operator_cases_are_analyzed_as_by_the_command(node):
    paths = [f"{case.name}/model.onnx" for case in OPERATOR_CASES]
    folder = OPERATOR_CASES[0].parent
    found = node(
        """const files = Object.fromEntries(paths.map(path => [path, `${folder}/${path}`]));
           return (await onnxray.command(['analyze', ...paths], {files})).stdout;""",
        paths=paths,
        folder=folder,
    )
    assert found.splitlines() == onnxray("analyze", *paths, cwd=folder).stdout.splitlines()


def test_onnxs_operator_cases_run(node, tmp_path):
    cases = [case for case in OPERATOR_CASES if not re.search("image_decoder|bernoulli|training_dropout", case.name)]
    assert run_cases(node, cases, tmp_path) == {}
    wrong = []
    for case in cases:
        for index, output in enumerate(onnx.load(case / "model.onnx").graph.output):
            if not output.type.HasField("tensor_type"):
                continue
            found, expected = (
                load_array(at / f"output_{index}.pb") for at in (tmp_path / case.name, case / "test_data_set_0")
            )
            if found.shape != expected.shape or not is_near(found, expected):
                wrong.append(case.name)
    assert wrong == []


def is_near(found, expected):
    if expected.dtype.kind in "biuO":
        return np.array_equal(found, expected)
    share = 1e-3 if expected.itemsize > 2 else 2e-2
    return np.allclose(found.astype(np.complex128), expected.astype(np.complex128), share, share / 10, equal_nan=True)


def test_mnist_reads_digits(node, corpus):
    found = node(
        """const read = digit => onnxray.command(['run', 'm.onnx', '-i', 'digit.jpg', '--top', '1'],
               {files: {'m.onnx': `${folder}/mnist.onnx`, 'digit.jpg': `${folder}/${digit}.jpg`}});
           return Promise.all([0, 3, 7].map(async digit => (await read(digit)).stdout.split(' ')[0]));""",
        folder=corpus / "mnist",
    )
    assert found == ["0", "3", "7"]


def test_minilm_matches_onnx_runtime(node):
    path = download_or_skip(*MINILM)
    ids = np.random.default_rng(0).integers(1000, 20000, (2, 9))
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    found = node(
        """const tensor = list => ({shape: [2, 9], data: BigInt64Array.from(list, BigInt)});
           const session = await onnxray.Session.fromBytes(fs.readFileSync(path));
           const given = Object.fromEntries(inputs.map(([name, list]) => [name, tensor(list)]));
           return session.run(given).last_hidden_state;""",
        path=path,
        inputs=[(name, array.ravel().tolist()) for name, array in inputs.items()],
    )
    expected = onnxruntime.InferenceSession(path).run(None, inputs)[0]
    np.testing.assert_allclose(np.reshape(found["data"], found["shape"]), expected, atol=1e-4)


def test_the_examples(project, model_file):
    def run(name, model):
        return run_program("node", shutil.copy(ROOT / "examples/web" / name, project), model, cwd=project)

    path = model_file(PATCHES)
    (project / f"{path.stem}.prepared.onnx").write_text("from an earlier run")
    assert run("analyze.mjs", path).split("\n")[:2] == ["float[batch, height // 2, 24]", str(4 * (2 * 8 * 6) * 4)]
    onnx.checker.check_model(project / f"{path.stem}.prepared.onnx")
    (expected,) = onnxruntime.InferenceSession(FIVE_ANALYSES).run(None, {"X": np.ones((3, 4), np.float32)})
    assert json.loads(run("run.mjs", FIVE_ANALYSES))["data"] == expected.ravel().tolist()


def test_the_types_fit_a_program(project):
    (project / "use.mts").write_text("""
        import {analyze, check, plan, prepare, Session, OnnxrayError, type Datum} from 'onnxray';
        const bytes = new Uint8Array();
        const type: string = (await analyze(bytes, {dims: {seq: '1:512'}})).values.x.type;
        const arena: number = (await plan(new Blob(), {fit: 'seq', budget: '1GiB'})).arena_bytes;
        const session = await Session.fromBytes((await prepare(bytes)).bytes);
        const rank: number = session.run({x: {shape: [1], data: new Float32Array(1)}}).y.shape.length;
        const any: Datum = session.run<Datum>({}).y;
        const message: string = new OnnxrayError().message;
        const file = new Blob([(await prepare(bytes, {float16: true, ranges: {x: [0, 1]}})).bytes]);
        const count: number = (await check(file, {target: 'wonnx', dims: {n: [1, null]}})).refusals.length;
        session.run({x: {shape: [1, 1, 4], data: new ImageData(1, 1).data}});
        // @ts-expect-error
        await analyze(bytes, {dim: {}});
        // @ts-expect-error
        session.run({x: {shape: [1], data: [1]}});""")
    run_program("tsc", "--noEmit", "--strict", "--target", "es2022", "--module", "nodenext", "use.mts", cwd=project)


def test_cost_dependence_and_a_part_are_the_commands(node, model_file, tmp_path):
    path = model_file("g (float[n, 4] x, float[4, 3] w) => (y) { a = MatMul(x, w) y = Relu(a) }")
    found = node(
        """fs.writeFileSync('part', (await onnxray.extract(path, {from: ['a']})).bytes);
           return [await onnxray.cost(path), await onnxray.depends(path, {ranges: {x: '0:1'}})];""",
        path=path,
    )
    assert found == [native("cost", path), native("depends", path, "--range", "x=0:1")]
    onnxray("extract", path, "--from", "a", "-o", tmp_path / "native.onnx")
    assert (tmp_path / "part").read_bytes() == (tmp_path / "native.onnx").read_bytes()


def test_diff_keeps_two_data_files_of_one_name_apart(node, tmp_path):
    (weights,) = random_weights(1, 64)
    for name, matrix in [("a", weights), ("b", -weights)]:
        (tmp_path / name).mkdir()
        save_chain(tmp_path / name / "model.onnx", [matrix], save_as_external_data=True, location="w")
    verdicts = node(
        """const read = path => fs.readFileSync(path);
           const [a, b] = ['a/model.onnx', 'b/model.onnx'];
           const found = [await onnxray.diff(a, a), await onnxray.diff(a, b),
                          await onnxray.diff(a, read(b), {otherFiles: {w: read('b/w')}})];
           return found.map(one => one.verdict);"""
    )
    assert verdicts == ["equal", "differs", "differs"]


def test_options_are_spelt_as_in_python(node, model_file, tmp_path):
    path = model_file("g (float[n, m] x) => (y) { a = Exp(x) b = vendor.Swish2(a) y = Det(b) }")
    for name in "swish.yaml", "swish.cl":
        shutil.copy(ROOT / "examples/swish" / name, tmp_path)
    found = node(
        """const options = {dims: {n: [1, 8], m: [2, null]}, operators: 'swish.yaml', pipeline: null};
           return [await onnxray.analyze(path, options), await onnxray.check(path, {...options, target: 'wonnx'}),
                   (await onnxray.extract(path, {to: 'a'})).summary.nodes];""",
        path=path,
    )
    words = ["--dim", "n=1:8", "--dim", "m=2:", "--operators", "swish.yaml"]
    checked = onnxray("check", path.name, *words, "--target", "wonnx", "--json", cwd=path.parent, status=1)
    assert found == [native("analyze", path, *words), json.loads(checked.stdout), 1]


@pytest.mark.parametrize(
    ("options", "words"), [({"ranges": {"x0": [0, 1]}}, "--range=x0=0:1"), ({"seed": 1}, "--seed=1")]
)
def test_float16_takes_ranges_or_data(node, tmp_path, options, words):
    path = save_chain(tmp_path / "chain.onnx", random_weights(2, 16))
    body = "fs.writeFileSync('half', (await onnxray.prepare(path, {float16: true, ...options})).bytes);"
    node(body, path=path, options=options)
    onnxray("prepare", path, "--float16", words, "-o", tmp_path / "native.onnx")
    assert (tmp_path / "half").read_bytes() == (tmp_path / "native.onnx").read_bytes()
    onnxray("prepare", path, "--float16", "-o", tmp_path / "weights_only.onnx")
    assert (tmp_path / "half").read_bytes() != (tmp_path / "weights_only.onnx").read_bytes()


def test_a_wrong_argument_is_a_type_error_that_names_it(node):
    found = node(
        """const calls = [() => onnxray.analyze(path, {dims: new Map([['n', 1]])}),
                          () => onnxray.analyze(path, {pipeline: 'my pipelines/strict.yaml'}),
                          () => onnxray.plan(path, {fit: 'n'}), () => onnxray.command('info a.onnx'),
                          () => new onnxray.Session(path), () => onnxray.Session.fromPath(path, {dims: {n: 'x'}})];
           return Promise.all(calls.map(failure));""",
        path=FIVE_ANALYSES,
    )
    for message, cause in zip(found, ["dims must", "its path", "--budget", "list", "fromBytes", '"x"'], strict=True):
        assert message.startswith("TypeError") and cause in message and "--help" not in message


def test_a_session_takes_the_arrays_that_javascript_has(node, model_file):
    found = node(
        """const session = await onnxray.Session.fromPath(path);
           return session.run({pixels: {shape: [1], data: Uint8ClampedArray.of(0, 200).subarray(1)},
                               f: {type: 'float32', shape: [1], data: Float32Array.of(0.5)}}).y.data;""",
        path=model_file("g (uint8[1] pixels, float[1] f) => (y) { a = Cast <to = 1> (pixels) y = Add(a, f) }"),
    )
    assert found == [200.5]
