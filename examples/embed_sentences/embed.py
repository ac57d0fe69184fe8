"""Embeds sentences with all-MiniLM-L6-v2, and compares the first with the others. Needs huggingface_hub, tokenizers."""

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Padding, Tokenizer

import onnxray

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
sentences = ["A cat sleeps on the sofa.", "The kitten is napping on a couch.", "Interest rates rose again."]

tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()
encodings = tokenizer.encode_batch(sentences, padding=Padding())
ids = np.array([encoding.ids for encoding in encodings], dtype=np.int64)
mask = np.array([encoding.attention_mask for encoding in encodings], dtype=np.int64)

session = onnxray.Session.from_path(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
outputs = session.run({"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})

embeddings = (outputs["last_hidden_state"] * mask[..., None]).sum(axis=1)
embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
for sentence, similarity in zip(sentences, embeddings @ embeddings[0], strict=True):
    print(f"{similarity:5.2f}  {sentence}")
