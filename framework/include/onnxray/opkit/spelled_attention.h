#pragma once

// Finds attention that a model spells out, for the backends' fusion and for `prepare`.

#include <array>

#include "onnxray/pattern.h"

namespace onnxray::fusion {

/// A tensor of [batch, heads, length, size], whose axis i is the axis `axes[i]` of `value`, times `factor`.
struct Heads {
  const Value* value;
  Sizes axes;
  double factor = 1;

  [[nodiscard]] bool is_direct() const { return axes[0] == 0 && axes[3] == 3; }
};

enum class Role : uint8_t { Queries, Keys, Values };

/// The scores are `scale` times the products of queries and keys. Batch and heads may broadcast.
struct AttentionOperands {
  std::array<Heads, 3> heads;  ///< by Role
  double scale;
};

/// Matches `y = MatMul(weights, v)` on floats, where `weights` has four axes and is the Softmax of the formula `logits`
/// along the last. `cleaned` is there if weights that are NaN become 0. `result` is the outermost formula.
ONNXRAY_API Pattern attention_pattern(const std::string& logits, const std::string& result = "y");

/// For a match of that pattern. Nothing unless `scores` is a scaled product of tensors with four axes, and read once.
ONNXRAY_API std::optional<AttentionOperands> attention_operands(const Match& match, const Value* scores);

/// The earliest form of the tensor that `is_direct`, or else the given one. It lies before Transposes, the scaling of
/// queries and keys, and the repetition of keys and values for a group of queries.
ONNXRAY_API Heads trace_back(const RewriteContext& context, Heads heads, Role role);

}  // namespace onnxray::fusion
