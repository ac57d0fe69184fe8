#include "onnxray/imports.h"

#include <algorithm>
#include <set>

#include "graph/store.h"

namespace onnxray {

size_t remove_unused_imports(Model& model) {
  std::set<std::string_view> used = {""};
  const auto add_domains_of = [&](const Model& owner) {
    for (const Graph* graph : owner.graphs()) {
      for (const Node* node : graph->nodes()) used.insert(node->domain());
    }
  };
  add_domains_of(model);
  for (const Function& function : model.functions()) {
    used.insert(function.domain);
    add_domains_of(*function.body);
  }
  detail::Store& store = detail::fields(model);
  const auto is_unused = [&](const auto& entry) { return !used.contains(entry.first); };
  if (std::ranges::all_of(store.opsets, is_unused)) return 0;  // a file must import something
  const size_t count = std::erase_if(store.opsets, is_unused);
  if (count != 0) store.opsets_as_read = false;
  return count;
}

}  // namespace onnxray
