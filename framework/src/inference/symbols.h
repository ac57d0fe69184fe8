#pragma once

#include <deque>
#include <set>
#include <unordered_map>

#include "onnxray/inference.h"

namespace onnxray::inference {

using Names = std::set<std::string, std::less<>>;

/// The symbols that inference has made up, and their names.
class Symbols {
 public:
  /// `reserved` are the model's own names, which no made-up symbol gets.
  Symbols(const Model& model, Names reserved) : model_(&model), taken_(reserved), reserved_(std::move(reserved)) {}

  /// `repeats`: it differs from one iteration of a loop to the next. `stem` starts its name. By default that is the
  /// operator, and the node's position among those of that operator, so that other input sizes do not change the name.
  Dim make(Loss origin, Interval range, bool repeats, std::string stem = {});
  [[nodiscard]] size_t count() const { return entries_.size(); }
  /// Null for other symbols.
  [[nodiscard]] const Loss* origin(const Dim& symbol) const;
  /// Whether `dim` has a symbol other than the first `count`.
  [[nodiscard]] bool has_newer(const Dim& dim, size_t count) const;
  /// Whether `dim` has a symbol that repeats.
  [[nodiscard]] bool repeats(const Dim& dim) const;

  /// Many symbols are made up and dropped again, so the final names are given afresh: first by `adopt_name`, then by
  /// `give_name`. Each does nothing for a symbol that has its final name.
  void forget_names();
  /// Does nothing if the name is taken.
  void adopt_name(const Dim& symbol, const std::string& name);
  void give_name(const Dim& symbol);
  /// Names the symbols that are left.
  void finish_names();
  /// Unknown if no symbol has that name.
  [[nodiscard]] Dim find_named(std::string_view name) const;
  /// Whether a symbol might get that name, were other things stated about the inputs.
  [[nodiscard]] bool may_be_named(const std::string& name) const;

 private:
  struct Entry {
    Dim symbol;
    Loss origin;
    std::string stem;
    bool repeats;
    bool named = false;
  };

  [[nodiscard]] const Entry* find(const Dim& symbol) const;
  void name_by_stem(Entry& entry);
  [[nodiscard]] const std::string& stem_of(const Node& node) const;

  const Model* model_;
  mutable std::vector<std::string> node_stems_;  ///< by id
  std::deque<Entry> entries_;
  std::unordered_map<Dim, size_t> positions_;
  std::unordered_map<std::string, size_t> next_numbers_;
  Names taken_;
  Names reserved_;
};

}  // namespace onnxray::inference
