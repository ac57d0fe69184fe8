// A graph's names: a hash table with linear probing, at most half full. It holds ids, so it needs no copy of a name.

#include <bit>

#include "graph/store.h"

namespace onnxray::detail {
namespace {

uint32_t hash_of_name(std::string_view name) { return std::hash<std::string_view>()(name); }

/// The slot that has `name`, or the free one where it would go.
size_t slot_of_name(const GraphFields& graph, std::string_view name, uint32_t hash) {
  const size_t mask = graph.names.size() - 1;
  for (size_t at = hash & mask;; at = (at + 1) & mask) {
    const NameSlot& slot = graph.names[at];
    if (slot.id_after == 0 || (slot.hash == hash && graph.store->values[slot.id_after - 1]->name() == name)) return at;
  }
}

Value* find_hashed(const GraphFields& graph, std::string_view name, uint32_t hash) {
  if (graph.names.empty()) return nullptr;
  const uint32_t id_after = graph.names[slot_of_name(graph, name, hash)].id_after;
  return id_after == 0 ? nullptr : graph.store->values[id_after - 1];
}

}  // namespace

void reserve_names(GraphFields& graph, size_t count) {
  if (2 * count <= graph.names.size()) return;
  const std::vector<NameSlot> old = std::exchange(graph.names, std::vector<NameSlot>(std::bit_ceil(2 * count)));
  const size_t mask = graph.names.size() - 1;
  for (const NameSlot& slot : old) {
    if (slot.id_after == 0) continue;
    size_t at = slot.hash & mask;
    while (graph.names[at].id_after != 0) at = (at + 1) & mask;
    graph.names[at] = slot;
  }
}

bool insert_name(GraphFields& graph, const Value& value) {
  reserve_names(graph, graph.name_count + 1);
  const uint32_t hash = hash_of_name(value.name());
  NameSlot& slot = graph.names[slot_of_name(graph, value.name(), hash)];
  if (slot.id_after != 0) return false;
  slot = {hash, static_cast<uint32_t>(value.id() + 1)};
  ++graph.name_count;
  if (!graph.store->taken_names.empty()) graph.store->taken_names.try_emplace(value.name());
  return true;
}

void erase_name(GraphFields& graph, const Value& value) {
  const size_t mask = graph.names.size() - 1;
  size_t gap = slot_of_name(graph, value.name(), hash_of_name(value.name()));
  // Each later entry of the run moves into the gap, unless that lies before its own first choice.
  for (size_t at = (gap + 1) & mask; graph.names[at].id_after != 0; at = (at + 1) & mask) {
    if (((at - graph.names[at].hash) & mask) < ((at - gap) & mask)) continue;
    graph.names[std::exchange(gap, at)] = NameSlot(graph.names[at]);
  }
  graph.names[gap] = {};
  --graph.name_count;
}

Value* find_local(const GraphFields& graph, std::string_view name) {
  return find_hashed(graph, name, hash_of_name(name));
}

Value* find_visible(const GraphFields& graph, std::string_view name) {
  const uint32_t hash = hash_of_name(name);
  for (const GraphFields* scope = &graph;; scope = &fields(*scope->enclosing)) {
    if (Value* value = find_hashed(*scope, name, hash)) return value;
    if (scope->enclosing == nullptr) return nullptr;
  }
}

}  // namespace onnxray::detail
