// Between a tensor and a sequence of its parts.

#include <algorithm>

#include "containers.h"
#include "control.h"
#include "onnxray/buffer_length.h"
#include "onnxray/opkit/indexing.h"
#include "stacking.h"

namespace onnxray::ops::control {
namespace {

void infer_split_to_sequence(ShapeContext& node) {
  const ElementType element_type = node.input(0).element_type();
  node.set_output(0, Type::sequence(Type::tensor(element_type)));
  const Shape& whole = node.input(0).shape();
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), whole.size());
  const auto part = [&](const Dim& size) {
    Shape shape = whole;
    shape[axis] = size;
    if (!node.has_input(1) && !node.flag("keepdims")) shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
    return Type::tensor(element_type, std::move(shape));
  };
  if (!node.has_input(1)) return node.set_output(0, Inferred{.type = Type::sequence(part(1)), .length = whole[axis]});

  const Operand split = node.input(1);
  if (!node.flag("keepdims") && split.rank() == 0 && !node.proves(ne(split.integer(), 1))) {
    node.warn("the specification ignores keepdims where split is given, but ONNX Runtime drops the axis");
    node.require(gt(split.integer(), 0), "the size of a part must be positive");
    node.output(0).length = ceil_div(whole[axis], split.integer());
    node.give_up("runtimes disagree on whether the items keep the axis; leave split out");
  }
  node.set_output(0, Type::sequence(part(Dim::unknown())));
  if (split.rank() == 0) {
    const Dim chunk = split.integer();
    node.require(gt(chunk, 0), "the size of a part must be positive");
    const Dim size = node.proves(divisible(whole[axis], chunk)) ? chunk : Dim::unknown();
    return node.set_output(0, Inferred{.type = Type::sequence(part(size)),
                                       .length = ceil_div(whole[axis], chunk),
                                       .cut = std::make_shared<const Cut>(Cut{axis, whole[axis], chunk})});
  }
  node.output(0).length = split.with_rank(1)[0];
  std::vector<Inferred> items;
  Dim total;
  for (const Dim& size : split.integers()) {
    node.require(ge(size, 0), "the size of a part must not be negative");
    items.push_back({part(size)});
    total += size;
  }
  node.require(total.is_unknown() ? Condition(node.input(1).content() == nullptr) : eq(total, whole[axis]),
               "the sizes of the parts must add up to that of the input");
  node.set_output(0, sequence_of(node, std::move(items), part(Dim::unknown())));
}

void run_split_to_sequence(KernelContext& node) {
  const Tensor& whole = node.input(0);
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), whole.rank());
  const int64_t total = whole.shape()[axis];
  Sizes sizes = node.has_input(1) ? node.input(1).to_vector<int64_t>() : Sizes{1};
  const bool evenly = !node.has_input(1) || node.input(1).rank() == 0;
  const bool drops_axis = evenly && sizes[0] == 1 && !node.flag("keepdims");
  if (evenly) {
    const int64_t chunk = sizes[0];
    sizes.assign(buffer_length(total / chunk), chunk);
    if (total % chunk != 0) sizes.push_back(total % chunk);
  }
  std::vector<Datum> items;
  int64_t first = 0;
  for (const int64_t size : sizes) {
    const Tensor part = part_of(whole, axis, first, size);
    items.emplace_back(drops_axis ? without_axis(part, axis) : part);
    first += size;
  }
  node.set_output(0, Datum::sequence(std::move(items)));
}

void infer_concat_from_sequence(ShapeContext& node) {
  const Inferred& sequence = sequence_input(node, 0);
  node.require(gt(sequence.length, 0), "the sequence must not be empty");
  const Type item = item_type(sequence);
  node.set_type(0, item.element_type);
  if (!item.shape) node.give_up("the rank of the sequence's items is unknown");
  const bool stacks = node.flag("new_axis");
  Shape shape = *item.shape;
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), shape.size() + (stacks ? 1 : 0));

  Dim total = stacks ? sequence.length : shape[axis] * sequence.length;
  if (!stacks && sequence.cut && sequence.cut->axis == axis) total = sequence.cut->total;
  if (!stacks && lists_items(sequence)) total = 0;
  for (const Inferred& part : sequence.items) {
    for (size_t i = 0; i < shape.size(); ++i) {
      const Dim& size = part.type.shape->at(i);
      if (stacks || i != axis) shape[i] = node.require_equal(shape[i], size, "the items' sizes on the other axes");
      if (!stacks && i == axis) total += size;
    }
  }
  if (stacks) shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), total);
  shape[axis] = total;
  for (Dim& size : shape) size = size.is_unknown() ? node.data_dependent() : size;
  node.set_shape(0, std::move(shape));
}

void run_concat_from_sequence(KernelContext& node) {
  const std::vector<Datum>& items = node.input_datum(0).items();
  const bool stacks = node.flag("new_axis");
  const size_t rank = items.at(0).tensor().rank();
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), rank + (stacks ? 1 : 0));
  std::vector<Tensor> parts;
  for (const Datum& item : items) {
    if (item.tensor().rank() != rank) node.fail("the items must have one rank");
    parts.push_back(stacks ? with_axis(item.tensor(), axis) : item.tensor());
  }
  node.set_output(0, concatenate(node, parts, axis));
}

}  // namespace

void register_sequence_splits(Registry& registry) {
  const auto op = [&](std::string_view name) {
    return registry.op("", name, {11}).outputs(1).deterministic().with<MovesTensors>({}).passes_on({0});
  };
  op("SplitToSequence")
      .inputs(1, 2)
      .attribute("axis", 0)
      .attribute("keepdims", 1)
      .size_inputs({1})
      .shape(infer_split_to_sequence)
      .kernel(run_split_to_sequence);
  op("ConcatFromSequence")
      .inputs(1)
      .attributes({"axis"})
      .attribute("new_axis", 0)
      .shape(infer_concat_from_sequence)
      .kernel(run_concat_from_sequence);
}

}  // namespace onnxray::ops::control
