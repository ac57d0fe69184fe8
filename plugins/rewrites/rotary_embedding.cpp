// `x * cos + rotate_half(x) * sin` into RotaryEmbedding, which takes one half of each table.

#include "node_writer.h"
#include "onnxray/rewrite/turns.h"

namespace onnxray::rewrites {
namespace {

constexpr int longest_path_to_table = 12;

bool rows_repeat(const std::vector<double>& table, int64_t width) {
  for (auto row = table.begin(); row != table.end(); row += static_cast<std::ptrdiff_t>(width)) {
    const auto middle = row + static_cast<std::ptrdiff_t>(width / 2);
    if (!std::equal(row, middle, middle)) return false;
  }
  return true;
}

/// Whether its last axis has `width` elements, of which the second half repeats the first.
bool has_equal_halves(const RewriteContext& context, const Value* table, int64_t width, int depth = 0) {
  static const Pattern doubled =
      Pattern("y = Concat<axis=axis>(half, half)").where("axis == -1 or axis == rank(y) - 1");
  static const std::array row_by_row = {
      Pattern("Cos(x) | Sin(x) | Cast<...>(x) | Expand(x, _) | Reshape<...>(x, _) | Slice(x, ...) | Squeeze(x, _?) | "
              "Unsqueeze(x, _)"),
      Pattern("Mul(x, factor)").where("size(factor) == 1"),
      Pattern("Gather<axis=axis>(x, _)").where("axis != -1 and axis != rank(x) - 1")};
  const Shape* shape = shape_of(context, table);
  if (shape == nullptr || shape->empty() || shape->back() != width || depth == longest_path_to_table) return false;
  if (const auto numbers = constant_reals(context, table)) return rows_repeat(*numbers, width);
  return doubled.match(context, table) || std::ranges::any_of(row_by_row, [&](const Pattern& step) {
           const std::optional<Match> match = step.match(context, table);
           return match && has_equal_halves(context, (*match)["x"], width, depth + 1);
         });
}

/// Whether `part` is the half of the last axis of `x` with this number. Both have four axes.
bool is_half(const RewriteContext& context, const Value* part, const Value* x, int64_t number) {
  const Node* node = part->producer();
  const Shape* shape = shape_of(context, part);
  const int64_t half = shape_of(context, x)->back().integer() / 2;
  if (node == nullptr || node->input(0) != x || shape == nullptr || shape->back() != half) return false;
  // Only a Split of the last axis shortens that.
  if (is_op(context, node, "Split")) return node->outputs().size() == 2 && node->output(number) == part;
  if (!is_op(context, node, "Slice")) return false;
  const auto list = [&](size_t input) { return known_integers(context, node->input(input)); };
  return (list(1) == Integers{number * half} || list(1) == Integers{(number - 2) * half}) &&
         (list(3) == Integers{3} || list(3) == Integers{-1}) && (node->input(4) == nullptr || list(4) == Integers{1});
}

bool is_rotation(Match& match) {
  const RewriteContext& context = match.context();
  if (!is_half(context, match["first"], match["x"], 0) || !is_half(context, match["second"], match["x"], 1))
    return match.refuse("the parts that change places are not the halves of the last axis");
  for (const Value* table : {match["cos"], match["sin"]}) {
    if (!has_equal_halves(context, table, match.shape("x")->back().integer()))
      return match.refuse("the halves of " + in_quotes(table->name()) + " are not proved equal");
  }
  return true;
}

bool write_rotary_embedding(Match& match) {
  const RewriteContext& context = match.context();
  const NodeWriter add(context.model(), match.root());
  const Value* x = match["x"];
  if (!same_shape(context, match.root(), x, match["y"])) x = add("Expand", {x, add("Shape", {match["cos"]})});
  const Value* target = add.join({add.sizes(x, 0, 1), add.sizes(x, 2, 3), add.integers({1})});
  const auto half_of = [&](const char* table) {
    const int64_t half = match.shape("x")->back().integer() / 2;
    const Value* rows = add("Slice", {match[table], add.integers({0}), add.integers({half}), add.integers({-1})});
    if (match.shape(table)->size() > 2) rows = add("Squeeze", {rows, add.integers({-3})});
    return add("Expand", {rows, target});
  };
  const Value* cos = half_of("cos");
  become(context.model(), match.root(), "RotaryEmbedding", {x, cos, half_of("sin")});
  return true;
}

}  // namespace

void fuse_rotary_embedding(RewriteContext& context) {
  if (waits_for_others(context)) return;
  Pattern("y = Add(Mul(x, cos), Mul(Concat<axis=axis>(Neg(second), first), sin)); y")
      .where(can_write_all({"RotaryEmbedding", "Concat", "Expand", "Shape", "Slice", "Squeeze"}))
      .where("(type(x) == 'float' or type(x) == 'float16') and rank(x) == 4 and (axis == -1 or axis == 3)")
      .where("is_fixed(shape(x)[3]) and shape(x)[3] > 0 and shape(x)[3] % 2 == 0")
      .where("shape(cos) == shape(sin) and rank(cos) <= 4")
      .where("rank(cos) < 3 or shape(cos)[-3] == 1")
      .where(is_rotation)
      .replace(write_rotary_embedding)
      .apply(context);
}

}  // namespace onnxray::rewrites
