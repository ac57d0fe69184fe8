#include "report/formulas.h"

#include "onnxray/diagnostics.h"

namespace onnxray::tools {

Formulas::Formulas(const std::vector<std::pair<std::string, Interval>>& input_dims) {
  for (const auto& [name, range] : input_dims)
    aliases_.emplace(name, Dim::symbol('d' + std::to_string(aliases_.size())));
  list_.push(Json::array().push("?").push(Json()));  // number 0, as unknown equals nothing and cannot be a key
}

size_t Formulas::number_of(const Dim& dim) {
  if (dim.is_unknown()) return 0;
  const auto [entry, is_new] = numbers_.emplace(dim, numbers_.size() + 1);
  if (is_new) list_.push(Json::array().push(printable(dim.to_string())).push(code_of(dim)));
  return entry->second;
}

Json Formulas::code_of(const Dim& dim) const {
  const Dim renamed = dim.substitute([&](const Dim& symbol) {
    const auto alias = aliases_.find(symbol.to_string());
    return alias == aliases_.end() ? Dim::unknown() : alias->second;
  });
  return renamed.is_unknown() ? Json() : Json(renamed.to_string());
}

}  // namespace onnxray::tools
