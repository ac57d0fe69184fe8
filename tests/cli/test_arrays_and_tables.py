"""NumPy's archives, other element types, and CSV as inputs of `run`."""

import numpy as np
import pytest

from command import first_output, onnxray, refusal

SUBTRACT = "g (float[n] a, float[n] b) => (y) { y = Sub(a, b) }"


def test_a_forgotten_input_is_an_error_unless_a_seed_asks_for_data(model_file):
    path = model_file(SUBTRACT)
    assert 'input "b": it is missing' in refusal("run", path, "-i", "a=1,2")
    assert "random data for b: float[2]" in onnxray("run", path, "-i", "a=1,2", "--seed", 0).stderr
    assert "random data for a" in onnxray("run", path).stderr


@pytest.mark.parametrize(
    ("array", "kind", "dtype"),
    [
        (np.float64([0.1, -3e38, 1e-60]), "float", np.float32),
        (np.float32([0.1, 65504]), "float16", np.float16),
        (np.int32([-5, 2**31 - 1]), "int64", np.int64),
        (np.int64([0, 255]), "uint8", np.uint8),
        (np.int64([-3, 2**24]), "float", np.float32),
        (np.float64([-3, 2**53]), "int64", np.int64),
        (np.bool_([1, 0]), "int64", np.int64),
        (np.uint8([1, 0]), "bool", np.bool_),
        (np.complex128([0.1 + 2j]), "complex64", np.complex64),
    ],
)
def test_an_array_is_converted_where_there_is_no_doubt(identity, tmp_path, array, kind, dtype):
    np.save(tmp_path / "x.npy", array)
    onnxray("run", identity(f"{kind}[n]"), "-i", tmp_path / "x.npy", "--outputs", tmp_path, "--format", "npy")
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), array.astype(dtype), strict=True)


@pytest.mark.parametrize(
    ("array", "kind"),
    [
        (np.float64([0, 1e39]), "float"),
        (np.float64([0, 2.5]), "int64"),
        (np.float64([0, np.nan]), "int32"),
        (np.float64([0, 2**63]), "int64"),
        (np.int64([0, 2**24 + 1]), "float"),
        (np.int64([0, -1]), "uint64"),
        (np.uint64([0, 2**63]), "int64"),
        (np.int64([0, 2]), "bool"),
    ],
)
def test_a_number_that_would_change_is_refused(identity, tmp_path, array, kind):
    np.save(tmp_path / "x.npy", array)
    message = refusal("run", identity(f"{kind}[n]"), "-i", tmp_path / "x.npy")
    assert "element 1" in message and f"is no {kind}" in message


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_the_arrays_of_an_archive_go_to_their_inputs(model_file, tmp_path, save):
    path, archive = model_file(SUBTRACT), tmp_path / "x.npz"
    save(archive, b=[1.0], labels=np.array([None]), a=[5.0])
    assert first_output(path, "-i", archive) == first_output(path, "--inputs", archive) == [4]
    assert 'no input is named "labels"' in onnxray("run", path, "-i", archive).stderr
    assert first_output(path, "-i", f"a={archive}:b", "-i", f"b={archive}") == [0]
    save(archive, [5.0], [1.0])
    assert first_output(path, "-i", archive) == [4]
    assert '"arr_0", "arr_1"' in refusal("run", path, "-i", f"a={archive}", "-i", "b=1")
    save(archive, anything=[5.0])
    assert first_output(path, "-i", f"a={archive}", "-i", "b=1") == [4]


def test_a_damaged_archive_is_refused(identity, tmp_path):
    np.savez(tmp_path / "x.npz", x=np.float32([7, 8]))
    whole = (tmp_path / "x.npz").read_bytes()
    for damaged in b"", whole[:-30], whole.replace(np.float32(7).tobytes(), np.float32(9).tobytes()):
        (tmp_path / "x.npz").write_bytes(damaged)
        assert "x.npz: " in refusal("run", identity("float[n]"), "-i", tmp_path / "x.npz")


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2\n3,4e3",
        "\ufeffx,y\r\n1.5, -2\r\n\r\n3, 4000\r\n,\r\n",
        "Measurements\r\rwidth,height\r1.5,-2\r3,4000\r",
        '"a","b"\n"1.5","-2"\n"3","4000"\n',
        "a;b\n1,5;-2\n3;4000\n",
        "sep=;\n1.5;-2;\n3;4000;\n",
        "a\tb\n1.5\t\u22122\n3\t4000\n",
        "# by numpy.savetxt\n1.5e+00  -2.0e+00\n3.0e+00 4.0e+03\n",
        ",0,1\n0,1.5,-2\n1,3,4000\n",
        ",a,b\nfirst,1.5,-2\nsecond,3,4000\n",
    ],
)
def test_a_table_as_people_save_it(identity, tmp_path, text):
    (tmp_path / "x.csv").write_bytes(text.encode())
    assert first_output(identity("float[n, 2]"), "-i", tmp_path / "x.csv") == [[1.5, -2], [3, 4000]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2\n3\n4,5\n", "x.csv:2: this line has 1 cell"),
        ("name,a\nfig,2\nTotal,2\n", "x.csv:3: this line may be data, or the total"),
        ("a,b\n1,2\n3,\n", "x.csv:3: column 2: the cell is empty"),
        ("1,2\n\n3,four\n", 'x.csv:3: "four" is no float'),
        ("NA,NA\n1,2\n", "x.csv:1:"),
        ("a,b\n#DIV/0!,#REF!\n1,2\n", "x.csv:2:"),
        ("a,b,kind\n1,2,rose\n", "x.csv:a,b"),
        ("1,234;2\n", 'x.csv:1: column 1: "1,234" is ambiguous'),
        ("1.234;2,5\n", '"1.234" is ambiguous'),
        ("0,1\n0.5,2\n", "x.csv:1: this line may be data"),
        ("0,1\n7,2\n", "x.csv:1: this line may be data"),
        ("1,2,3\n4,5,6\n", "2 rows of 3 columns"),
        ("1,2,3,4\n", "1 row of 4 columns"),
        ('1,2\n3,"4\n', "never closed"),
        ("a,b\n", "no row of numbers"),
        ("", "no row of numbers"),
    ],
)
def test_a_table_in_doubt_is_refused(identity, tmp_path, text, cause):
    (tmp_path / "x.csv").write_text(text)
    assert cause in refusal("run", identity("float[n, 2]"), "-i", tmp_path / "x.csv")


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("int64[n]", "1\n2\n", [1, 2]),
        ("int64[n]", "1,2\n", [1, 2]),
        ("int64", "9007199254740993\n", 9007199254740993),
        ("int64[1, n]", "1\n2\n", [[1, 2]]),
        ("int64[1, n]", "1,2\n", [[1, 2]]),
        ("int64[n, m]", "1\n2\n", [[1], [2]]),
        ("int64[b, t, f]", "1,2\n3,4\n", [[[1, 2], [3, 4]]]),
        ("int64[n, 1, 2, 1]", "1,2\n3,4\n", [[[[1], [2]]], [[[3], [4]]]]),
        ("bool[n]", "TRUE\nFalse\n", [True, False]),
        ("string[n]", 'a b\n"c, ""d"";\ne"\n', ["a b", 'c, "d";\ne']),
        ("float[n]", "id,x\nfirst,1\nsecond,2\n", [1, 2]),
    ],
)
def test_a_table_takes_the_shape_of_its_input(identity, tmp_path, kind, text, expected):
    (tmp_path / "x.csv").write_text(text)
    assert first_output(identity(kind), "-i", tmp_path / "x.csv") == expected


def test_columns_go_to_the_inputs_that_they_name(model_file, tmp_path):
    path, table = model_file(SUBTRACT), tmp_path / "x.csv"
    table.write_text('name,B,a\n"Ann\tLee",1,5\n"Bob; Jr., MD",2,9\n')
    assert first_output(path, "-i", table) == [4, 7]
    assert first_output(path, "-i", f"a={table}:b", "-i", f"b={table}:a") == [-4, -7]


def test_columns_are_chosen_by_name(identity, tmp_path):
    (tmp_path / "x.csv").write_text("a,kind,b\n1,rose,2\n3,iris,4\n")
    assert first_output(identity("float[n, 2]"), "-i", f"{tmp_path}/x.csv:b,a") == [[2, 1], [4, 3]]


def test_each_line_of_a_text_is_a_string(identity, tmp_path):
    (tmp_path / "x.txt").write_bytes(b'"Yes", he said\r\nx\r\n')
    assert first_output(identity("string[n, 1]"), "-i", tmp_path / "x.txt") == [['"Yes", he said'], ["x"]]
