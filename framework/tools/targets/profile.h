#pragma once

// What a runtime takes, as its profile states it. docs/targets.md describes the file.

#include <map>
#include <set>

#include "onnxray/registry.h"
#include "rewrite/formula.h"

namespace onnxray::tools::targets {

/// A part of a profile with its place, as `config/targets/wonnx.yaml:3`.
template <class T> struct Stated {
  T content;
  std::string place;
};

using Expression = Stated<std::shared_ptr<const detail::Formula>>;
/// As `detail::type_name` spells them, in the profile's order.
using TypeNames = std::vector<std::string>;

struct Definition {
  std::string name;
  Expression expression;
};

/// The names of a node's inputs, or of its outputs. One name may stand for several positions.
struct Ports {
  std::vector<std::string> names;
  bool repeats_last = false;

  /// Empty if the position has none.
  [[nodiscard]] std::string_view name_at(size_t position) const {
    if (position < names.size()) return names[position];
    return repeats_last ? std::string_view(names.back()) : std::string_view();
  }
};

/// One way in which the runtime takes an operator.
struct Form {
  Stated<OpsetRange> opsets;
  Ports inputs;
  Ports outputs;
  std::vector<std::pair<std::string, Stated<TypeNames>>> types;
  std::vector<Stated<std::string>> constants;
  std::vector<Definition> definitions;
  std::vector<Expression> conditions;
  /// Whether it must fit even a node that the runtime could compute while it reads the model.
  bool is_checked_when_folded = false;
};

struct OperatorName {
  std::string domain;
  std::string name;

  /// `Relu`, `com.microsoft.Gelu`
  [[nodiscard]] std::string to_string() const { return domain.empty() ? name : domain + "." + name; }
  bool operator<(const OperatorName& other) const {
    return std::tie(domain, name) < std::tie(other.domain, other.name);
  }
};

/// Operators that share their forms.
struct Entry {
  Stated<std::vector<OperatorName>> operators;
  std::vector<Form> forms;
  bool checks_names = true;
};

struct Profile {
  std::string name;
  std::optional<Stated<int64_t>> newest_ir_version;
  std::map<std::string, Stated<OpsetRange>, std::less<>> opsets;
  bool inlines_functions = true;
  bool folds_constants = false;
  std::map<std::string, TypeNames, std::less<>> type_sets;
  /// These hold for every node.
  std::vector<Definition> definitions;
  std::vector<Expression> conditions;
  std::map<OperatorName, std::shared_ptr<const Entry>> operators;

  /// Null if the runtime lacks the node's operator.
  [[nodiscard]] const Entry* find(const Node& node) const {
    const auto found = operators.find({node.domain(), node.op_type()});
    return found != operators.end() ? found->second.get() : nullptr;
  }
};

/// Throws Error with the line of a mistake.
Profile read_profile(const std::string& path);
/// Throws Error, at its line, for an operator or attribute that a domain which the registry knows does not have.
void check_names(const Profile& profile, const Registry& registry);

/// The file of an installed profile, or else the path from `folder`. Throws Error for a name that is neither.
std::string profile_path(const std::string& name_or_path, const std::string& folder);

}  // namespace onnxray::tools::targets
