// The instructions of each element-wise operator, for one node and for a chain.

#include <algorithm>
#include <numeric>

#include "cpu/operators/activation.h"
#include "cpu/operators/element_program.h"
#include "cpu/operators/operators.h"
#include "onnxray/opkit/broadcasting.h"
#include "onnxray/opkit/fusions.h"

namespace onnxray::cpu {
namespace {

using Kind = Instruction::Kind;
/// Empty for a node that the loops cannot compute.
using Instructions = std::vector<Instruction>;

constexpr auto exact_operators = std::to_array<std::pair<std::string_view, Operation>>({
    {"Add", Operation::Add},         {"Sum", Operation::Add},
    {"Sub", Operation::Sub},         {"Mul", Operation::Mul},
    {"Div", Operation::Div},         {"Max", Operation::Max},
    {"Min", Operation::Min},         {"PRelu", Operation::PRelu},
    {"Neg", Operation::Neg},         {"Abs", Operation::Abs},
    {"Floor", Operation::Floor},     {"Ceil", Operation::Ceil},
    {"Round", Operation::Round},     {"Where", Operation::Where},
    {"And", Operation::And},         {"Or", Operation::Or},
    {"Xor", Operation::Xor},         {"Not", Operation::Not},
    {"IsNaN", Operation::IsNaN},     {"Equal", Operation::Equal},
    {"Less", Operation::Less},       {"LessOrEqual", Operation::LessOrEqual},
    {"Greater", Operation::Greater}, {"GreaterOrEqual", Operation::GreaterOrEqual},
});

constexpr auto float_functions = std::to_array<std::pair<std::string_view, Unary>>({
    {"Sqrt", Unary::Sqrt},
    {"Reciprocal", Unary::Reciprocal},
    {"Exp", Unary::Exp},
    {"Log", Unary::Log},
    {"Erf", Unary::Erf},
    {"Sin", Unary::Sin},
    {"Cos", Unary::Cos},
    {"Mish", Unary::Mish},
});

template <class Table> const auto* entry_named(const Table& table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Table::value_type::first);
  return found == table.end() ? nullptr : &found->second;
}

/// What is known of a node, in a rewrite or as its step is made.
struct ElementNode {
  const NodeContext& node;
  std::function<ElementType(const Value*)> type_of;
  /// The number in a constant input of one element.
  std::function<std::optional<double>(size_t)> scalar;
  std::function<bool()> may_approximate;
};

std::optional<UnaryFunction> float_function(const ElementNode& given) {
  const NodeContext& node = given.node;
  const std::string& name = node.node().op_type();
  if (const Unary* kind = entry_named(float_functions, name)) return UnaryFunction{*kind};
  if (name == "Swish") return UnaryFunction{Unary::QuickGelu, node.attribute<float>("alpha")};
  if (name == "BiasGelu") return UnaryFunction{Unary::Gelu};
  if (name == "FastGelu") return UnaryFunction{Unary::FastGelu};
  if (name == "Pow") {
    const double exponent = given.scalar(1).value_or(0);
    if (exponent != 2 && exponent != 3) return std::nullopt;
    return UnaryFunction{exponent == 2 ? Unary::Square : Unary::Cube};
  }
  const auto activation = ops::FusedActivation::applied_by(node, given.scalar);
  return activation ? function_of(*activation) : std::nullopt;
}

Instructions function_instructions(const ElementNode& given) {
  const std::optional<UnaryFunction> function = float_function(given);
  if (!function) return {};
  constexpr std::array exact = {Unary::Clip, Unary::LeakyRelu, Unary::Sqrt, Unary::Reciprocal, Unary::Square};
  if (std::ranges::count(exact, function->kind) == 0 && !given.may_approximate()) return {};
  if (!given.node.node().op_type().ends_with("Gelu") || !given.node.has_input(1))
    return {{.kind = Kind::Function, .function = *function, .operands = {0}}};
  return {{.kind = Kind::Operation, .operation = Operation::Add, .operands = {0, 1}},
          {.kind = Kind::Function, .function = *function, .operands = {2}}};
}

Instructions operation_instructions(const ElementNode& given, Operation operation, Number type, Number result) {
  const Node& node = given.node.node();
  const auto count = std::ssize(node.inputs());
  const bool is_real = type == Number::Float || type == Number::Double;
  if (std::ranges::count(node.inputs(), nullptr) != 0) return {};
  if (operation == Operation::Div && !is_real && !(given.scalar(1) > 0)) return {};
  Instruction instruction{Kind::Operation, {}, operation, type, result, Sizes(count)};
  std::iota(instruction.operands.begin(), instruction.operands.end(), 0);
  if (given.node.definition().max_inputs != Operator::many) return {instruction};
  if (count > 2 && is_real && operation == Operation::Add && !given.may_approximate()) return {};
  Instructions pairs;
  for (int64_t next = 1; next < count; ++next) {
    instruction.operands = {next == 1 ? 0 : count + next - 2, next};
    pairs.push_back(instruction);
  }
  return pairs;
}

Instructions instructions_of(const ElementNode& given) {
  const Node& node = given.node.node();
  const bool is_early = node.domain().empty() && node.opset() < ops::first_opset_with_broadcasting;
  if ((is_early && node.inputs().size() > 1) || node.inputs().size() > ElementProgram::most_inputs) return {};
  const std::optional<Number> type = number_of(given.type_of(node.input(node.op_type() == "Where" ? 1 : 0)));
  const std::optional<Number> result = number_of(given.type_of(node.output(0)));
  if (!type || !result) return {};
  Instructions made;
  if (node.op_type() == "Cast") {
    made = {{.kind = Kind::Conversion, .type = *type, .result = *result, .operands = {0}}};
  } else if (const Operation* operation = entry_named(exact_operators, node.op_type())) {
    made = operation_instructions(given, *operation, *type, *result);
  } else if (type == Number::Float) {
    made = function_instructions(given);
  }
  return std::ranges::all_of(made, ElementProgram::has_loop) ? made : Instructions();
}

StepFunction make_elementwise(StepBuilder& node) {
  const auto scalar = [&](size_t input) -> std::optional<double> {
    if (!node.is_constant(input) || product(node.shape(input)) != 1) return std::nullopt;
    return node.constant<double>(input)[0];
  };
  const auto type_of = [&](const Value* value) { return node.resources().program.shapes().type(*value).element_type; };
  const Instructions instructions = instructions_of({node, type_of, scalar, [&] { return node.may_approximate(); }});
  if (instructions.empty()) return {};
  return ElementProgram(node.resources().pool.kernels(), node.input_count(), instructions);
}

/// A chain's `code` has these numbers for each instruction, and its operands then; `parameters` has two.
constexpr size_t leading_codes = 6;

void append_instruction(const Instruction& own, Sizes& code, std::vector<float>& parameters) {
  const auto number = [](auto choice) { return static_cast<int64_t>(choice); };
  code.insert(code.end(), {number(own.kind), number(own.function.kind), number(own.operation), number(own.type),
                           number(own.result), std::ssize(own.operands)});
  code.insert(code.end(), own.operands.begin(), own.operands.end());
  parameters.insert(parameters.end(), {own.function.alpha, own.function.beta});
}

StepFunction make_chain(StepBuilder& node) {
  Instructions instructions;
  const float* parameter = node.attribute<std::vector<float>>("parameters").data();
  for (std::span code = node.attribute<Sizes>("code"); !code.empty(); parameter += 2) {
    const auto operands = code.subspan(leading_codes, code[leading_codes - 1]);
    instructions.push_back({static_cast<Kind>(code[0]),
                            {static_cast<Unary>(code[1]), parameter[0], parameter[1]},
                            static_cast<Operation>(code[2]),
                            static_cast<Number>(code[3]),
                            static_cast<Number>(code[4]),
                            {operands.begin(), operands.end()}});
    code = code.subspan(leading_codes + operands.size());
  }
  return ElementProgram(node.resources().pool.kernels(), node.input_count(), instructions);
}

}  // namespace

void fuse_element_chains(RewriteContext& context, const rewrites::RoundingGuard& rounding) {
  std::unordered_map<const Node*, Instructions> known;
  const auto takes = [&](const NodeContext& node) {
    const Shape* shape = rewrites::shape_of(context, node.node().output(0));
    const auto scalar = [&](size_t i) {
      return rewrites::constant_scalar(context, node.node().input(i), node.node().input(0));
    };
    const auto type_of = [&](const Value* value) { return rewrites::element_type_of(context, value); };
    if (shape->size() > most_axes) return false;
    known[&node.node()] = instructions_of({node, type_of, scalar, [&] { return rounding.allows(node.node()); }});
    return !known[&node.node()].empty();
  };
  const auto describe = [&](const fusion::ElementChain& chain) -> std::vector<Attribute> {
    Sizes code;
    std::vector<float> parameters;
    Sizes numbers(chain.inputs);  // of the chain's operands in the program
    std::iota(numbers.begin(), numbers.end(), 0);
    auto next = static_cast<int64_t>(chain.inputs);
    for (const auto& [link, operands] : chain.links) {
      const int64_t first_result = next - std::ssize(operands);
      for (Instruction instruction : known.at(link)) {
        for (int64_t& own : instruction.operands)
          own = own < operands.size() ? numbers[operands[own]] : first_result + own;
        append_instruction(instruction, code, parameters);
        ++next;
      }
      numbers.push_back(next - 1);
    }
    return {{"code", code}, {"parameters", parameters}};
  };
  fusion::fuse_chains(context, rounding, {takes, describe, ElementProgram::most_inputs});
}

void add_elementwise(StepMakers& table) {
  const auto add = [&](std::string_view name) { table["ai.onnx:" + std::string(name)] = make_elementwise; };
  for (const auto& [name, operation] : exact_operators) add(name);
  for (const auto& [name, function] : float_functions) add(name);
  for (const auto& activation : ops::FusedActivation::all()) add(activation.name);
  for (const char* name : {"Cast", "Pow", "Swish"}) add(name);
  for (const std::string name : {"BiasGelu", "FastGelu", "Gelu", "QuickGelu"})
    table["com.microsoft:" + name] = make_elementwise;
  table["onnxray.fused:Elementwise"] = table["onnxray.fused:Piecewise"] = make_chain;
}

}  // namespace onnxray::cpu
