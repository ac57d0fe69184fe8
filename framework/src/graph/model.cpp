#include <fmt/core.h>

#include "graph/store.h"

namespace onnxray {
namespace {

template <class Pointer, class Part> Part& own_part(const std::vector<Pointer>& parts, const Part& part) {
  const size_t id = detail::fields(part).id;
  if (id >= parts.size() || &*parts[id] != &part) throw Error("this node, value or graph belongs to another model");
  return *parts[id];
}

}  // namespace

detail::IdSpace::IdSpace(const Model& model) : scope_(fields(model).scope), root_scope_(fields(model).root_scope) {}

size_t detail::IdSpace::capacity(const Model& model, const Node* /*kind*/) { return model.node_capacity(); }

size_t detail::IdSpace::capacity(const Model& model, const Value* /*kind*/) { return model.value_capacity(); }

void detail::IdSpace::require_related(const Graph& graph) const {
  if (fields(graph).store->root_scope == root_scope_) return;
  throw Error("this node or value belongs to another model")
      .with_note("for one inside a function, take it from `Model::body_of` of a call");
}

Model::Model(Opsets opsets, int64_t ir_version) : store_(std::make_unique<detail::Store>()) {
  static std::atomic<uint64_t> model_count = 0;
  store_->root_scope = store_->scope = detail::scrambled(++model_count);
  store_->model = this;
  store_->ir_version = ir_version;
  if (auto spelled_out = opsets.extract("ai.onnx")) opsets[""] = spelled_out.mapped();
  store_->opsets = std::move(opsets);
  store_->new_graph(nullptr, "main");
}

Model::Model(Model&& other) noexcept { *this = std::move(other); }

Model& Model::operator=(Model&& other) noexcept {
  store_ = std::move(other.store_);
  if (store_) store_->model = this;
  return *this;
}

Model::~Model() = default;

const Graph& Model::graph() const { return *store_->graphs.front(); }

Graph& Model::graph() { return *store_->graphs.front(); }

std::vector<const Graph*> Model::graphs() const {
  std::vector<const Graph*> graphs;
  std::vector<bool> attached(store_->graphs.size());
  for (const auto& graph : store_->graphs) {
    const detail::GraphFields& own = detail::fields(*graph);
    attached[own.id] = own.enclosing == nullptr ||
                       (own.parent != nullptr && !own.removed && attached[detail::fields(*own.enclosing).id]);
    if (attached[own.id]) graphs.push_back(graph.get());
  }
  return graphs;
}

int64_t Model::ir_version() const { return store_->ir_version; }

void Model::set_ir_version(int64_t version) { store_->ir_version = version; }

const Opsets& Model::opsets() const { return store_->opsets; }

void Model::set_opset(std::string_view domain, int version) {
  const std::string name(detail::canonical_domain(domain));
  store_->opsets[name] = version;
  store_->opsets_as_read = false;
  for (const auto& [key, op] : store_->operators) {
    if (op->domain == name) op->opset = version;
    op->resolved = 0;
  }
}

const std::string& Model::producer() const { return store_->producer; }

const Metadata& Model::metadata() const { return store_->metadata; }

Metadata& Model::metadata() { return store_->metadata; }

const std::vector<Diagnostic>& Model::warnings() const { return store_->warnings; }

size_t Model::node_capacity() const { return store_->nodes.size(); }

size_t Model::value_capacity() const { return store_->values.size(); }

Node& Model::edit(const Node& node) { return own_part(store_->nodes, node); }

Value& Model::edit(const Value& value) { return own_part(store_->values, value); }

Graph& Model::edit(const Graph& graph) { return own_part(store_->graphs, graph); }

std::string Model::fresh_name(std::string_view hint) {
  auto& taken = store_->taken_names;
  if (taken.empty()) {
    taken.reserve(store_->values.size());
    for (const Value* value : store_->values) taken.try_emplace(value->name());
  }
  const auto [entry, is_new] = taken.try_emplace(std::string(hint.empty() ? "value" : hint));
  auto& [stem, number] = *entry;
  if (is_new) return stem;
  while (true) {
    std::string name = fmt::format("{}_{}", stem, ++number);
    if (taken.try_emplace(name).second) return name;
  }
}

}  // namespace onnxray
