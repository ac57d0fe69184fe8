// Small graphs with wild attributes through the reference kernels, and some through the cpu backend too.
// What they compute must have the inferred type.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "onnxray/backend.h"
#include "onnxray/inference.h"
#include "support/dice.h"
#include "support/harness.h"
#include "support/model_mutation.h"

namespace onnxray::fuzz {
namespace {

// A model may rightly ask for a huge tensor, a costly node or an endless loop. Such a one is passed over.
constexpr int64_t most_elements = 5000;
constexpr size_t most_steps = 200;
constexpr std::string_view passed_over = "too much to try";

void refuse_large(const Sizes& shape) {
  if (element_count(shape) > most_elements) throw Error(std::string(passed_over));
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

const Node* outermost(const Node* node) {
  while (node->graph().parent() != nullptr) node = node->graph().parent();
  return node;
}

struct Watch final : RunObserver {
  std::vector<NamedDatum> results;
  std::map<std::string, Datum, std::less<>> latest;  ///< by name, in any graph
  size_t steps = 0;
  /// Nodes of the main graph, such as a Loop, in which a loop did not run. Without analysis, its outputs then have the
  /// shapes that its body declares, and those may be false.
  std::set<const Node*> misled;

  /// Whether the value of the main graph may stem from such a declaration.
  [[nodiscard]] bool is_doubtful(const Value& value) const { return misled.contains(value.producer()); }

  [[nodiscard]] bool is_costly(const Node& node) const {
    const Operator* definition = standard_registry().find_operator(node);
    if (definition == nullptr) return false;
    std::vector<Datum> inputs(node.inputs().size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Value* input = node.input(i);
      if (input == nullptr) continue;
      const auto found = latest.find(input->name());
      if (found == latest.end() && !input->initializer()) return false;
      inputs[i] = found != latest.end() ? found->second : Datum(input->initializer()->load());
    }
    std::string reason;
    accepts([&] { reason = rule_gives_up(node, *definition, inputs).value_or(""); });
    return reason.ends_with("would take too long");
  }

  void start(const Node& node) override {
    if (++steps > most_steps || is_costly(node)) throw Error(std::string(passed_over));
  }
  [[nodiscard]] bool wants(const Value& /*value*/) const override { return true; }
  void computed(const Value& value, const Datum& datum) override {
    if (datum.kind() == Datum::Kind::Tensor) refuse_large(datum.tensor().shape());
    latest.insert_or_assign(value.name(), datum);
    const bool is_empty = datum.kind() == Datum::Kind::Tensor && datum.tensor().size() == 0;
    const Node* node = value.producer();
    if (is_empty && !node->subgraphs().empty() && node->op_type() != "If") misled.insert(outermost(node));
    if (value.graph().parent() != nullptr) return;
    const auto misleads = [&](const Value* source) { return source != nullptr && is_doubtful(*source); };
    if (std::ranges::any_of(node->inputs(), misleads) || std::ranges::any_of(node->captures(), misleads))
      misled.insert(node);
    results.push_back({value.name(), datum});
  }
};

// A Session would copy the registry, which takes longer than all the rest.
std::vector<Datum> run_on(const std::string& name, const Model& model, std::span<const Datum> inputs,
                          RunObserver* observer) {
  const Backend& backend = standard_registry().load_backend(name);
  SessionOptions options{.backend = name, .threads = 1};
  for (const OptionSpec& option : backend.options) options.backend_options[option.name] = option.fallback;
  if (name == "reference") options.backend_options["analyze"] = false;
  BackendContext context(standard_registry(), model, std::move(options), false);
  const std::unique_ptr<Executable> executable = backend.load(context);
  if (!context.refusals().empty()) throw refusal_error(name, context.refusals());
  return executable->run(inputs, observer);
}

void run_kernels(std::string_view bytes) {
  const Model model = Model::from_bytes(bytes);
  ShapeInference shapes(standard_registry(), model);
  shapes.infer_model();

  Dice dice(bytes.size());
  Bindings sizes;
  Watch watch;
  std::vector<Datum> inputs;
  for (const Value* input : model.graph().inputs()) {
    inputs.push_back(input->initializer() ? Datum() : made_up(input->declared_type(), sizes, dice));
    if (!input->initializer()) watch.latest.emplace(input->name(), inputs.back());
  }
  refuse_large_values(model, shapes, sizes);
  bool is_valid = true;  // claims hold only for runs that succeed as the specification has them
  const auto check = [&](const Value& value, const Datum& datum, std::string_view backend) {
    if (!is_valid || watch.is_doubtful(value)) return;
    const Type& claim = shapes.type(value);
    if (datum.kind() == Datum::Kind::Tensor && claim.is_tensor() && !is_as_claimed(datum.tensor(), claim, sizes)) {
      report_finding(fmt::format("on {}, {} is not {}", backend, in_quotes(value.name()), claim.to_string()));
    }
  };

  try {
    run_on("reference", model, inputs, &watch);
  } catch (const Error& error) {
    // Tuned kernels must refuse bad data too, but a loop in what was not reached may be endless.
    if (error.diagnostic().message == passed_over || model.graphs().size() > 1) throw;
    is_valid = false;
  }
  if (!model.functions().empty()) return;  // the names in their bodies may be those of the main graph
  for (const auto& [name, datum] : watch.results) check(*model.graph().find(name), datum, "reference");

  if (bytes.size() % 3 != 0) return;  // loading for this backend is slow
  const std::vector<Datum> outputs = run_on("cpu", model, inputs, nullptr);
  for (size_t i = 0; i < outputs.size(); ++i) check(*model.graph().outputs()[i], outputs[i], "cpu");
}

}  // namespace
}  // namespace onnxray::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  const size_t edited = onnxray::fuzz::mutate_model(data, size, max_size, seed);
  return edited != 0 ? edited : size;
}

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  // libFuzzer must meet all libraries before it starts.
  for (const char* backend : {"reference", "cpu"}) onnxray::fuzz::standard_registry().load_backend(backend);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxray::fuzz;
  accepts([&] { run_kernels(as_text(data, size)); });
  return 0;
}
