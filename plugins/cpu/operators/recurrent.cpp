// RNN, GRU and LSTM. All inputs are projected at once, and then each step adds the projection of the state.

#include "onnxray/opkit/recurrent.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "cpu/operators/integers.h"
#include "cpu/operators/loops.h"
#include "cpu/operators/operators.h"

namespace onnxray::cpu {
namespace {

using ops::Cell;
namespace input = ops::recurrent_input;

/// Multiplies dense rows by weights.
using Projection = std::function<void(const ThreadPool&, const float* x, int64_t rows, const Destination&)>;

struct Direction {
  bool is_backward;
  std::vector<UnaryFunction> functions;
  Projection from_input = {};
  Projection from_hidden = {};
  Projection from_reset = {};  ///< for a GRU's last gate, if that takes the state after its reset
};

std::optional<UnaryFunction> function_of(const ops::GateFunction& gate) {
  const auto is_named = [&](const ops::FusedActivation::Definition& known) {
    return boost::iequals(known.name, gate.name);
  };
  const auto known = std::ranges::find_if(ops::FusedActivation::all(), is_named);
  if (known == ops::FusedActivation::all().end()) return std::nullopt;
  return cpu::function_of({known->kind, static_cast<float>(gate.alpha), static_cast<float>(gate.beta)});
}

class Recurrent {
 public:
  Recurrent(const NodeContext& node, Cell cell, int64_t hidden, std::vector<Direction> directions)
      : cell_(cell),
        hidden_(hidden),
        width_(ops::gate_count(cell) * hidden),
        directions_(std::move(directions)),
        limit_(node.attribute<float>("clip", std::numeric_limits<float>::infinity())),
        is_batch_first_(ops::is_batch_first(node)),
        couples_gates_(node.attribute<int64_t>("input_forget", 0) != 0) {}

  void operator()(const Call& call) const;

 private:
  class Pass;

  Cell cell_;
  int64_t hidden_;
  int64_t width_;
  std::vector<Direction> directions_;
  float limit_;
  bool is_batch_first_;
  bool couples_gates_;
};

/// One direction of one call.
class Recurrent::Pass {
 public:
  Pass(const Recurrent& layer, const Call& call, const ThreadPool& pool, int64_t direction)
      : layer_(layer),
        own_(layer.directions_[direction]),
        call_(call),
        pool_(pool),
        direction_(direction),
        hidden_(layer.hidden_),
        width_(layer.width_),
        steps_(call.input(0).shape[layer.is_batch_first_ ? 1 : 0]),
        batch_(call.input(0).shape[layer.is_batch_first_ ? 0 : 1]),
        peepholes_(shifted(call.input(input::peepholes).as(), 3 * direction * hidden_)),
        memory_(pool.scratch<float>(batch_ * ((steps_ + 1) * width_ + 3 * hidden_))),
        projected_(memory_.get()),
        gates_(projected_ + steps_ * batch_ * width_),
        h_(gates_ + batch_ * width_),
        c_(h_ + batch_ * hidden_),
        spare_(c_ + batch_ * hidden_) {}

  void run(const Sizes& lengths) {
    const float* bias = shifted(call_.input(input::bias).as(), 2 * direction_ * width_);
    own_.from_input(pool_, call_.input(0).as(), steps_ * batch_, {projected_, width_, bias});
    load_state(input::hidden, h_);
    load_state(input::cell, c_);
    for (int64_t step = 0; step < std::ranges::max(lengths); ++step) {
      const auto for_each_row = [&](const auto& visit) {
        for (int64_t row = 0; row < batch_; ++row) {
          const int64_t time = own_.is_backward ? lengths[row] - 1 - step : step;
          if (step < lengths[row]) visit(row, time, projected_ + width_ * place(time, row));
        }
      };
      own_.from_hidden(pool_, h_, batch_, {gates_, width_, shifted(bias, width_)});
      for_each_row([&](int64_t row, int64_t, const float* x) { open_gates(row, x); });
      if (own_.from_reset)
        own_.from_reset(pool_, spare_, batch_, {gates_ + 2 * hidden_, width_, shifted(bias, width_ + 2 * hidden_)});
      for_each_row([&](int64_t row, int64_t time, const float* x) {
        update(row, x);
        if (!is_given(call_.output())) return;
        const int64_t count = std::ssize(layer_.directions_);
        const int64_t at =
            layer_.is_batch_first_ ? place(time, row) * count + direction_ : (time * count + direction_) * batch_ + row;
        std::copy_n(h_ + row * hidden_, hidden_, call_.output().as() + at * hidden_);
      });
    }
    store_state(h_, call_.output(1), lengths);
    store_state(c_, call_.output(2), lengths);
  }

 private:
  [[nodiscard]] int64_t place(int64_t time, int64_t row) const {
    return layer_.is_batch_first_ ? row * steps_ + time : time * batch_ + row;
  }
  [[nodiscard]] float* state_in(const Slot& slot, int64_t row) const {
    return slot.as() + hidden_ * (layer_.is_batch_first_ ? row * std::ssize(layer_.directions_) + direction_
                                                         : direction_ * batch_ + row);
  }
  void load_state(size_t index, float* state) const {
    std::fill_n(state, batch_ * hidden_, 0.0F);
    for (int64_t row = 0; row < batch_ && is_given(call_.input(index)); ++row)
      std::copy_n(state_in(call_.input(index), row), hidden_, state + row * hidden_);
  }
  void store_state(const float* state, const Slot& slot, const Sizes& lengths) const {
    for (int64_t row = 0; row < batch_ && is_given(slot); ++row) {
      lengths[row] > 0 ? std::copy_n(state + row * hidden_, hidden_, state_in(slot, row))
                       : std::fill_n(state_in(slot, row), hidden_, 0.0F);
    }
  }

  /// These work on so many gates' worth of elements.
  void apply(Operation operation, const float* a, const float* b, float* y, int64_t gates = 1) const {
    combine(pool_.kernels(), operation, a, b, y, gates * hidden_);
  }
  void activate(size_t function, float* x, int64_t gates = 1) const {
    if (layer_.limit_ != std::numeric_limits<float>::infinity())
      pool_.kernels().unary({Unary::Clip, -layer_.limit_, layer_.limit_}, x, x, gates * hidden_);
    pool_.kernels().unary(own_.functions[function], x, x, gates * hidden_);
  }

  /// All that does not wait for `from_reset`.
  void open_gates(int64_t row, const float* x) const {
    float* gates = gates_ + row * width_;
    apply(Operation::Add, gates, x, gates, layer_.cell_ == Cell::Gru ? 2 : width_ / hidden_);
    if (layer_.cell_ != Cell::Gru) return;
    activate(0, gates, 2);
    if (own_.from_reset) return apply(Operation::Mul, gates + hidden_, h_ + row * hidden_, spare_ + row * hidden_);
    apply(Operation::Mul, gates + hidden_, gates + 2 * hidden_, gates + 2 * hidden_);
  }

  void update(int64_t row, const float* x) const {
    float* gates = gates_ + row * width_;
    float* h = h_ + row * hidden_;
    if (layer_.cell_ == Cell::Lstm) return update_lstm(gates, c_ + row * hidden_, h);
    if (layer_.cell_ == Cell::Plain) {
      activate(0, gates);
      std::copy_n(gates, hidden_, h);
      return;
    }
    float* fresh = gates + 2 * hidden_;
    apply(Operation::Add, fresh, x + 2 * hidden_, fresh);
    activate(1, fresh);
    apply(Operation::Mul, gates, h, h);
    complement(gates, gates);
    apply(Operation::Mul, gates, fresh, fresh);
    apply(Operation::Add, h, fresh, h);
  }

  void complement(const float* x, float* y) const {
    const std::array<float, 2> terms = {-1, 1};
    pool_.kernels().scale_shift(x, {terms.data(), 0, 0}, {&terms[1]}, y, 1, hidden_);
  }

  /// The gates are input, output, forget and cell.
  void update_lstm(float* gates, float* c, float* h) const {
    const auto gate = [&](int64_t index) { return gates + index * hidden_; };
    const auto peep = [&](int64_t index) {
      apply(Operation::Mul, peepholes_ + index * hidden_, c, spare_);
      apply(Operation::Add, gate(index), spare_, gate(index));
      activate(0, gate(index));
    };
    peepholes_ == nullptr ? activate(0, gates, 3) : (peep(0), peep(2));
    if (layer_.couples_gates_) complement(gate(0), gate(2));
    activate(1, gate(3));
    apply(Operation::Mul, gate(2), c, c);
    apply(Operation::Mul, gate(0), gate(3), gate(3));
    apply(Operation::Add, c, gate(3), c);
    if (peepholes_ != nullptr) peep(1);
    pool_.kernels().unary(own_.functions[2], c, h, hidden_);
    apply(Operation::Mul, gate(1), h, h);
  }

  const Recurrent& layer_;
  const Direction& own_;
  const Call& call_;
  const ThreadPool& pool_;
  int64_t direction_;
  int64_t hidden_;
  int64_t width_;
  int64_t steps_;
  int64_t batch_;
  const float* peepholes_;
  std::shared_ptr<float> memory_;
  float* projected_;
  float* gates_;
  float* h_;
  float* c_;
  float* spare_;
};

void Recurrent::operator()(const Call& call) const {
  const Slot& x = call.input(0);
  const int64_t steps = x.shape[is_batch_first_ ? 1 : 0];
  Sizes lengths(x.shape[is_batch_first_ ? 0 : 1], steps);
  if (is_given(call.input(input::lengths))) lengths = tensor_of(call.input(input::lengths)).to_vector<int64_t>();
  for (const int64_t length : lengths) {
    if (length < 0 || length > steps)
      throw Error(fmt::format("sequence_lens has {}, but the input has {} steps", length, steps));
  }
  if (std::ranges::min(lengths) < steps) std::fill_n(call.output().as(), call.output().size, 0.0F);
  // Two threads take a direction each, so that neither waits at each step.
  const bool shares_directions = call.pool.threads() == std::ssize(directions_);
  const ThreadPool inner = shares_directions ? call.pool.alone() : call.pool;
  (shares_directions ? call.pool : call.pool.alone())
      .split(std::ssize(directions_), x.count(0, 2) * width_ * hidden_, [&](int64_t begin, int64_t end) {
        for (int64_t direction = begin; direction < end; ++direction) Pass(*this, call, inner, direction).run(lengths);
      });
}

/// Without their weights; none if the kernel does not suit the node.
std::vector<Direction> plain_directions(const StepBuilder& node, Cell cell) {
  if (node.type(0) != ElementType::Float || !node.has_weights(1) || !node.has_weights(2) ||
      !node.may_sum_in_any_order())
    return {};
  for (const size_t index : {input::bias, input::hidden, input::cell, input::peepholes}) {
    if (node.has_input(index) && node.type(index) != ElementType::Float) return {};
  }
  const std::vector<bool> backward = ops::directions_of(node);
  std::vector<Direction> directions;
  for (const std::vector<ops::GateFunction>& gates : ops::gate_functions(node, cell, backward.size())) {
    Direction& direction = directions.emplace_back(Direction{backward[directions.size()], {}});
    for (const ops::GateFunction& gate : gates) {
      const std::optional<UnaryFunction> function = function_of(gate);
      if (!function) return {};
      direction.functions.push_back(*function);
    }
  }
  return directions;
}

StepFunction make_recurrent(StepBuilder& node, Cell cell) {
  std::vector<Direction> directions = plain_directions(node, cell);
  if (directions.empty() || node.type(1) != ElementType::Float || node.type(2) != ElementType::Float) return {};
  const auto projection = [&](const Weights& weights) -> Projection {
    return [panels = pack_matrix(node.resources(), weights, true)](const ThreadPool& pool, const float* x, int64_t rows,
                                                                   const Destination& destination) {
      multiply(pool, Rows::of(x, rows, panels.lines, panels.lines), panels, destination);
    };
  };
  const Weights w = node.take(1);
  const Weights r = node.take(2);
  const int64_t width = r.shape()[1];
  const int64_t hidden = r.shape()[2];
  const int64_t late = cell == Cell::Gru && !node.flag("linear_before_reset") ? hidden : 0;
  for (int64_t first = 0; Direction & direction : directions) {
    direction.from_input = projection(w.rows(first, width));
    direction.from_hidden = projection(r.rows(first, width - late));
    first += width;
    if (late > 0) direction.from_reset = projection(r.rows(first - late, late));
  }
  return Recurrent(node, cell, hidden, std::move(directions));
}

StepFunction make_quantized_lstm(StepBuilder& node) {
  constexpr size_t first_scale = 8;
  std::vector<Direction> directions = plain_directions(node, Cell::Lstm);
  if (directions.empty() || !is_byte(node.type(1)) || !is_byte(node.type(2))) return {};
  for (size_t index = first_scale; index < first_scale + 4; ++index) {
    if (!node.is_constant(index)) return {};
  }
  for (const size_t index : {1, 2}) {
    const Weights all = node.take(index);
    const int64_t depth = all.shape()[1];
    const auto scales = node.constant<float>(first_scale + 2 * (index - 1));
    const auto zeros = node.constant<int64_t>(first_scale + 2 * index - 1);
    for (int64_t direction = 0; direction < std::ssize(directions); ++direction) {
      const auto own = [&](const auto& numbers) {
        const int64_t count = std::ssize(numbers) / std::ssize(directions);
        return std::vector(numbers.begin() + direction * count, numbers.begin() + (direction + 1) * count);
      };
      const ScaledWeights weights({node.resources(), all.rows(direction * depth, depth), 1, own(zeros)}, own(scales));
      (index == 1 ? directions[direction].from_input : directions[direction].from_hidden) =
          [=](const ThreadPool& pool, const float* x, int64_t rows, const Destination& destination) {
            weights.multiply(pool, x, rows, depth, destination);
          };
    }
  }
  return Recurrent(node, Cell::Lstm, node.shape(2)[1].integer(), std::move(directions));
}

}  // namespace

void add_recurrent(StepMakers& table) {
  table["ai.onnx:RNN"] = [](StepBuilder& node) { return make_recurrent(node, Cell::Plain); };
  table["ai.onnx:GRU"] = [](StepBuilder& node) { return make_recurrent(node, Cell::Gru); };
  table["ai.onnx:LSTM"] = [](StepBuilder& node) { return make_recurrent(node, Cell::Lstm); };
  table["com.microsoft:DynamicQuantizeLSTM"] = make_quantized_lstm;
}

}  // namespace onnxray::cpu
