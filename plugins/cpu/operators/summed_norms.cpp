// ONNX Runtime's layer normalizations of a sum: with a skip connection, and of embeddings.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "cpu/operators/loops.h"
#include "cpu/operators/operators.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::cpu {
namespace {

StepFunction make_skip_norm(StepBuilder& node, bool centers) {
  if (node.output_type() != ElementType::Float || node.has_output(1) || node.has_output(2) || !node.may_approximate())
    return {};
  return [centers, epsilon = node.attribute<float>("epsilon")](const Call& call) {
    const Slot& x = call.input(0);
    const Slot& skip = call.input(1);
    const float* bias = call.input(centers ? 4 : 3).as();
    const Normalization how{call.input(2).as(), centers ? call.input(3).as() : nullptr, epsilon, centers};
    const int64_t length = x.shape.back();
    call.pool.split(x.size / length, 5 * length, [&](int64_t begin, int64_t end) {
      for (int64_t at = begin * length; at < end * length; at += length) {
        float* sum = call.output(is_given(call.output(3)) ? 3 : 0).as() + at;
        combine(call.kernels(), Operation::Add, x.as() + at, skip.as() + at % skip.size, sum, length);
        if (bias != nullptr) combine(call.kernels(), Operation::Add, sum, bias, sum, length);
        call.kernels().normalize(sum, how, call.output().as() + at, length);
      }
    });
  };
}

namespace embedding {
enum : size_t { ids, segment_ids, words, positions, segments, gamma, beta, mask, position_ids };

/// For each token, its row in one of the tables.
Sizes rows_of(const Call& call, size_t table, int64_t count) {
  const Sizes tokens(call.input(ids).shape.begin(), call.input(ids).shape.end());
  const Slot& given = call.input(table == words ? ids : table == positions ? position_ids : segment_ids);
  Sizes rows = is_given(given) ? ops::broadcast_to(tensor_of(given), tokens).to_vector<int64_t>()
                               : ops::strided_offsets(tokens, {0, table == positions ? 1 : 0});
  for (const int64_t row : rows) {
    if (row < 0 || row >= count)
      throw Error(fmt::format("index {} is outside the {} rows of input {}", row, count, table));
  }
  return rows;
}

void run(const Call& call, const std::map<size_t, Weights>& given, float epsilon) {
  const int64_t length = call.output().shape[2];
  std::vector<std::pair<const std::byte*, Sizes>> tables;
  tables.reserve(given.size());
  for (const auto& [input, table] : given) tables.emplace_back(table.data(), rows_of(call, input, table.shape()[0]));
  const Normalization how{call.input(gamma).as(), call.input(beta).as(), epsilon, true};
  call.pool.split(call.input(ids).size, 6 * length, [&](int64_t begin, int64_t end) {
    std::vector<float> row(length);  // a table may be unaligned
    for (int64_t token = begin; token < end; ++token) {
      float* sum = call.output(is_given(call.output(2)) ? 2 : 0).as() + token * length;
      std::fill_n(sum, length, 0.0F);
      for (const auto& [table, rows] : tables) {
        std::memcpy(row.data(), table + 4 * rows[token] * length, 4 * length);
        combine(call.kernels(), Operation::Add, sum, row.data(), sum, length);
      }
      call.kernels().normalize(sum, how, call.output().as() + token * length, length);
    }
  });
  const Sizes marks = is_given(call.input(mask)) ? tensor_of(call.input(mask)).to_vector<int64_t>() : Sizes();
  const int64_t width = std::ssize(marks) / call.input(ids).shape[0];
  for (int64_t row = 0; row < call.output(1).size; ++row) {
    call.output(1).as<int32_t>()[row] =
        static_cast<int32_t>(std::count(marks.begin() + row * width, marks.begin() + (row + 1) * width, 1));
  }
}

}  // namespace embedding

StepFunction make_embedding(StepBuilder& node) {
  if (node.output_type() != ElementType::Float || !node.may_approximate()) return {};
  // The tables stay in their file, and only the rows that are asked for come into memory.
  std::map<size_t, Weights> tables;
  for (const size_t input : {embedding::words, embedding::positions, embedding::segments}) {
    if (node.has_input(input) && !node.has_weights(input)) return {};
    if (node.has_input(input)) tables.emplace(input, node.take(input));
  }
  return
      [tables, epsilon = node.attribute<float>("epsilon")](const Call& call) { embedding::run(call, tables, epsilon); };
}

}  // namespace

void add_summed_norms(StepMakers& table) {
  table["com.microsoft:SkipLayerNormalization"] = [](StepBuilder& node) { return make_skip_norm(node, true); };
  table["com.microsoft:SkipSimplifiedLayerNormalization"] = [](StepBuilder& node) {
    return make_skip_norm(node, false);
  };
  table["com.microsoft:EmbedLayerNormalization"] = make_embedding;
}

}  // namespace onnxray::cpu
