// Rewrites that keep one of several equal things. They compare within each graph.

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <map>
#include <unordered_map>

#include "onnxray/stored_bytes.h"
#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

template <class T> std::string_view bytes_of(std::span<const T> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

size_t hash_of_bytes(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

/// Weights are read this much at a time, as all of them may not fit into memory.
constexpr size_t chunk_bytes = size_t{1} << 20U;

/// Of the first `most` bytes; nothing if they cannot be read.
std::optional<size_t> hash_of_weight(const StoredTensor& weight, uint64_t most = UINT64_MAX) try {
  size_t hash = 0;
  for (uint64_t done = 0; done < most; done += chunk_bytes) {
    const std::string chunk = copy_stored_bytes(weight, done, std::min<uint64_t>(most, chunk_bytes));
    boost::hash_combine(hash, hash_of_bytes(chunk));
    if (chunk.size() < chunk_bytes) break;
  }
  return hash;
} catch (const Error&) {
  return std::nullopt;
}

/// Bit for bit, so that 0 and -0 differ and a NaN equals itself.
bool same_content(const TensorPtr& a, const TensorPtr& b) try {
  if (a == b) return true;
  if (a->element_type() != b->element_type() || a->shape() != b->shape()) return false;
  if (a->element_type() == ElementType::String) {
    return std::ranges::equal(a->load().data<std::string>(), b->load().data<std::string>());
  }
  for (uint64_t done = 0;; done += chunk_bytes) {
    const std::string chunk = copy_stored_bytes(*a, done, chunk_bytes);
    if (chunk != copy_stored_bytes(*b, done, chunk_bytes)) return false;
    if (chunk.size() < chunk_bytes) return true;
  }
} catch (const Error&) {
  return false;
}

/// The bytes of a number, a string or a list of numbers; nothing for other kinds.
std::optional<std::string_view> plain_bytes(const AttributeValue& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return bytes_of<int64_t>({integer, 1});
  if (const auto* real = std::get_if<float>(&value)) return bytes_of<float>({real, 1});
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* integers = std::get_if<Integers>(&value)) return bytes_of<int64_t>(*integers);
  if (const auto* reals = std::get_if<std::vector<float>>(&value)) return bytes_of<float>(*reals);
  return std::nullopt;
}

bool same_attribute(const AttributeValue& a, const AttributeValue& b) {
  using Texts = std::vector<std::string>;
  if (a.index() != b.index()) return false;
  if (const auto* tensor = std::get_if<TensorPtr>(&a)) return same_content(*tensor, std::get<TensorPtr>(b));
  if (const auto* texts = std::get_if<Texts>(&a)) return *texts == std::get<Texts>(b);
  return plain_bytes(a) && plain_bytes(a) == plain_bytes(b);
}

size_t hash_of_node(const Node& node) {
  size_t hash = hash_of_bytes(node.op_type());
  boost::hash_combine(hash, &node.graph());
  for (const Value* input : node.inputs()) boost::hash_combine(hash, input);
  for (const Attribute& attribute : node.attributes()) {
    const auto* stored = std::get_if<TensorPtr>(&attribute.value);
    const Tensor* tensor = stored == nullptr ? nullptr : try_load(*stored);
    hash += hash_of_bytes(tensor != nullptr ? bytes_of(tensor->bytes()) : plain_bytes(attribute.value).value_or(""));
  }
  return hash;
}

bool computes_the_same(const Node& a, const Node& b) {
  const auto is_omitted = [](const Value* value) { return value == nullptr; };
  return &a.graph() == &b.graph() && a.op_type() == b.op_type() && a.domain() == b.domain() &&
         a.overload() == b.overload() && std::ranges::equal(a.inputs(), b.inputs()) &&
         std::ranges::equal(a.outputs(), b.outputs(), {}, is_omitted, is_omitted) &&
         a.attributes().size() == b.attributes().size() &&
         std::ranges::all_of(a.attributes(), [&](const Attribute& attribute) {
           const Attribute* other = b.find_attribute(attribute.name);
           return other != nullptr && same_attribute(attribute.value, other->value);
         });
}

void merge_equal_weights(RewriteContext& context, const std::vector<const Value*>& weights) {
  // Most weights differ from all others at their start, and are read no further.
  const auto start_of = [](const Value* weight) { return hash_of_weight(*weight->initializer(), 4096); };
  std::unordered_map<size_t, size_t> starts;
  for (const Value* weight : weights) {
    if (const std::optional<size_t> start = start_of(weight)) ++starts[*start];
  }
  std::unordered_map<size_t, std::vector<const Value*>> kept;
  for (const Value* weight : weights) {
    const std::optional<size_t> start = start_of(weight);
    if (!start || starts[*start] == 1) continue;
    std::vector<const Value*>& candidates = kept[hash_of_weight(*weight->initializer()).value_or(0)];
    const auto equal = std::ranges::find_if(
        candidates, [&](const Value* other) { return same_content(other->initializer(), weight->initializer()); });
    if (equal == candidates.end() || weight->is_output()) {
      candidates.push_back(weight);
      continue;
    }
    context.model().edit(*weight).replace_uses_with(**equal);
    context.model().edit(weight->graph()).remove(*weight);
    context.count_change();
  }
}

}  // namespace

void merge_initializers(RewriteContext& context) {
  for (const Graph* graph : context.model().graphs()) {
    // A weight with a shape of its own is never read.
    std::map<std::pair<ElementType, Sizes>, std::vector<const Value*>> groups;
    for (const Value* weight : graph->initializers()) {
      if (!weight->is_fixed_initializer() || !weight->is_used()) continue;
      // ONNX Runtime may convert each node's int8 weights and zero point to uint8, and fails if two nodes share one.
      if (weight->initializer()->element_type() == ElementType::Int8) continue;
      groups[{weight->initializer()->element_type(), weight->initializer()->shape()}].push_back(weight);
    }
    for (const auto& [kind, weights] : groups) {
      if (weights.size() > 1) merge_equal_weights(context, weights);
    }
  }
}

void merge_nodes(RewriteContext& context) {
  // A graph's output may need an Identity, which the model must import and which takes only tensors in old opsets.
  const auto must_stay = [&](const Value* output) {
    return output != nullptr && output->is_output() &&
           (!context.model().opsets().contains("") || !context[*output].type.is_tensor() ||
            output->producer()->op_type() == "Identity");
  };
  std::unordered_map<size_t, std::vector<const Node*>> kept;
  for_each_node(context, [&](const Node& node) {
    const Operator* definition = context.registry().find_operator(node);
    if (definition == nullptr || node.outputs().empty() || !node.subgraphs().empty()) return false;
    if (!definition->is_deterministic(node)) return false;
    std::vector<const Node*>& candidates = kept[hash_of_node(node)];
    for (const Node* earlier : candidates) {
      if (earlier->is_removed() || !computes_the_same(*earlier, node)) continue;
      return std::ranges::none_of(node.outputs(), must_stay) &&
             bypass(context, node, {earlier->outputs().begin(), earlier->outputs().end()});
    }
    candidates.push_back(&node);
    return false;
  });
}

}  // namespace onnxray::rewrites
