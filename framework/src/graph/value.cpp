#include <fmt/core.h>

#include "graph/store.h"

namespace onnxray {
namespace {

void require_present(const detail::ValueFields& value) {
  if (value.removed) throw Error(fmt::format("the value {} was removed", in_quotes(value.name)));
}

}  // namespace

bool Value::is_fixed_initializer() const {
  const detail::GraphFields& own = detail::fields(graph());
  return initializer() && (!is_input() || (own.store->ir_version < 4 && own.enclosing == nullptr));
}

void Value::declare_type(Type type) {
  fields_.type = std::move(type);
  fields_.redeclared = true;
}

void Value::rename(std::string name) {
  require_present(fields_);
  if (name == fields_.name) return;
  if (name.empty()) throw Error("a value needs a name");
  detail::GraphFields& own = detail::fields(*fields_.graph);
  if (detail::find_local(own, name) != nullptr) throw Error(fmt::format("the name {} is taken", in_quotes(name)));
  detail::note_edit(graph());
  detail::erase_name(own, *this);
  fields_.name = std::move(name);
  static_cast<void>(detail::insert_name(own, *this));
}

void Value::set_initializer(TensorPtr tensor) {
  require_present(fields_);
  if (!tensor) throw Error(fmt::format("the initializer {} needs a tensor", in_quotes(name())));
  detail::note_edit(graph());
  if (Node* node = std::exchange(fields_.producer, nullptr)) {
    detail::fields(*node).outputs[std::exchange(fields_.output_index, 0)] = nullptr;
  }
  if (!fields_.initializer) detail::fields(*fields_.graph).initializers.push_back(this);
  fields_.initializer = std::move(tensor);
}

void Value::replace_uses_with(const Value& other) {
  if (&other == this) return;
  Value* replacement = nullptr;
  for (const Use& use : fields_.uses) replacement = detail::resolve(use.node->graph(), other);
  while (!fields_.uses.empty())
    detail::replace_input(*fields_.uses.back().node, fields_.uses.back().index, replacement);
}

}  // namespace onnxray
