"""Attention over caches of a fixed size: for one token, in sparse blocks, and in pages."""

from dataclasses import replace
from itertools import product

import numpy as np
import onnx
import onnxruntime
from microsoft_trials import check, check_and_load, int32, node, real, softmax, whole

from text_model import shapes
from trials import Fixed, build, compare, runtime


def decoder_steps():
    name, shared = "DecoderMaskedMultiHeadAttention", {"num_heads": 2, "past_present_share_buffer": 1}
    for mask, bias in product([None, whole(np.int32, 4, 5, low=0, high=1) | int32(1, 0, 0, 0, 0)], [None, real(24)]):
        cross = real(4, 1, 8), real(4, 2, 5, 4), real(4, 2, 5, 4), mask
        yield node(name, *cross, *[None] * 6, bias, num_heads=2, scale=0.3)
        own = real(4, 1, 8), real(4, 1, 8), real(4, 1, 8), mask, real(1, 2, 1, 5), real(4, 2, 7, 4), real(4, 2, 7, 4)
        for beams in (None, None), (int32(2), whole(np.int32, 2, 2, 7, low=0, high=1)):
            yield node(name, *own, Fixed(int32(4)), *beams, bias, outputs=3, **shared)


def test_a_decoder_step(tmp_path):
    check_and_load(tmp_path, list(decoder_steps()))


def with_float_scores(model, feeds):
    """ONNX Runtime takes the type of qk from its declaration."""
    model.graph.output[3].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    return runtime(model, feeds)


def test_a_decoder_step_gives_its_scores(tmp_path):
    trials = [
        replace(trial, outputs=4, attributes=trial.attributes | {"output_qk": 1})
        for trial in decoder_steps()
        if trial.outputs == 3
    ]
    compare(tmp_path, trials, 21, with_float_scores)


def test_a_decoder_step_with_packed_inputs(tmp_path):
    parts, rest = [real(3, 1, 8) for _ in range(3)], (None, None, real(3, 2, 7, 4), real(3, 2, 7, 4), Fixed(int32(2)))
    name, common = "DecoderMaskedMultiHeadAttention", {"num_heads": 2, "past_present_share_buffer": 1, "outputs": 3}
    apart = runtime(*build([node(name, *parts, *rest, **common)], 21)[:2])
    check(tmp_path, [node(name, np.concatenate(parts, 2), None, None, *rest, expected=apart, **common)])


def with_shared_caches(model, feeds):
    """SparseAttention runs only if its presents are bound to the memory of its pasts."""
    session = onnxruntime.InferenceSession(model.SerializeToString())
    binding, attention = session.io_binding(), model.graph.node[0]
    values = {name: onnxruntime.OrtValue.ortvalue_from_numpy(array.copy()) for name, array in feeds.items()}
    for name, value in values.items():
        binding.bind_ortvalue_input(name, value)
    binding.bind_output(attention.output[0])
    for past, present in zip(attention.input[3:5], attention.output[1:], strict=True):
        binding.bind_ortvalue_output(present, values[past])
    session.run_with_iobinding(binding)
    return binding.copy_outputs_to_cpu()


def sparse_attentions():
    layouts = int32([0, 1, 3, 5, 8], [0, 1, 3, 6, 9]), int32([0, 0, 1, 1, 2, 1, 2, 3, -1], [0, 0, 1, 0, 1, 2, 0, 2, 3])
    for (count, lengths), packed, rotary in product([(55, [55, 55]), (1, [37, 37]), (3, [50, 50])], [0, 1], [0, 1, 2]):
        parts = [real(2, count, 16 * heads) for heads in (4, 2, 2)]
        yield node(
            "SparseAttention",
            *([np.concatenate(parts, 2), None, None] if packed else parts),
            *(real(2, 2, 64, 16), real(2, 2, 64, 16), *layouts, np.array(max(lengths), np.int32), int32(*lengths)),
            *([real(64, 8), real(64, 8)] if rotary else []),
            num_heads=4,
            kv_num_heads=2,
            sparse_block_size=16,
            do_rotary=int(rotary > 0),
            rotary_interleaved=int(rotary == 2),
            outputs=3,
        )


def test_sparse_attention(tmp_path):
    compare(tmp_path, list(sparse_attentions()), 21, with_shared_caches)


def test_each_sequence_of_sparse_attention_has_its_own_length(tmp_path):
    """ONNX Runtime gets this right only if each sequence runs alone."""
    trial = next(each for each in sparse_attentions() if each.inputs[0].shape[1] == 1 and each.attributes["do_rotary"])
    alone = []
    for index, length in enumerate([60, 37]):
        own = [part[index : index + 1] for part in trial.inputs[:5]]
        inputs = [*own, *trial.inputs[5:7], np.array(length, np.int32), int32(length), *trial.inputs[9:]]
        alone.append(with_shared_caches(*build([replace(trial, inputs=inputs)], 21)[:2]))
    trial.inputs[7:9] = np.array(60, np.int32), int32(60, 37)
    check(tmp_path, [replace(trial, expected=[np.concatenate(parts) for parts in zip(*alone, strict=True)])])


BOUNDS, PAST, PAGES = int32(0, 3, 3, 4), int32(2, 1, 5), int32([4, 0, -1], [6, -1, -1], [2, 5, 1])


def paged_attention(packed=False, latent=False, normalized=False, slots=None, sinks=None, **attributes):
    """Four heads of 16 over two heads, or one that is latent, and pages of three slots; with results by the formula."""
    key_heads, width = (1, 10) if latent else (2, 16)
    q, k, v = real(4, 4, 16), real(4, key_heads, 16), real(4, key_heads, 16)
    caches = [real(7, 3, key_heads, 16) for _ in range(2)]
    tables, gains = (real(9, 4), real(9, 4)), (real(16), real(16)) if normalized else (None, None)
    parts = [part.reshape(4, -1) for part in (q, k, v)]
    given = [np.concatenate(parts, 1), None, None] if packed else parts
    given += [*caches, BOUNDS, PAST, PAGES, *tables, slots, sinks, *gains]
    if latent:
        given[2] = given[4] = None
        attributes |= {"kv_cache_layout": "LATENT", "v_head_size": width, "scale": 0.25}

    owners, positions = np.array([0, 0, 0, 2]), np.array([2, 3, 4, 5])

    def prepared(x, gain):
        x = x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-6) * gain if normalized else x.copy()
        if attributes.get("do_rotary"):
            turned = x[..., attributes.get("rotary_offset", 0) :][..., :8]
            pairs = (turned[..., :4] + 1j * turned[..., 4:]) * (tables[0] + 1j * tables[1])[positions, None]
            turned[:] = np.concatenate([pairs.real, pairs.imag], -1)
        return x

    def slot(owner, position):
        return 3 * PAGES[owner, position // 3] + position % 3

    keys, values = (cache.reshape(21, key_heads, 16).copy() for cache in caches)
    targets = slot(owners, positions) if slots is None else slots
    keys[targets[targets >= 0]] = prepared(k, gains[1])[targets >= 0]
    values[targets[targets >= 0]] = v[targets >= 0]
    rows = []
    for query, owner, position in zip(prepared(q, gains[0]), owners, positions, strict=True):
        end = position + 1 if attributes.get("is_causal", 1) else positions[owners == owner].max() + 1
        seen = slot(owner, np.arange(max(position + 1 - attributes.get("local_window_size", 99), 0), end))
        own = [cache[seen].repeat(4 // key_heads, 1) for cache in (keys, keys[..., :width] if latent else values)]
        scores = np.einsum("hd,khd->hk", query, own[0]) / 4
        if cap := attributes.get("softcap"):
            scores = cap * np.tanh(scores / cap)
        shares = softmax(scores if sinks is None else np.column_stack([scores, sinks]))[:, : len(seen)]
        rows.append(np.einsum("hk,khd->hd", shares, own[1]).ravel())
    expected = [np.array(rows), *(cache.reshape(caches[0].shape) for cache in [keys, values][: 1 if latent else 2])]
    heads = {"num_heads": 4, "kv_num_heads": key_heads}
    return node("PagedAttention", *given, outputs=len(expected), expected=expected, **heads, **attributes)


def test_paged_attention(tmp_path):
    trials = [
        paged_attention(),
        paged_attention(packed=True, do_rotary=1, local_window_size=2),
        paged_attention(normalized=True, do_rotary=1, softcap=0.5, sinks=real(4)),
        paged_attention(slots=int32(14, -1, 1, 20), is_causal=0),
        paged_attention(is_causal=0, local_window_size=2),
        paged_attention(latent=True, do_rotary=1, rotary_offset=8),
    ]
    check(tmp_path, trials)


def test_a_quantized_page_keeps_its_type_and_width(annotated):
    model = annotated("""
        g (float16[n, 64] qkv, uint8[p, 16, 1, 8] k, uint8[p, 16, 1, 8] v, int32[c] bounds, int32[b] past,
           int32[b, m] table) => (y, keys, values) {
          y, keys, values = com.microsoft.PagedAttention<num_heads = 2, kv_num_heads = 1, k_quant_type = "PER_TENSOR",
              v_quant_type = "PER_TENSOR", k_cache_dtype = "int4", v_cache_dtype = "int4">(
              qkv, "", "", k, v, bounds, past, table)
        }""")
    assert [shapes(model)[name] for name in ("y", "keys")] == [["n", 32], ["p", 16, 1, 8]]
    assert model.graph.output[2].type == model.graph.input[2].type
