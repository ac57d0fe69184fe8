#pragma once

#include <unordered_map>

#include "onnxray/graph.h"

namespace onnxray {
namespace detail {

/// Which model's ids a map is for.
class ONNXRAY_API IdSpace {
 protected:
  IdSpace() = default;
  explicit IdSpace(const Model& model);

  static size_t capacity(const Model& model, const Node* /*kind*/);
  static size_t capacity(const Model& model, const Value* /*kind*/);
  template <class Key> static uint64_t scope_of(const Key& key) { return key.fields_.scope; }
  /// Throws Error unless `graph` is in the model, in a clone of it, or in the body of one of its calls.
  void require_related(const Graph& graph) const;

  uint64_t scope_ = 0;
  uint64_t root_scope_ = 0;
};

}  // namespace detail

/// A T for each node or each value of a model and its clones, in subgraphs and in the bodies of calls too.
/// A key of any other model is an Error.
template <class Key, class T> class IdMap : detail::IdSpace {
 public:
  IdMap() = default;
  explicit IdMap(const Model& model, const T& initial = {})
      : IdSpace(model), initial_{initial}, slots_(capacity(model, static_cast<const Key*>(nullptr)), initial_) {}

  const T& operator[](const Key& key) const { return (is_own(key) ? slots_[key.id()] : other_slot(key)).content; }
  T& operator[](const Key& key) { return (is_own(key) ? slots_[key.id()] : other_slot(key)).content; }

 private:
  struct Slot {  // keeps std::vector<bool> away
    T content;
  };

  [[nodiscard]] bool is_own(const Key& key) const { return scope_of(key) == scope_ && key.id() < slots_.size(); }
  [[nodiscard, gnu::noinline]] const Slot& other_slot(const Key& key) const {
    require_related(key.graph());
    if (scope_of(key) == scope_) return slots_.at(key.id());
    const auto body = bodies_.find(scope_of(key));
    return body == bodies_.end() ? initial_ : body->second.at(key.id());
  }
  [[gnu::noinline]] Slot& other_slot(const Key& key) {
    require_related(key.graph());
    if (scope_of(key) == scope_) return slots_.at(key.id());
    return bodies_.try_emplace(scope_of(key), capacity(key.graph().model(), &key), initial_).first->second.at(key.id());
  }

  Slot initial_ = {};
  std::vector<Slot> slots_;
  std::unordered_map<uint64_t, std::vector<Slot>> bodies_;
};

template <class T> using NodeMap = IdMap<Node, T>;
template <class T> using ValueMap = IdMap<Value, T>;

}  // namespace onnxray
