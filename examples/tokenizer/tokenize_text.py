"""Runs a tokenizer whose operator is in the library of onnxruntime-extensions."""

import onnx
import onnxruntime_extensions

import onnxray

VOCABULARY = "\n".join(["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]", "un", "##want", "##ed", "cat"])
model = onnx.parser.parse_model(f"""
<ir_version: 10, opset_import: ["ai.onnx.contrib" : 1]>
tokenizer (string[1] text) => (int64[n] ids) {{
  ids, kinds, mask = ai.onnx.contrib.BertTokenizer <vocab_file = "{VOCABULARY}", do_lower_case = 1> (text)
}}""")

registry = onnxray.Registry()
registry.load_plugin(onnxruntime_extensions.get_library_path())
session = onnxray.Session.from_bytes(model.SerializeToString(), registry=registry)
print(session.run({"text": ["Unwanted cat"]})["ids"])
