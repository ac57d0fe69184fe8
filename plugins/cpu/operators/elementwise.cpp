#include <cstring>

#include "cpu/operators/activation.h"
#include "cpu/operators/loops.h"
#include "cpu/operators/operators.h"

namespace onnxray::cpu {
namespace {

/// Before this, arithmetic broadcast in a way of its own.
constexpr int first_opset_with_broadcasting = 7;

void apply_unary(const ThreadPool& pool, UnaryFunction function, const float* x, const Slot& y) {
  pool.split(y.size, 2, [&](int64_t begin, int64_t end) {
    pool.kernels().unary(function, x + begin, y.as() + begin, end - begin);
  });
}

StepFunction unary_step(UnaryFunction function) {
  return [=](const Call& call) { apply_unary(call.pool, function, call.input(0).as(), call.output()); };
}

StepFunction make_activation(StepBuilder& node) {
  if (!node.is_plain_float()) return {};
  const auto activation = ops::FusedActivation::applied_by(node, [&](size_t input) -> std::optional<double> {
    const std::vector<double> numbers = node.is_constant(input) ? node.constant<double>(input) : std::vector<double>();
    return numbers.size() == 1 ? std::optional(numbers[0]) : std::nullopt;
  });
  return activation && (activation->is_exact() || node.may_approximate()) ? unary_step(function_of(node, *activation))
                                                                          : StepFunction();
}

void apply_binary(const ThreadPool& pool, Binary kind, const Slot& a, const Slot& b, const Slot& y) {
  const auto binary = pool.kernels().binary;
  if ((a.size == y.size || a.size == 1) && (b.size == y.size || b.size == 1)) {
    return pool.split(y.size, 2, [&](int64_t begin, int64_t end) {
      const auto flat = [&](const Slot& x) {
        return x.size == 1 ? Strided{x.as(), 0, 0} : Strided{x.as() + begin, 0, 1};
      };
      binary(kind, flat(a), flat(b), y.as() + begin, 1, end - begin);
    });
  }
  Loops loops(y.shape, {a.shape, b.shape});
  const Loops::Loop along = loops.peel();
  const Loops::Loop rows = loops.peel();
  share_loops(pool, loops, rows.count, 2 * along.count,
              [&](int64_t round, const Offsets& at, int64_t first, int64_t count) {
                const auto strided = [&](const Slot& x, size_t i) {
                  return Strided{x.as() + at[i] + first * rows.strides[i], rows.strides[i], along.strides[i]};
                };
                binary(kind, strided(a, 0), strided(b, 1), y.as() + (round * rows.count + first) * along.count, count,
                       along.count);
              });
}

StepFunction make_binary(StepBuilder& node, Binary kind) {
  if (!node.is_plain_float() || node.input_count() != 2 || node.opset() < first_opset_with_broadcasting) return {};
  return [=](const Call& call) { apply_binary(call.pool, kind, call.input(0), call.input(1), call.output()); };
}

StepFunction make_power(StepBuilder& node) {
  const bool squares = node.type(0) == ElementType::Float && node.is_constant(1) && product(node.shape(1)) == 1 &&
                       node.constant<double>(1)[0] == 2;
  return squares ? unary_step({Unary::Square}) : StepFunction();
}

StepFunction make_biased(StepBuilder& node, Unary kind) {
  if (!node.has_input(1)) return make_activation(node);
  if (!node.is_plain_float() || !node.may_approximate()) return {};
  return [=](const Call& call) {
    apply_binary(call.pool, Binary::Add, call.input(0), call.input(1), call.output());
    apply_unary(call.pool, {kind}, call.output().as(), call.output());
  };
}

StepFunction make_scale_shift(StepBuilder& node) {
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), node.rank(0));
  return [axis, activation = Activation(node)](const Call& call) {
    const Slot& x = call.input(0);
    const int64_t channels = x.shape[axis];
    const int64_t inner = x.count(axis + 1, x.shape.size());
    // A row has all channels, or else one plane of one.
    const int64_t length = inner == 1 ? channels : inner;
    call.pool.split(x.size / length, 2 * length, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin, rows = 0; row < end; row += rows) {
        const int64_t channel = inner == 1 ? 0 : row % channels;
        rows = inner == 1 ? end - row : std::min(end - row, channels - channel);
        float* y = call.output().as() + row * length;
        call.kernels().scale_shift(x.as() + row * length,
                                   {call.input(1).as() + channel, inner == 1 ? 0 : 1, inner == 1 ? 1 : 0},
                                   activation.finish(call.input(2).as() + channel, nullptr), y, rows, length);
        activation.complete(call.kernels(), y, rows * length);
      }
    });
  };
}

template <class Word> void select_words(const Call& call) {
  const Slot& y = call.output();
  Loops loops(y.shape, {call.input(0).shape, call.input(1).shape, call.input(2).shape});
  const Loops::Loop along = loops.peel();
  share_loops(call.pool, loops, along.count, 8, [&](int64_t round, const Offsets& at, int64_t first, int64_t count) {
    const uint8_t* condition = call.input(0).as<uint8_t>() + at[0];
    const Word* yes = call.input(1).as<Word>() + at[1];
    const Word* no = call.input(2).as<Word>() + at[2];
    const Offsets steps = along.strides;
    for (int64_t i = first; i < first + count; ++i) {
      y.as<Word>()[round * along.count + i] = condition[i * steps[0]] != 0 ? yes[i * steps[1]] : no[i * steps[2]];
    }
  });
}

StepFunction make_where(StepBuilder& node) {
  switch (bit_width(node.type(1))) {
    case 32: return select_words<uint32_t>;
    case 64: return select_words<uint64_t>;
    default: return {};
  }
}

}  // namespace

void add_elementwise(StepMakers& table) {
  for (const auto& activation : ops::FusedActivation::all()) {
    for (const std::string domain : {"ai.onnx:", "com.microsoft:"}) {
      if (activation.fuses) table[domain + std::string(activation.name)] = make_activation;
    }
  }
  table["com.microsoft:BiasGelu"] = [](StepBuilder& node) { return make_biased(node, Unary::Gelu); };
  table["com.microsoft:FastGelu"] = [](StepBuilder& node) { return make_biased(node, Unary::FastGelu); };

  const auto unary = [&](const std::string& name, Unary kind) {
    table["ai.onnx:" + name] = [=](StepBuilder& node) {
      const bool is_exact = kind != Unary::Exp && kind != Unary::Erf;
      return node.is_plain_float() && (is_exact || node.may_approximate()) ? unary_step({kind}) : StepFunction();
    };
  };
  unary("Neg", Unary::Neg);
  unary("Abs", Unary::Abs);
  unary("Sqrt", Unary::Sqrt);
  unary("Reciprocal", Unary::Reciprocal);
  unary("Exp", Unary::Exp);
  unary("Erf", Unary::Erf);

  const auto binary = [&](const std::string& name, Binary kind) {
    table["ai.onnx:" + name] = [=](StepBuilder& node) { return make_binary(node, kind); };
  };
  binary("Add", Binary::Add);
  binary("Sum", Binary::Add);
  binary("Sub", Binary::Sub);
  binary("Mul", Binary::Mul);
  binary("Div", Binary::Div);
  binary("Max", Binary::Max);
  binary("Min", Binary::Min);
  binary("PRelu", Binary::PRelu);
  table["ai.onnx:Pow"] = make_power;
  table["ai.onnx:Where"] = make_where;
  table["onnxray.fused:ScaleShift"] = make_scale_shift;
}

}  // namespace onnxray::cpu
