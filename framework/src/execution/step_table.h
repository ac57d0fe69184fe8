#pragma once

#include "execution/host_memory.h"
#include "onnxray/execution/engine.h"
#include "onnxray/flow/storage.h"

namespace onnxray::execution {

/// A program with a backend's step for each node, and a numbered slot for each value that steps touch.
class StepTable {
 public:
  struct Entry {
    Step step = {};
    std::vector<uint32_t> inputs = {};  ///< slots; 0 stays empty
    std::vector<uint32_t> outputs = {};
    uint32_t number = 0;    ///< among all entries
    bool is_exact = false;  ///< all its values fit slots, and its shape rule need not run
    bool is_view = false;   ///< its output is the very memory of its input
    bool moves_tensors = false;
    Step on_host = {};  ///< in place of the reference kernel, for a node that a device refuses
  };
  struct OfGraph {
    size_t number;  ///< in `Program::graphs`
    size_t depth;
    std::vector<const Node*> steps;
    /// What its steps read, or it returns, that is not Data.
    std::vector<const Value*> constants = {};
    std::vector<const Value*> sized = {};
    Program::Recipe recipe = {};
    std::vector<size_t> position_in_recipe = {};  ///< of each that is `sized`
  };
  /// Says what becomes of a node that the backend refuses, or that has no kernel at all.
  using Report = std::function<void(Diagnostic diagnostic, bool falls_back)>;

  /// The program must outlive it. `lender` is the host's engine, if nodes fall back and it has one.
  StepTable(const Program& program, std::unique_ptr<Engine> engine, bool fallback, std::unique_ptr<Engine> lender,
            const Report& report);

  [[nodiscard]] const Program& program() const { return *program_; }
  [[nodiscard]] Engine& engine() const { return *engine_; }
  /// Whether the reference kernel may stand in for a step whose output sizes turn out to be unknown.
  [[nodiscard]] bool may_fall_back() const { return fallback_ || !engine_->has_device(); }
  [[nodiscard]] const Entry& operator[](const Node& step) const { return entries_[numbers_[step]]; }
  [[nodiscard]] size_t size() const { return entries_.size(); }
  /// Null for a graph that no successful run enters.
  [[nodiscard]] const OfGraph* find(const Graph& graph) const;
  [[nodiscard]] const SharedStorage& storage() const { return *storage_; }

  [[nodiscard]] uint32_t slot(const Value& value) const { return slots_[value]; }
  [[nodiscard]] size_t slot_count() const { return slot_count_; }
  /// Whether a slot says all about the value: it is a tensor of an exact type other than string.
  [[nodiscard]] bool fits_slot(const Value& value) const;
  [[nodiscard]] std::unique_ptr<RunMemory> open_run() const;
  [[nodiscard]] const HostPools& host_pools() const { return pools_.value(); }

 private:
  void add_graph(const Graph& graph, const Report& report);
  [[nodiscard]] Entry choose_step(const Node& node, const Report& report) const;
  uint32_t assign_slot(const Value* value);

  const Program* program_;
  std::unique_ptr<Engine> engine_;
  bool fallback_;
  std::unique_ptr<Engine> lender_;
  std::vector<Entry> entries_ = {{}};
  NodeMap<uint32_t> numbers_;
  ValueMap<uint32_t> slots_;
  uint32_t slot_count_ = 1;
  std::unordered_map<const Graph*, OfGraph> graphs_;
  std::optional<SharedStorage> storage_;
  std::optional<HostPools> pools_;
};

}  // namespace onnxray::execution
