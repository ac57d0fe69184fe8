- domain: vendor
  name: PagedAttention
  attributes: {num_heads: int}
  inputs:
    query: T[tokens, num_heads*head]
    key: T[tokens, kv_heads*head]?
    value: T[tokens, kv_heads*head]?
    key_cache: T[blocks, block, kv_heads, head]
    value_cache: T[blocks, block, kv_heads, head]
    block_table: int32[_, _]
    slopes: float[num_heads]?
  require: num_heads % kv_heads == 0
  outputs:
    output: T[tokens, num_heads*head]
    new_keys: T[blocks, block, kv_heads, head]?
    new_values: T[blocks, block, kv_heads, head]?
  in_place: {new_keys: key_cache, new_values: value_cache}

- domain: ai.onnx.contrib
  name: BertTokenizer
  attributes:
    vocab_file: string
    do_lower_case: int?
    max_length: {type: int, default: -1}
  inputs:
    text: string[_]
  outputs:
    ids: int64[tokens <= _]  # no shape tells how long a text is
    token_types: int64[tokens]
    mask: int64[tokens]
  cases:
    - when: max_length > 0
      outputs: {ids: "int64[tokens <= max(max_length, 3)]"}
    - when: max_length <= 0
  deterministic: true
