// Attention, a block of queries at a time, so that the scores never leave the cache.

#include <algorithm>
#include <array>

#include "cpu/operators/operators.h"
#include "cpu/operators/product.h"

namespace onnxray::cpu {
namespace {

/// A tensor of [batch, heads, length, size], with heads first or second in memory.
struct HeadsView {
  HeadsView(const Slot& slot, bool heads_second)
      : data(slot.as()),
        heads(slot.shape[heads_second ? 1 : 2]),
        length(slot.shape[heads_second ? 2 : 1]),
        size(slot.shape[3]),
        head_stride(heads_second ? length * size : size),
        stride(heads_second ? size : heads * size) {}

  [[nodiscard]] float* at(int64_t batch, int64_t head, int64_t row = 0) const {
    return data + batch * heads * length * size + head * head_stride + row * stride;
  }

  float* data;
  int64_t heads;
  int64_t length;
  int64_t size;
  int64_t head_stride;
  int64_t stride;
};

struct AttentionForm {
  Sizes heads_second;
  float scale;
  bool zero_nan;
};

class Attender {
 public:
  Attender(const Call& call, const AttentionForm& form)
      : call_(call),
        form_(form),
        q_(call.input(0), form.heads_second[0] != 0),
        k_(call.input(1), form.heads_second[1] != 0),
        v_(call.input(2), form.heads_second[2] != 0),
        y_(call.output(), form.heads_second[3] != 0),
        blocks_(blocks_of(q_.length, block_rows)) {
    const Slot& mask = call.input(3);
    for (size_t back = 1; back <= mask.shape.size(); ++back) {
      const size_t axis = mask.shape.size() - back;
      mask_strides_[4 - back] = mask.shape[axis] == 1 ? 0 : mask.count(axis + 1);
    }
  }

  void run() const {
    if (k_.length == 0) {
      std::fill_n(y_.data, call_.output().size, 0.0F);
      return;
    }
    const int64_t cost = (std::min(q_.length, block_rows) / 4 + 1) * k_.length * (q_.size + v_.size);
    call_.pool.split(call_.output().shape[0] * q_.heads * blocks_, cost, [&](int64_t begin, int64_t end) {
      // Packing the keys and values does not pay for a few queries.
      q_.length <= 3 || q_.size == 0 ? attend_singly(begin, end) : attend_in_blocks(begin, end);
    });
  }

 private:
  static constexpr int64_t block_rows = 48;

  struct Block {
    int64_t batch;
    int64_t head;
    int64_t first;
    int64_t rows;
    const float* keys;
    const float* values;
  };

  [[nodiscard]] Block block_of(int64_t task) const {
    const int64_t batch = task / blocks_ / q_.heads;
    const int64_t head = task / blocks_ % q_.heads;
    const int64_t first = task % blocks_ * block_rows;
    return {batch,
            head,
            first,
            std::min(block_rows, q_.length - first),
            k_.at(batch, head * k_.heads / q_.heads),
            v_.at(batch, head * v_.heads / q_.heads)};
  }

  /// Turns a row of scores into weights. `spare` has room for as many.
  void weigh(const Block& block, int64_t row, float* scores, float* spare) const {
    const float* mask = shifted(call_.input(3).as(), block.batch * mask_strides_[0] + block.head * mask_strides_[1] +
                                                         (block.first + row) * mask_strides_[2]);
    if (mask != nullptr && mask_strides_[3] == 0) {
      std::fill_n(spare, k_.length, *mask);
      mask = spare;
    }
    const bool are_numbers = call_.kernels().softmax(scores, form_.scale, mask, scores, k_.length, false);
    if (!are_numbers && form_.zero_nan) std::fill_n(scores, k_.length, 0.0F);
  }

  void attend_singly(int64_t begin, int64_t end) const {
    const auto scratch = call_.pool.scratch<float>(2 * k_.length);
    float* scores = scratch.get();
    for (int64_t task = begin; task < end; ++task) {
      const Block block = block_of(task);
      for (int64_t row = 0; row < block.rows; ++row) {
        call_.kernels().dot_rows(q_.at(block.batch, block.head, block.first + row), block.keys, k_.stride, k_.length,
                                 k_.size, scores);
        weigh(block, row, scores, scores + k_.length);
        call_.kernels().weigh_rows(scores, block.values, v_.stride, k_.length, v_.size,
                                   y_.at(block.batch, block.head, block.first + row));
      }
    }
  }

  void attend_in_blocks(int64_t begin, int64_t end) const {
    const ThreadPool alone = call_.pool.alone();
    Panels keys(alone.kernels(), 1, k_.size, k_.length);
    Panels values(alone.kernels(), 1, k_.length, v_.size);
    const int64_t stride = round_up(k_.length, alone.kernels().lanes);
    const auto scratch = alone.scratch<std::byte>(keys.bytes() + values.bytes() + 4 * (block_rows + 1) * stride);
    keys.data = scratch.get();
    values.data = keys.data + keys.bytes();
    auto* scores = reinterpret_cast<float*>(values.data + values.bytes());
    Block packed = {};
    for (int64_t task = begin; task < end; ++task) {
      const Block block = block_of(task);
      for (int64_t index = 0; block.keys != packed.keys && index < keys.per_group(); ++index) {
        pack_panel(alone.kernels(), keys[index], keys.lines, block.keys, k_.stride, true);
      }
      for (int64_t index = 0; block.values != packed.values && index < values.per_group(); ++index) {
        pack_panel(alone.kernels(), values[index], values.lines, block.values, v_.stride, false);
      }
      packed = block;
      multiply(alone, Rows::of(q_.at(block.batch, block.head, block.first), block.rows, q_.size, q_.stride), keys,
               {scores, stride});
      for (int64_t row = 0; row < block.rows; ++row)
        weigh(block, row, scores + row * stride, scores + block_rows * stride);
      multiply(alone, Rows::of(scores, block.rows, k_.length, stride), values,
               {y_.at(block.batch, block.head, block.first), y_.stride});
    }
  }

  const Call& call_;
  const AttentionForm& form_;
  HeadsView q_;
  HeadsView k_;
  HeadsView v_;
  HeadsView y_;
  int64_t blocks_;
  std::array<int64_t, 4> mask_strides_ = {};
};

StepFunction make_attention(StepBuilder& node) {
  const AttentionForm form{node.attribute<Sizes>("heads_second"), node.attribute<float>("scale"),
                           node.flag("zero_nan")};
  return [form](const Call& call) { Attender(call, form).run(); };
}

}  // namespace

void add_attention(StepMakers& table) { table["onnxray.fused:Attention"] = make_attention; }

}  // namespace onnxray::cpu
