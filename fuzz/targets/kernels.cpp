// Small graphs with wild attributes through the reference kernels. What they compute must have the inferred type.

#include <algorithm>

#include "onnxray/backend.h"
#include "onnxray/inference.h"
#include "support/dice.h"
#include "support/harness.h"
#include "support/model_mutation.h"

namespace onnxray::fuzz {
namespace {

// A model may rightly ask for a huge tensor or an endless loop. Such a one is passed over.
constexpr int64_t most_elements = 5000;
constexpr size_t most_steps = 200;

void refuse_large(const Sizes& shape) {
  if (element_count(shape) > most_elements) throw Error("too large to try");
}

Sizes bound_sizes(const Shape& shape, Bindings& sizes) {
  Sizes bound;
  for (const Dim& dim : shape) {
    if (dim.is_symbol()) sizes.emplace(dim.to_string(), 1 + (sizes.size() + 1) % 3);
    bound.push_back(dim.evaluate(sizes).value_or(2));
  }
  return bound;
}

Datum made_up(const Type& type, Bindings& sizes, Dice& dice) {
  if (type.kind == Type::Kind::Map) {
    return Datum::map(dice.tensor(type.element_type, {2}),
                      dice.tensor(type.inner ? type.inner->element_type : ElementType::Float, {2}));
  }
  if (type.inner) {
    const Datum item = made_up(*type.inner, sizes, dice);
    return type.kind == Type::Kind::Sequence ? Datum::sequence({item, item}) : item;
  }
  const Sizes shape = bound_sizes(type.shape.value_or(Shape{2}), sizes);
  refuse_large(shape);
  return dice.one_in(2) ? Tensor(type.element_type, shape) : dice.tensor(type.element_type, shape);
}

void refuse_large_values(const Model& model, const ShapeInference& shapes, Bindings sizes) {
  const auto check = [&](const Value* value) {
    if (value != nullptr && shapes.type(*value).shape) refuse_large(bound_sizes(*shapes.type(*value).shape, sizes));
  };
  for (const Graph* graph : model.graphs()) {
    std::ranges::for_each(graph->initializers(), check);
    for (const Node* node : graph->nodes()) std::ranges::for_each(node->outputs(), check);
  }
}

bool is_as_claimed(const Tensor& tensor, const Type& type, const Bindings& sizes) {
  if (type.element_type != ElementType::Unknown && type.element_type != tensor.element_type()) return false;
  return !type.shape || std::ranges::equal(*type.shape, tensor.shape(), [&](const Dim& dim, int64_t size) {
    return dim.evaluate(sizes).value_or(size) == size;
  });
}

struct Watch final : RunObserver {
  std::vector<NamedDatum> results;
  size_t steps = 0;

  void start(const Node& /*node*/) override {
    if (++steps > most_steps) throw Error("too long to try");
  }
  [[nodiscard]] bool wants(const Value& /*value*/) const override { return true; }
  void computed(const Value& value, const Datum& datum) override {
    if (datum.kind() == Datum::Kind::Tensor) refuse_large(datum.tensor().shape());
    if (value.graph().parent() == nullptr) results.push_back({value.name(), datum});
  }
};

void run_kernels(std::string_view bytes) {
  const Model model = Model::from_bytes(bytes);
  ShapeInference shapes(standard_registry(), model);
  shapes.infer_model();

  Dice dice(bytes.size());
  Bindings sizes;
  std::vector<Datum> inputs;
  for (const Value* input : model.graph().inputs()) {
    inputs.push_back(input->initializer() ? Datum() : made_up(input->declared_type(), sizes, dice));
  }
  refuse_large_values(model, shapes, sizes);
  // A Session would copy the registry, which takes longer than all the rest.
  BackendContext context(standard_registry(), model, {.backend_options = {{"analyze", false}}}, false);
  const std::unique_ptr<Executable> executable = standard_registry().load_backend("reference").load(context);
  Watch watch;
  static_cast<void>(executable->run(inputs, &watch));
  if (!model.functions().empty()) return;  // the names in their bodies may be those of the main graph
  for (const auto& [name, datum] : watch.results) {
    const Value& value = *model.graph().find(name);
    const Type& claim = shapes.type(value);
    if (datum.kind() == Datum::Kind::Tensor && claim.is_tensor() && !is_as_claimed(datum.tensor(), claim, sizes)) {
      report_finding(value.producer()->place() + " did not give " + claim.to_string());
    }
  }
}

}  // namespace
}  // namespace onnxray::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  const size_t edited = onnxray::fuzz::mutate_model(data, size, max_size, seed);
  return edited != 0 ? edited : size;
}

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  onnxray::fuzz::standard_registry().load_backend("reference");  // libFuzzer must meet all libraries before it starts
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxray::fuzz;
  accepts([&] { run_kernels(as_text(data, size)); });
  return 0;
}
