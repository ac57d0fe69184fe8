#include "verify/kernel_check.h"

#include <fmt/format.h>

#include "onnxray/execution/concrete.h"
#include "onnxray/tools/compare.h"
#include "verify/fingerprint.h"

namespace onnxray::tools {
namespace {

constexpr std::byte first_poison{0xFF};
constexpr std::byte second_poison{0x5A};
constexpr int64_t guard_bytes = 4096;

std::byte poison_for(ElementType type, std::byte pattern) {
  return type == ElementType::Bool ? pattern & std::byte{1} : pattern;
}

void fill_with_poison(Tensor tensor, std::byte pattern) {
  // The spare bits after packed elements are never written, and would count as a difference.
  if (bit_width(tensor.element_type()) >= 8)
    std::ranges::fill(tensor.mutable_bytes(), poison_for(tensor.element_type(), pattern));
}

/// Runs the kernel into poisoned memory with guard bytes behind it.
std::vector<Datum> run_guarded(const execution::Interpreter& interpreter, const Node& node,
                               std::span<const Datum> inputs, std::byte pattern) {
  std::vector<std::pair<const Value*, Tensor>> guards;
  const auto place = [&](const Value& value, const Type& type) -> Datum {
    const std::optional<Sizes> shape = execution::extents_of(type);
    if (!shape || type.element_type == ElementType::String) return {};
    const int64_t bytes = byte_size(type.element_type, element_count(*shape));
    const auto block =
        std::make_shared<Tensor>(ElementType::UInt8, Sizes{bytes + std::min(guard_bytes, Interval::no_high - bytes)});
    const Tensor output = Tensor::borrow(type.element_type, *shape, block->bytes().data(), block);
    guards.emplace_back(&value,
                        Tensor::borrow(ElementType::UInt8, {guard_bytes}, block->bytes().data() + bytes, block));
    fill_with_poison(guards.back().second, pattern);
    fill_with_poison(output, pattern);
    return output;
  };
  std::vector<Datum> outputs = interpreter.compute(node, inputs, {.place = place, .shares_views = false});
  for (const auto& [value, guard] : guards) {
    if (std::ranges::count(guard.bytes(), pattern) == guard_bytes) continue;
    throw FalseClaim(node.place(), "the kernel writes past the end of " + in_quotes(value->name()) +
                                       ", so the shape rule has it too small");
  }
  return outputs;
}

/// The first element that has the poison of both runs. One byte is too little to tell that from chance.
std::optional<int64_t> unwritten_element(const Datum& first, const Datum& second, bool is_deterministic) {
  if (first.kind() != Datum::Kind::Tensor || execution::describe(first) != execution::describe(second))
    return std::nullopt;
  const ElementType type = first.tensor().element_type();
  const int64_t width = bit_width(type) / 8;
  for (int64_t i = 0; width >= (is_deterministic ? 1 : 2) && i < first.tensor().size(); ++i) {
    const auto has = [&](const Datum& run, std::byte pattern) {
      return std::ranges::count(run.tensor().bytes().subspan(i * width, width), poison_for(type, pattern)) == width;
    };
    if (has(first, first_poison) && has(second, second_poison)) return i;
  }
  return std::nullopt;
}

/// Returns whether a second run gives the same outputs.
bool check_repetition(const execution::Interpreter& interpreter, const Node& node, std::span<const Datum> inputs,
                      std::span<const Datum> outputs, Findings& findings) {
  const bool is_deterministic = interpreter.definition(node)->is_deterministic(node);
  const std::vector<Datum> again = run_guarded(interpreter, node, inputs, second_poison);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (fingerprint(outputs[i]) == fingerprint(again[i])) continue;
    if (const std::optional<int64_t> element = unwritten_element(outputs[i], again[i], is_deterministic)) {
      throw FalseClaim(
          node.place(),
          fmt::format("the shape rule says that output {} is {}, but the kernel leaves element {} unwritten", i,
                      execution::describe(outputs[i]), *element));
    }
    if (is_deterministic) {
      findings.add({node.place(), fmt::format("the operator is said to be deterministic, but output {} differs "
                                              "between two runs on the same inputs",
                                              i)});
    }
    return false;
  }
  return true;
}

/// Two runs of a random operator may agree by chance; many do not.
bool is_random(const execution::Interpreter& interpreter, const Node& node, std::span<const Datum> inputs,
               size_t output, const Tensor& seen) {
  constexpr int trials = 64;
  for (int trial = 0; !interpreter.definition(node)->is_deterministic(node) && trial < trials; ++trial) {
    if (fingerprint(interpreter.compute(node, inputs)[output]) != fingerprint(seen)) return true;
  }
  return false;
}

void check_in_place(const execution::Interpreter& interpreter, const Node& node, std::span<const Datum> inputs,
                    const Tensor& expected, size_t output, size_t position, Findings& findings) {
  if (inputs[position].kind() != Datum::Kind::Tensor) return;
  const Tensor& input = inputs[position].tensor();
  const int width = bit_width(expected.element_type());
  if (input.size() != expected.size() || width < 8 || bit_width(input.element_type()) < width) return;

  const Tensor storage = input.clone();
  const Positions allowed = interpreter.definition(node)->may_overwrite(output);
  std::vector<Datum> shared(inputs.begin(), inputs.end());
  for (size_t i = 0; i < shared.size(); ++i) {
    const bool is_twin = shared.size() == 2 && node.input(i) == node.input(position) && allowed.contains(i);
    if (i == position || is_twin) shared[i] = storage;
  }
  const auto place = [&](const Value& value, const Type& /*type*/) {
    if (&value != node.output(output)) return Datum();
    return Datum(Tensor::borrow(expected.element_type(), expected.shape(), storage.bytes().data()));
  };
  const std::vector<Datum> outputs = interpreter.compute(node, shared, {.place = place, .shares_views = false});
  const std::optional<std::string> how = difference(outputs[output], expected, 1e-6);
  if (how && !is_random(interpreter, node, inputs, output, expected)) {
    findings.add(
        {node.place(), fmt::format("the operator is said to run in place over input {}, but then {}", position, *how)});
  }
}

}  // namespace

void poison(const Datum& datum) {
  if (datum.kind() == Datum::Kind::Tensor) fill_with_poison(datum.tensor(), first_poison);
}

std::vector<Datum> run_checked_kernel(const execution::Interpreter& interpreter, const Node& node,
                                      std::span<const Datum> inputs, Findings& findings) {
  const auto input_fingerprints = [&] {
    std::vector<size_t> hashes(inputs.size());
    std::transform(inputs.begin(), inputs.end(), hashes.begin(), fingerprint);
    return hashes;
  };
  const std::vector<size_t> before = input_fingerprints();
  std::vector<Datum> outputs = run_guarded(interpreter, node, inputs, first_poison);
  if (input_fingerprints() != before) throw FalseClaim(node.place(), "the kernel writes to an input");
  for (Datum& output : outputs) output = output.clone();
  ++findings.kernels;

  const Operator& definition = *interpreter.definition(node);
  const bool repeats = check_repetition(interpreter, node, inputs, outputs, findings);
  for (size_t output = 0; output < outputs.size(); ++output) {
    if (outputs[output].kind() != Datum::Kind::Tensor) continue;
    const std::optional<size_t> viewed = definition.viewed_input(node, output);
    if (viewed && inputs[*viewed].kind() == Datum::Kind::Tensor &&
        !std::ranges::equal(inputs[*viewed].tensor().bytes(), outputs[output].tensor().bytes())) {
      findings.add({node.place(), "the operator is said to be a view, but its output has other bytes than its input"});
    }
    for (size_t i = 0; repeats && i < inputs.size(); ++i) {
      if (definition.may_overwrite(output).contains(i))
        check_in_place(interpreter, node, inputs, outputs[output].tensor(), output, i, findings);
    }
  }
  return outputs;
}

}  // namespace onnxray::tools
