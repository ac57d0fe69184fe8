// Operators that make, read and change sequences.

#include "containers.h"
#include "control.h"
#include "join.h"

namespace onnxray::ops::control {
namespace {

Inferred tensor_item(const ShapeContext& node, size_t index) {
  Inferred item = node.input(index).inferred();
  item.type = Type::tensor(node.input(index).element_type(), item.type.shape);
  return item;
}

/// The position in input `index`, or else the last, counted from the front. `spare` positions follow the last item.
Dim infer_position(ShapeContext& node, size_t index, const Dim& length, int64_t spare) {
  const Dim position = node.has_input(index) ? node.input(index).integer() : length - 1 + spare;
  const std::string_view what = "the position must be within the sequence";
  node.require(ge(position, node.has_input(index) ? -length : 0), what);
  node.require(lt(position, length + spare), what);
  return node.select(lt(position, 0), position + length, position);
}

/// The same for a kernel, whose rule has checked it.
ptrdiff_t position_in(const KernelContext& node, size_t index, int64_t spare) {
  const auto length = static_cast<int64_t>(node.input_datum(0).length());
  const int64_t position = node.has_input(index) ? node.input(index).item<int64_t>() : length - 1 + spare;
  return position < 0 ? position + length : position;
}

void infer_sequence_construct(ShapeContext& node) {
  std::vector<Inferred> items;
  for (size_t i = 0; i < node.input_count(); ++i) items.push_back(tensor_item(node, i));
  node.set_output(0, sequence_of(node, std::move(items), {}));
}

void run_sequence_construct(KernelContext& node) {
  std::vector<Datum> items;
  for (size_t i = 0; i < node.input_count(); ++i) items.emplace_back(node.input(i));
  node.set_output(0, Datum::sequence(std::move(items)));
}

void infer_sequence_insert(ShapeContext& node) {
  const Inferred& sequence = sequence_input(node, 0);
  const Inferred item = tensor_item(node, 1);
  const Dim position = infer_position(node, 2, sequence.length, 1);
  const Type common = common_type(node, item_type(sequence), item.type);
  if (!lists_items(sequence) || !position.is_integer()) {
    const Type type = Type::sequence(sequence.length == 0 ? item.type : common);
    return node.set_output(0, Inferred{.type = type, .length = sequence.length + 1});
  }
  std::vector<Inferred> items = sequence.items;
  items.insert(items.begin() + position.integer(), item);
  node.set_output(0, sequence_of(node, std::move(items), {}));
}

void run_sequence_insert(KernelContext& node) {
  const Datum& sequence = node.input_datum(0);
  const ptrdiff_t position = position_in(node, 2, 1);
  if (position == sequence.length()) return node.set_output(0, sequence.appended(node.input(1)));
  std::vector<Datum> items = sequence.items();
  items.insert(items.begin() + position, node.input(1));
  node.set_output(0, Datum::sequence(std::move(items)));
}

void infer_sequence_erase(ShapeContext& node) {
  const Inferred& sequence = sequence_input(node, 0);
  const Dim position = infer_position(node, 1, sequence.length, 0);
  if (!lists_items(sequence) || !position.is_integer()) {
    return node.set_output(0, Inferred{.type = Type::sequence(item_type(sequence)), .length = sequence.length - 1});
  }
  std::vector<Inferred> items = sequence.items;
  items.erase(items.begin() + position.integer());
  node.set_output(0, sequence_of(node, std::move(items), item_type(sequence)));
}

void run_sequence_erase(KernelContext& node) {
  std::vector<Datum> items = node.input_datum(0).items();
  items.erase(items.begin() + position_in(node, 1, 0));
  node.set_output(0, Datum::sequence(std::move(items)));
}

void infer_sequence_at(ShapeContext& node) {
  const Inferred& sequence = sequence_input(node, 0);
  const Dim position = infer_position(node, 1, sequence.length, 0);
  if (lists_items(sequence) && position.is_integer()) return node.set_output(0, sequence.items.at(position.integer()));
  Type type = item_type(sequence);
  for (size_t axis = 0; type.shape && axis < type.shape->size(); ++axis) {
    Dim& size = (*type.shape)[axis];
    if (!size.is_unknown()) continue;
    const Cut* cut = sequence.cut.get();
    if (cut != nullptr && cut->axis == axis) size = min(cut->chunk, cut->total - position * cut->chunk);
    if (!size.is_unknown()) continue;
    Dim largest = lists_items(sequence) ? Dim(0) : Dim::unknown();
    for (const Inferred& item : sequence.items) largest = max(largest, item.type.shape->at(axis));
    size = node.data_dependent(largest);
  }
  node.set_output(0, std::move(type));
}

void infer_sequence_length(ShapeContext& node) {
  const Dim length = sequence_input(node, 0).length;
  node.set_output(0, ElementType::Int64, {});
  node.output(0).elements = {{length.is_unknown() ? node.data_dependent() : length}};
}

}  // namespace

void register_sequences(Registry& registry) {
  const auto op = [&](std::string_view name) {
    return registry.op("", name, {11}).outputs(1).deterministic().with<MovesTensors>({});
  };
  op("SequenceEmpty")
      .inputs(0)
      .attribute("dtype", 1)
      .shape([](ShapeContext& node) {
        node.set_output(
            0, sequence_of(node, {}, Type::tensor(element_type_from_number(node.attribute<int64_t>("dtype")))));
      })
      .kernel([](KernelContext& node) { node.set_output(0, Datum::sequence({})); });
  op("SequenceConstruct")
      .inputs(1, Operator::many)
      .passes_on(Positions::all())
      .shape(infer_sequence_construct)
      .kernel(run_sequence_construct);
  op("SequenceInsert").inputs(2, 3).passes_on({0, 1}).shape(infer_sequence_insert).kernel(run_sequence_insert);
  op("SequenceErase").inputs(1, 2).passes_on({0}).shape(infer_sequence_erase).kernel(run_sequence_erase);
  op("SequenceAt").inputs(2).passes_on({0}).shape(infer_sequence_at).kernel([](KernelContext& node) {
    node.set_output(0, node.input_datum(0).item(position_in(node, 1, 0)));
  });
  op("SequenceLength").inputs(1).gives_sizes().shape(infer_sequence_length).kernel([](KernelContext& node) {
    node.set_output(0, Tensor::of<int64_t>({}, {static_cast<int64_t>(node.input_datum(0).length())}));
  });
}

}  // namespace onnxray::ops::control
