#include "cpu/runtime/kernel_memory.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cpu/operators/winograd.h"
#include "onnxray/execution/block_pool.h"
#include "onnxray/flow/stages.h"
#include "onnxray/results/memory_plan.h"
#include "onnxray/results/shapes.h"

namespace onnxray::cpu {
namespace {

bool is_among(const Node& node, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, node.op_type()) > 0;
}

bool moves_elements(const Node& node) {
  return is_among(node, {"Concat", "Constant", "ConstantOfShape", "Expand", "Gather", "GatherElements", "GatherND",
                         "Pad", "Resize", "Slice", "Split", "Tile", "Transpose"});
}

/// Counts in doubles, in which no product of sizes overflows.
class KernelMemory {
 public:
  KernelMemory(Analyses& analyses, const StepMakers& table, bool allows_winograd)
      : registry_(analyses.registry()),
        model_(analyses.model()),
        shapes_(analyses.get<Shapes>()),
        plan_(analyses.get<MemoryPlan>()),
        stages_(registry_, model_),
        table_(table),
        allows_winograd_(allows_winograd),
        packed_uses_(model_) {}

  Footprint count() {
    for (const Graph* graph : model_.graphs()) {
      if (!shapes_.inference().may_run(*graph)) continue;
      for (const Node* node : graph->nodes()) add(*node);
    }
    // Constants are computed before the arena is made.
    const double scratch =
        std::max(tuned_scratch_ + reference_scratch_, constant_scratch_ - static_cast<double>(plan_.arena_bytes));
    const auto whole = [](double bytes) { return static_cast<int64_t>(std::min(bytes, 0x1p60)); };
    return {whole(weights_), whole(results_ + waiting_blocks()), whole(scratch)};
  }

 private:
  /// A tensor whose size depends on data is taken from a pool, in which a few blocks wait when they are no longer used.
  [[nodiscard]] double waiting_blocks() {
    size_t kept = execution::likely_callers();
    for (const Graph* graph : model_.graphs()) kept += graph->outputs().size() * execution::likely_callers();
    std::ranges::sort(pooled_, std::greater());
    pooled_.resize(std::min(pooled_.size(), kept));
    return std::min(std::reduce(pooled_.begin(), pooled_.end()), static_cast<double>(plan_.arena_bytes));
  }

  /// The most that a size can be; 0 if nothing bounds it.
  [[nodiscard]] double most(const Value& value, const Dim& size) const {
    const int64_t high = size.is_unknown() ? 0 : shapes_.facts(value.graph()).bounds(size).high;
    const bool is_counted = &value.graph() != &model_.graph() || plan_[value].kind != Placement::Kind::Dynamic;
    return is_counted && high != Interval::no_high ? static_cast<double>(high) : 0;
  }

  [[nodiscard]] std::vector<double> extents(const Value* value) const {
    std::vector<double> sizes;
    if (value == nullptr) return sizes;
    for (const Dim& size : shapes_.type(*value).shape.value_or(Shape())) sizes.push_back(most(*value, size));
    return sizes;
  }

  [[nodiscard]] double elements(const Value* value) const {
    double count = value != nullptr ? 1 : 0;
    for (const double size : extents(value)) count *= size;
    return count;
  }

  [[nodiscard]] double bytes(const Value* value) const {
    return value != nullptr ? elements(value) * bit_width(shapes_.type(*value).element_type) / 8 : 0;
  }

  [[nodiscard]] bool is_fixed(const Value& value) const {
    return value.initializer() || stages_[value] == Stage::Constant;
  }

  [[nodiscard]] bool is_tuned(const Node& node, const Operator& definition) const {
    const ElementType type =
        node.input(0) != nullptr ? shapes_.type(*node.input(0)).element_type : ElementType::Unknown;
    const bool has_kernel = type == ElementType::Float || !is_floating(type) || moves_elements(node) ||
                            is_among(node, {"Cast", "Elementwise", "Piecewise"});
    const bool gives_scores = node.op_type().ends_with("Attention") && node.output(3) != nullptr;
    return has_kernel && !gives_scores && table_.contains(definition.key());
  }

  void add(const Node& node) {
    const Operator* definition = registry_.find_operator(node);
    if (definition == nullptr || node.output(0) == nullptr) return;
    const bool tuned = is_tuned(node, *definition);
    if (is_fixed(*node.output(0))) {
      constant_scratch_ = std::max(constant_scratch_, reference_scratch(node, *definition));
    } else if (tuned) {
      add_packed_weights(node, *definition);
      tuned_scratch_ = std::max(tuned_scratch_, tuned_scratch(node));
    } else {
      reference_scratch_ = std::max(reference_scratch_, reference_scratch(node, *definition));
    }
    const Shape result = shapes_.type(*node.output(0)).shape.value_or(Shape());
    if (tuned && !std::ranges::all_of(result, &Dim::is_exact)) pooled_.push_back(bytes(node.output(0)));
    // Only a tuned step writes straight into the memory that the caller gets.
    for (const Value* output : node.outputs()) {
      if (!tuned && output != nullptr && output->is_output() && node.graph().parent() == nullptr)
        results_ += bytes(output);
    }
  }

  /// Each step packs its own copy. The original is let go, unless another node reads it as it is.
  void add_packed_weights(const Node& node, const Operator& definition) {
    if (!is_among(node, {"Conv", "ConvTranspose", "IntegerConv", "IntegerLinear", "Linear", "MatMulInteger",
                         "MatMulNBits", "QLinearConv", "QLinearMatMul"})) {
      return;
    }
    const Value* weights = node.input(node.op_type().starts_with("QLinear") ? 3 : 1);
    if (weights == nullptr || !is_fixed(*weights)) return;
    const bool is_last_use = ++packed_uses_[*weights] == weights->uses().size();
    const Node* maker = weights->producer();
    const double stored = maker != nullptr && maker->op_type() == "Cast" ? bytes(maker->input(0)) : 0;
    const double growth = packed_growth(node, definition, *weights);
    const bool stays_narrow = growth == 1 && 2 * stored == bytes(weights);
    weights_ += (stays_narrow ? stored : growth * bytes(weights)) - (is_last_use ? bytes(weights) + stored : 0);
  }

  [[nodiscard]] double packed_growth(const Node& node, const Operator& definition, const Value& weights) const {
    if (!allows_winograd_ || node.op_type() != "Conv") return 1;
    const NodeContext conv(node, definition);
    const std::vector<double> sizes = extents(&weights);
    const Shape result = shapes_.type(*node.output(0)).shape.value_or(Shape());
    const Winograd method =
        conv.flag("in_order") ? Winograd::None : paying_winograd(conv, Sizes(sizes.begin(), sizes.end()), result);
    if (method != Winograd::Lines) return method == Winograd::Squares ? 4 : 1;
    const double taps = elements(&weights) / (sizes[0] * sizes[1]);
    return line_points * std::ceil(taps / winograd_step) / taps;
  }

  /// A convolution pads a copy of its image, and a product packs one matrix of its right factor.
  [[nodiscard]] double tuned_scratch(const Node& node) const {
    if (is_among(node, {"Conv", "IntegerConv", "QLinearConv"})) return bytes(node.input(0));
    const std::vector<double> right = extents(node.input(1));
    return node.op_type() == "MatMul" && right.size() >= 2 ? 4 * right.back() * right[right.size() - 2] : 0;
  }

  /// Reference kernels that compute hold operands and results as doubles, and integers in twice that.
  [[nodiscard]] double reference_scratch(const Node& node, const Operator& definition) const {
    if (moves_elements(node) || definition.border || definition.gives_sizes || definition.is_view(node)) return 0;
    const bool looks_up =
        is_among(node, {"EmbedLayerNormalization", "QEmbedLayerNormalization", "GatherBlockQuantized"});
    const bool broadcasts = !definition.overwritable.empty() && node.inputs().size() == 2;
    double count = attention_scores(node, definition);
    for (const Value* input : node.inputs()) {
      if (input == nullptr || looks_up) continue;
      count += elements(broadcasts ? node.output(0) : input) * (is_floating(shapes_.type(*input).element_type) ? 1 : 2);
    }
    for (const Value* output : node.outputs()) count += elements(output);
    return count * sizeof(double);
  }

  /// An attention operator holds the scores of all heads at once, and a mask as large.
  [[nodiscard]] double attention_scores(const Node& node, const Operator& definition) const {
    if (!is_among(node, {"Attention", "QAttention", "MultiHeadAttention", "GroupQueryAttention"})) return 0;
    const NodeContext attention(node, definition);
    const std::vector<double> query = extents(node.input(0));
    if (query.size() < 3) return 0;
    const auto length_of = [](const std::vector<double>& sizes) { return sizes[sizes.size() == 4 ? 2 : 1]; };
    const auto stated =
        attention.attribute<int64_t>(attention.has_attribute("q_num_heads") ? "q_num_heads" : "num_heads", 1);
    const double heads = query.size() == 4 ? query[1] : static_cast<double>(stated);
    double keys = length_of(query);
    for (const Value* holder : {node.input(1), node.output(1)}) {
      if (const std::vector<double> sizes = extents(holder); sizes.size() >= 3)
        keys = std::max(keys, sizes.size() == 5 && holder == node.output(1) ? sizes[3] : length_of(sizes));
    }
    const bool has_mask = node.op_type() != "GroupQueryAttention" && (attention.has_input(3) || attention.has_input(5));
    return query[0] * heads * length_of(query) * keys * (has_mask ? 2 : 1);
  }

  const Registry& registry_;
  const Model& model_;
  const Shapes& shapes_;
  const MemoryPlan& plan_;
  Stages stages_;
  const StepMakers& table_;
  bool allows_winograd_;
  ValueMap<size_t> packed_uses_;
  double weights_ = 0;
  double results_ = 0;
  double tuned_scratch_ = 0;  ///< which stays in a pool
  double reference_scratch_ = 0;
  double constant_scratch_ = 0;
  std::vector<double> pooled_;
};

}  // namespace

Footprint kernel_memory(Analyses& analyses, const StepMakers& table, bool allows_winograd) {
  return KernelMemory(analyses, table, allows_winograd).count();
}

}  // namespace onnxray::cpu
