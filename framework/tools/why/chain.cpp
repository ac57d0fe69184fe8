#include "why/chain.h"

#include <algorithm>

#include "onnxray/flow/walk.h"
#include "onnxray/registry.h"

namespace onnxray::tools {
namespace {

void add_new_symbols(std::vector<Dim>& symbols, const std::vector<Dim>& more) {
  for (const Dim& symbol : more) {
    if (std::find(symbols.begin(), symbols.end(), symbol) == symbols.end()) symbols.push_back(symbol);
  }
}

/// A value's shape, or the sizes that it holds.
struct Aspect {
  const Value* value;
  bool elements;
};

class ChainTracer {
 public:
  ChainTracer(const Registry& registry, const Shapes& shapes, const Model& model)
      : registry_(registry), shapes_(shapes), positions_(model) {
    size_t next = 0;
    number_values(model.graph(), next);
  }

  std::vector<Link> trace(const Value& value) {
    const Aspect start{&value, !symbols_of({&value, true}).empty()};
    want(start, symbols_of(start));
    std::vector<Link> links;
    while (!pending_.empty()) {  // latest first, so that all that is wanted of a value is known by its turn
      const auto [aspect, wanted] = pending_.extract(std::prev(pending_.end())).mapped();
      Link link{aspect.value, aspect.elements};
      while (const Value* earlier =
                 unchanged_source({link.same_as != nullptr ? link.same_as : link.value, aspect.elements})) {
        link.run.push_back((link.same_as != nullptr ? link.same_as : link.value)->producer());
        link.same_as = earlier;
        if (pending_.contains(key_of({earlier, aspect.elements}))) break;
      }
      if (link.same_as != nullptr) {
        want({link.same_as, aspect.elements}, wanted);
      } else {
        follow_suppliers(aspect, wanted);
      }
      if (links.empty() || links.back().value != link.value) links.push_back(std::move(link));
    }
    std::reverse(links.begin(), links.end());
    return links;
  }

 private:
  using Key = std::pair<size_t, bool>;

  void number_values(const Graph& graph, size_t& next) {
    for (const Value* weight : graph.initializers()) positions_[*weight] = next++;
    for (const Value* input : graph.inputs()) positions_[*input] = next++;
    for (const Node* node : graph.nodes()) {
      for (const Graph* subgraph : node->subgraphs()) number_values(*subgraph, next);
      for (const Value* output : node->outputs()) {
        if (output != nullptr) positions_[*output] = next++;
      }
    }
  }

  [[nodiscard]] Key key_of(const Aspect& aspect) const { return {positions_[*aspect.value], aspect.elements}; }

  void want(const Aspect& aspect, const std::vector<Dim>& symbols) {
    add_new_symbols(pending_.try_emplace(key_of(aspect), aspect, std::vector<Dim>()).first->second.second, symbols);
  }

  [[nodiscard]] std::vector<Dim> symbols_of(const Aspect& aspect) const {
    if (!aspect.elements) return symbols_in(shapes_.type(*aspect.value));
    std::vector<Dim> symbols;
    for (const Fraction& element : shapes_[*aspect.value].elements)
      add_new_symbols(symbols, element.numerator.symbols());
    return symbols;
  }

  [[nodiscard]] bool is_fixed(const Value& value) const { return value.initializer() || shapes_[value].content; }

  [[nodiscard]] bool are_alike(const Aspect& aspect, const Value& other) const {
    const Inferred& a = shapes_[*aspect.value];
    const Inferred& b = shapes_[other];
    if (!aspect.elements) return a.type.shape && a.type.shape == b.type.shape;
    return std::equal(a.elements.begin(), a.elements.end(), b.elements.begin(), b.elements.end(),
                      [](const Fraction& x, const Fraction& y) {
                        return x.numerator == y.numerator && x.denominator == y.denominator;
                      });
  }

  /// The input from which the producer takes the aspect as it is, or null. Of several, the earliest: it skips most.
  [[nodiscard]] const Value* unchanged_source(const Aspect& aspect) const {
    const Node* node = aspect.value->producer();
    const Operator* definition = node == nullptr ? nullptr : registry_.find_operator(*node);
    if (definition == nullptr || definition->border) return nullptr;
    const Value* source = nullptr;
    for (size_t i = 0; i < node->inputs().size(); ++i) {
      const Value* input = node->input(i);
      if (input == nullptr || is_fixed(*input) || !are_alike(aspect, *input)) continue;
      if (definition->size_inputs.contains(i) || (definition->gives_sizes && definition->shape_only_inputs.contains(i)))
        continue;
      if (source == nullptr || positions_[*input] < positions_[*source]) source = input;
    }
    return source;
  }

  /// What may have supplied the aspect, the likeliest first.
  [[nodiscard]] std::vector<Aspect> candidates(const Aspect& aspect) const {
    std::vector<const Value*> sources = handed_to(registry_, *aspect.value);
    std::erase_if(sources, [&](const Value* source) { return positions_[*source] >= positions_[*aspect.value]; });
    std::vector<Aspect> list;
    if (const Node* node = aspect.value->producer()) {
      const Operator* definition = registry_.find_operator(*node);
      for (size_t i = 0; i < node->inputs().size(); ++i) {
        if (node->input(i) == nullptr) continue;
        const bool gives_size = definition != nullptr && definition->size_inputs.contains(i);
        if (gives_size) {
          list.push_back({node->input(i), true});
        } else {
          sources.push_back(node->input(i));
        }
      }
    }
    for (const bool elements : {aspect.elements, !aspect.elements}) {
      for (const Value* source : sources) list.push_back({source, elements});
    }
    return list;
  }

  void follow_suppliers(const Aspect& aspect, std::vector<Dim> wanted) {
    const std::vector<Aspect> list = candidates(aspect);
    bool followed = false;
    for (const Aspect& candidate : list) {
      std::vector<Dim> supplied = symbols_of(candidate);
      std::erase_if(supplied, [&](const Dim& symbol) { return std::erase(wanted, symbol) == 0; });
      if (supplied.empty()) continue;
      want(candidate, supplied);
      followed = true;
    }
    if (followed || aspect.elements) return;
    const auto data = std::find_if(list.begin(), list.end(), [&](const Aspect& candidate) {
      return !candidate.elements && !is_fixed(*candidate.value);
    });
    if (data != list.end()) want(*data, symbols_of(*data));
  }

  const Registry& registry_;
  const Shapes& shapes_;
  ValueMap<size_t> positions_;
  /// The aspects that are yet to be explained, with the symbols that are wanted of each.
  std::map<Key, std::pair<Aspect, std::vector<Dim>>> pending_;
};

}  // namespace

const Shape* innermost_shape(const Type& type) {
  if (type.inner) return innermost_shape(*type.inner);
  return type.shape ? &*type.shape : nullptr;
}

std::vector<Dim> symbols_in(const Type& type) {
  std::vector<Dim> symbols;
  if (const Shape* shape = innermost_shape(type)) {
    for (const Dim& dim : *shape) add_new_symbols(symbols, dim.symbols());
  }
  return symbols;
}

std::vector<const Value*> handed_to(const Registry& registry, const Value& value) {
  const Node* node = value.is_input() ? value.graph().parent() : value.producer();
  std::vector<const Value*> sources;
  if (node == nullptr || !node->has_subgraphs()) return sources;
  for (const auto& [from, to] : border_of(registry, *node).forwarded) {
    if (to == &value && &from->graph().model() == &value.graph().model()) sources.push_back(from);
  }
  return sources;
}

std::vector<Link> shape_chain(const Registry& registry, const Shapes& shapes, const Value& value) {
  return ChainTracer(registry, shapes, value.graph().model()).trace(value);
}

}  // namespace onnxray::tools
