#pragma once

#include "onnxray/session.h"

namespace onnxray {

/// Checks the data for a run against what the graph declares about its inputs.
class InputCheck {
 public:
  /// The graph and the settings must outlive it.
  InputCheck(const Graph& graph, const AnalysisSettings& settings);

  /// A datum for each graph input, None where it is left out. Throws Error at the first input that does not fit.
  [[nodiscard]] std::vector<Datum> arrange(const Inputs& given) const;
  /// Where arranged data gives one name two sizes, if it does.
  [[nodiscard]] std::optional<Error> find_clash(const std::vector<Datum>& data) const;

 private:
  /// An axis of an input that has a name, and the index of that name.
  struct NamedAxis {
    size_t axis;
    size_t name;
  };
  struct Port {
    const Value* value;
    const Type* type;
    std::vector<NamedAxis> named_axes = {};
  };
  struct Name {
    std::string text;
    Interval range;
  };

  [[noreturn]] void fail_unknown_name(const std::string& name) const;
  void check_ranges(const Port& port, const Tensor& tensor) const;

  std::vector<Port> ports_;
  std::map<std::string_view, size_t> positions_;
  std::vector<Name> names_;
};

}  // namespace onnxray
