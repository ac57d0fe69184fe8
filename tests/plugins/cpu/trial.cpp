#include "plugins/cpu/trial.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "onnxray/text.h"

namespace onnxray::testing {
namespace {

struct StepList : RunObserver {
  void start(const Node& node) override {
    if (node.op_type() != "Transpose" && node.op_type() != "Reshape") steps.push_back(node.op_type());
  }
  void uses_reference(const Node& node) override { by_reference += node.op_type() + ' '; }

  std::vector<std::string> steps;
  std::string by_reference;
};

/// The number of elements that differ by more than `share` of the largest finite one that is expected.
int64_t count_differences(const Tensor& got, const Tensor& expected, double share) {
  const std::vector<double> ours = got.to_vector<double>();
  const std::vector<double> theirs = expected.to_vector<double>();
  double largest = 0.01;
  for (const double number : theirs) largest = std::abs(number) < 1e30 ? std::max(largest, std::abs(number)) : largest;
  int64_t count = 0;
  for (size_t i = 0; i < ours.size(); ++i) {
    const bool agrees = ours[i] == theirs[i] || std::abs(ours[i] - theirs[i]) <= share * largest ||
                        (std::isnan(ours[i]) && std::isnan(theirs[i]));
    count += agrees ? 0 : 1;
  }
  return count;
}

}  // namespace

Sizes Trial::odd_shape(int64_t rank) {
  Sizes shape(rank);
  for (int64_t& size : shape) size = number(1, 4);
  for (int wide = 0; wide < 2 && rank > 0; ++wide) shape[number(0, rank - 1)] = odd_size();
  return shape;
}

Tensor Trial::random(Sizes shape, ElementType type, double low, double high) {
  Tensor tensor(type, std::move(shape));
  if (!is_floating(type)) {
    low = type == ElementType::Bool ? 0 : std::max(lowest_of(type), -1e6);
    high = type == ElementType::Bool ? 2 : std::min(largest_of(type), 1e6) + 1;
  }
  std::vector<double> numbers(tensor.size());
  for (double& number : numbers) {
    number = low + (high - low) * static_cast<double>(random_()) / 0x1p32;
    if (!is_floating(type)) number = std::floor(number);
  }
  tensor.assign(numbers);
  return tensor;
}

Tensor Trial::integers(Sizes shape, ElementType type, int64_t low, int64_t high) {
  Tensor tensor(type, std::move(shape));
  Sizes numbers(tensor.size());
  for (int64_t& own : numbers) own = number(low, high);
  tensor.assign(numbers);
  return tensor;
}

Tensor Trial::spoiled(Tensor tensor) {
  if (tensor.size() == 0 || !is_floating(tensor.element_type()) || number(0, 2) != 0) return tensor;
  std::vector<double> numbers = tensor.to_vector<double>();
  for (int count = 0; count < 2; ++count)
    numbers[number(0, tensor.size() - 1)] = pick<double>({NAN, INFINITY, -INFINITY});
  tensor.assign(numbers, Overflow::NotFinite);
  return tensor;
}

void Trial::input(const std::string& name, Tensor tensor, const std::map<size_t, std::string>& named) {
  std::vector<std::string> dims;
  for (const int64_t size : tensor.shape())
    dims.push_back(named.contains(dims.size()) ? named.at(dims.size()) : std::to_string(size));
  declarations_.push_back(fmt::format("{}{} {}", name_of(tensor.element_type()),
                                      dims.empty() ? "" : fmt::format("[{}]", fmt::join(dims, ", ")), name));
  inputs_.emplace(name, std::move(tensor));
}

std::string Trial::text() const {
  std::vector<std::string> ports = declarations_;
  for (const auto& [name, tensor] : weights_) {
    ports.push_back(
        fmt::format("{}{} {}", name_of(tensor.element_type()), tensor.rank() == 0 ? "" : listed(tensor.shape()), name));
  }
  return fmt::format("<opset_import: [\"\" : {}]>\nmain ({}) => ({}) {{\n{}}}", opset, fmt::join(ports, ", "), outputs,
                     body_);
}

void Trial::check(const std::vector<std::string>& steps, double share) const {
  static const Registry registry = [] {
    Registry standard = Registry::standard();
    for (const char* backend : {"reference", "cpu"}) standard.load_backend(backend);
    return standard;
  }();
  const std::string source = text();
  INFO("seed ", seed_, ": ", source);
  Model model = parse_model(source);
  for (const auto& [name, tensor] : weights_)
    model.graph().fix_initializer(model.graph().add_initializer(name, tensor));
  const Session reference(registry, model.clone(), {.backend = "reference", .backend_options = {{"analyze", false}}});
  const Outputs all_expected = reference.run(inputs_);
  const auto is_empty = [](const auto& named) { return std::get<1>(named).tensor().size() == 0; };
  const bool must_be_tuned = wants_tuned_ && std::ranges::none_of(inputs_, is_empty);
  for (unsigned turn = seed_; const std::string instructions : {"avx512", "avx2", "portable"}) {
    const int threads = ++turn % 2 == 0 ? 1 : 3;
    INFO(instructions, " on ", threads, " threads");
    Options chosen = options;
    chosen["instructions"] = instructions;
    chosen["vnni"] = seed_ % 4 != 3;
    const Session session(registry, model.clone(), {.threads = threads, .backend_options = chosen});
    StepList observed;
    const Outputs all = session.run(inputs_, &observed);
    if (must_be_tuned) CHECK(observed.by_reference == "");
    CHECK(session.warnings() == std::vector<Diagnostic>());
    if (!steps.empty()) CHECK(fmt::to_string(fmt::join(observed.steps, " ")) == fmt::to_string(fmt::join(steps, " ")));
    for (const NamedDatum& output : all_expected) {
      INFO("output ", output.name);
      const Tensor& got = all[output.name].tensor();
      const Tensor& expected = output.datum.tensor();
      REQUIRE(got.element_type() == expected.element_type());
      REQUIRE(listed(got.shape()) == listed(expected.shape()));
      REQUIRE(count_differences(got, expected, share) == 0);
    }
  }
}

void Trial::check_tuned(double share) {
  wants_tuned_ = true;
  check({}, share);
}

void for_each_trial(unsigned count, const std::function<void(Trial&)>& body) {
  if (const char* factor = std::getenv("ONNXRAY_TRIALS")) count *= std::stoi(factor);
  for (unsigned seed = 0; seed < count; ++seed) {
    Trial trial(seed);
    body(trial);
  }
}

}  // namespace onnxray::testing
