// Optionals. While a model runs, one that is present is its content.

#include "containers.h"
#include "control.h"

namespace onnxray::ops::control {
namespace {

void infer_optional(ShapeContext& node) {
  if (!node.has_input(0)) {
    Type content = node.attribute<Type>("type");
    // There is no content, so its declared names stand for nothing.
    const auto forget_names = [](Type& type) {
      for (size_t axis = 0; type.shape && axis < type.shape->size(); ++axis) {
        Dim& size = (*type.shape)[axis];
        if (!size.is_integer() || size.integer() < 0) size = Dim::unknown();
      }
    };
    forget_names(content);
    if (content.kind == Type::Kind::Sequence && content.inner) {
      Type item = *content.inner;
      forget_names(item);
      content = Type::sequence(std::move(item));
    }
    return node.set_output(0, Inferred{.type = Type::optional(std::move(content)), .length = 0});
  }
  const Inferred& content = node.input(0).inferred();
  if (content.type.kind == Type::Kind::Optional) node.fail("the input must be a tensor or a sequence");
  node.set_output(0, Inferred{.type = Type::optional(content.type), .length = 1, .items = {content}});
}

void infer_optional_has_element(ShapeContext& node) {
  node.set_output(0, ElementType::Bool, {});
  const Type::Kind kind = node.has_input(0) ? node.input(0).type().kind : Type::Kind::Optional;
  if (kind == Type::Kind::Unknown) return;
  node.output(0).elements = {{!node.has_input(0)             ? 0
                              : kind == Type::Kind::Optional ? node.input(0).inferred().length
                                                             : 1}};
}

void infer_optional_get_element(ShapeContext& node) {
  const Inferred& input = node.input(0).inferred();
  if (input.type.kind != Type::Kind::Optional) return node.set_output(0, input);
  node.require(ne(input.length, 0), "the optional must not be empty");
  node.set_output(0, input.items.empty() ? Inferred{item_type(input)} : input.items[0]);
}

void pass_datum(KernelContext& node) { node.set_output(0, node.input_datum(0)); }

void run_optional_has_element(KernelContext& node) {
  node.set_output(0, Tensor::of<bool>({}, {node.input_datum(0).kind() != Datum::Kind::None}));
}

}  // namespace

void register_optionals(Registry& registry) {
  const auto op = [&](std::string_view name) {
    return registry.op("", name, {15}).outputs(1).deterministic().with<MovesTensors>({});
  };
  op("Optional").inputs(0, 1).attributes({"type"}).passes_on({0}).shape(infer_optional).kernel(pass_datum);
  op("OptionalHasElement").inputs(0, 1).shape(infer_optional_has_element).kernel(run_optional_has_element);
  op("OptionalGetElement").inputs(1).passes_on({0}).shape(infer_optional_get_element).kernel(pass_datum);
}

}  // namespace onnxray::ops::control
