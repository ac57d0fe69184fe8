// Rotary embeddings.

#include <fmt/format.h>

#include <algorithm>

#include "cpu/operators/attention.h"
#include "cpu/operators/operators.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::cpu {
namespace {

bool has_float_tables(const StepBuilder& node, size_t cosines) {
  return node.type(0) == ElementType::Float && node.type(cosines) == ElementType::Float &&
         node.type(cosines + 1) == ElementType::Float && node.may_approximate();
}

StepFunction make_rotation(StepBuilder& node) {
  if (!has_float_tables(node, 1)) return {};
  return [heads = node.attribute<int64_t>("num_heads", 0), turned = node.attribute<int64_t>("rotary_embedding_dim"),
          interleaved = node.flag("interleaved")](const Call& call) {
    const Heads x = Heads::of(call.input(0), heads);
    const Slot& table = call.input(1);
    const Rotation rotation{table.as(),
                            call.input(2).as(),
                            table.size / table.shape.back(),
                            table.shape.back(),
                            (turned == 0 ? x.size : turned) / 2,
                            interleaved};
    const Sizes tokens = {x.batch, x.length};
    const Sizes positions =
        is_given(call.input(3))
            ? ops::broadcast_to(tensor_of(call.input(3)), tokens).to_vector<int64_t>()
            : ops::strided_offsets(tokens, ops::broadcast_strides({table.shape[0], table.shape[1]}, 2));
    rotation.apply(call.pool, x, positions, Heads::of(call.output(), heads));
  };
}

StepFunction make_runtime_rotation(StepBuilder& node) {
  if (!has_float_tables(node, 2)) return {};
  return [stated = node.attribute<int64_t>("num_heads", 0), turned = node.attribute<int64_t>("rotary_embedding_dim"),
          interleaved = node.flag("interleaved")](const Call& call) {
    const Slot& table = call.input(2);
    const int64_t pairs = turned > 0 ? turned / 2 : table.shape[1];
    const int64_t heads = turned > 0 ? stated : call.input(0).shape.back() / (2 * pairs);
    const Heads x = Heads::of(call.input(0), heads);
    Sizes positions = tensor_of(call.input(1)).to_vector<int64_t>();
    if (call.input(1).shape.size() < 2) {
      const int64_t offset = positions[0];
      positions = ops::strided_offsets({x.batch, x.length}, {0, offset < table.shape[0] ? 1 : 0}, offset);
    }
    // A row has as many elements as pairs turn, however wide the tables are.
    const Rotation rotation{table.as(), call.input(3).as(), table.shape[0], pairs, pairs, interleaved};
    rotation.apply(call.pool, x, positions, Heads::of(call.output(), heads));
  };
}

}  // namespace

void Rotation::apply(const ThreadPool& pool, const Heads& from, const Sizes& positions, const Heads& to) const {
  if (from.heads * from.size == 0) return;
  pool.split(from.batch * from.length, 2 * from.heads * from.size, [&](int64_t begin, int64_t end) {
    for (int64_t token = begin; token < end; ++token) {
      const int64_t position = positions[token];
      if (position < 0 || position >= rows)
        throw Error(fmt::format("position {} is outside the {} rows of the rotary tables", position, rows));
      for (int64_t head = 0; head < from.heads; ++head) {
        const float* x = from.at(token / from.length, head, token % from.length);
        float* y = to.at(token / from.length, head, token % from.length);
        pool.kernels().rotate(x, cosines + position * stride, sines + position * stride, pairs, interleaved, y);
        std::copy(x + 2 * pairs, x + from.size, y + 2 * pairs);
      }
    }
  });
}

void add_rotary(StepMakers& table) {
  table["ai.onnx:RotaryEmbedding"] = make_rotation;
  table["com.microsoft:RotaryEmbedding"] = make_runtime_rotation;
}

}  // namespace onnxray::cpu
