// Attention takes a block of queries at a time, so that the scores never leave the cache.

#include "cpu/operators/attention.h"

#include <algorithm>
#include <cmath>

#include "cpu/operators/loops.h"
#include "cpu/operators/product.h"

namespace onnxray::cpu {
namespace {

constexpr int64_t block_rows = 48;

/// One thread's part of the work.
class Attender {
 public:
  Attender(const Attention& job, const ThreadPool& pool)
      : job_(job),
        pool_(pool.alone()),
        kernels_(pool.kernels()),
        stride_(round_up(job.k.length, kernels_.lanes)),
        // Packing the keys and values does not pay for a few queries.
        packs_(job.q.length > 3 && job.q.size > 0),
        keys_(kernels_, 1, job.k.size, packs_ ? job.k.length : 0),
        values_(kernels_, 1, packs_ ? job.k.length : 0, job.v.size),
        memory_(
            pool.scratch<std::byte>(keys_.bytes() + values_.bytes() + 4 * (packs_ ? block_rows + 1 : 2) * stride_)) {
    keys_.data = memory_.get();
    values_.data = keys_.data + keys_.bytes();
    spare_ = reinterpret_cast<float*>(values_.data + values_.bytes());
    scores_ = spare_ + stride_;
  }

  void attend(int64_t batch, int64_t head, int64_t first, int64_t rows) {
    batch_ = batch;
    head_ = head;
    const float* keys = job_.k.at(batch, head * job_.k.heads / job_.q.heads);
    const float* values = job_.v.at(batch, head * job_.v.heads / job_.q.heads);
    packs_ ? attend_together(keys, values, first, rows) : attend_singly(keys, values, first, rows);
    for (int64_t query = first; query < first + rows && job_.hidden >= Attention::Hidden::AreSkipped; ++query) {
      float largest = 0;
      kernels_.row_magnitudes(job_.y.at(batch, head, query), 1, job_.y.size, &largest);
      if (!std::isfinite(largest)) attend_carefully(keys, values, query);
    }
  }

 private:
  using Visible = Attention::Visible;

  [[nodiscard]] Visible visible(int64_t query) const {
    if (!job_.visible) return {0, job_.k.length};
    const auto [first, end] = job_.visible(batch_, query);
    const int64_t last = std::clamp<int64_t>(end, 0, job_.k.length);
    return {std::clamp<int64_t>(first, 0, last), last};
  }

  /// Without a bias, the lowest score counts only beside infinities, which `attend_carefully` sees to.
  [[nodiscard]] bool scores_all() const {
    return job_.scores_others && (job_.biases[0].data != nullptr || job_.biases[1].data != nullptr);
  }
  [[nodiscard]] Visible scored(int64_t query) const {
    return scores_all() ? Visible{0, job_.k.length} : visible(query);
  }

  /// The sum of the biases for the keys before `end`, or null.
  const float* terms(int64_t query, int64_t end) const {
    const float* sum = nullptr;
    for (const ScoreBias& bias : job_.biases) {
      if (bias.data == nullptr) continue;
      const float* own = bias.data + batch_ * bias.strides[0] + head_ * bias.strides[1] + query * bias.strides[2];
      if (sum == nullptr && bias.strides[3] != 0) {
        sum = own;
        continue;
      }
      for (int64_t key = 0; key < end; ++key)
        spare_[key] = (sum != nullptr ? sum[key] : 0) + own[key * bias.strides[3]];
      sum = spare_;
    }
    return sum;
  }

  /// Turns a query's products with the keys into its scores.
  void finish_scores(int64_t query, Visible keys, float* row) const {
    const auto times = [&](float factor) {
      const float zero = 0;
      kernels_.scale_shift(row + keys.first, {&factor, 0, 0}, {&zero}, row + keys.first, 1, keys.end - keys.first);
    };
    times(job_.softcap > 0 ? job_.scale / job_.softcap : job_.scale);
    if (job_.softcap > 0) {
      kernels_.unary({Unary::Tanh}, row + keys.first, row + keys.first, keys.end - keys.first);
      times(job_.softcap);
    }
    const float* bias = terms(query, keys.end);
    for (int64_t key = keys.first; key < keys.end && bias != nullptr; ++key) {
      const bool is_hidden = job_.hidden == Attention::Hidden::AreNeverScored && std::isinf(bias[key]);
      row[key] = is_hidden ? bias[key] : row[key] + bias[key];
    }
    if (job_.scores_others) std::fill(row + visible(query).end, row + keys.end, std::numeric_limits<float>::lowest());
  }

  /// Turns those products into weights.
  void weigh(int64_t query, Visible keys, float* row) const {
    if (keys.first == keys.end) return;
    const bool is_plain = job_.softcap <= 0 && !scores_all();
    if (!is_plain) finish_scores(query, keys, row);
    const float* bias = is_plain ? shifted(terms(query, keys.end), keys.first) : nullptr;
    const bool are_numbers = kernels_.softmax(row + keys.first, is_plain ? job_.scale : 1, bias, row + keys.first,
                                              keys.end - keys.first, false);
    if (!are_numbers && job_.hidden == Attention::Hidden::ZeroWeights)
      std::fill(row + keys.first, row + keys.end, 0.0F);
  }

  void score(const float* keys, int64_t query, Visible seen) const {
    kernels_.dot_rows(job_.q.at(batch_, head_, query), keys + seen.first * job_.k.stride, job_.k.stride,
                      seen.end - seen.first, job_.k.size, scores_ + seen.first);
  }

  void attend_singly(const float* keys, const float* values, int64_t first, int64_t rows) const {
    for (int64_t query = first; query < first + rows; ++query) {
      const Visible seen = scored(query);
      score(keys, query, seen);
      weigh(query, seen, scores_);
      kernels_.weigh_rows(scores_ + seen.first, values + seen.first * job_.v.stride, job_.v.stride,
                          seen.end - seen.first, job_.v.size, job_.y.at(batch_, head_, query));
    }
  }

  void attend_together(const float* keys, const float* values, int64_t first, int64_t rows) {
    for (int64_t index = 0; keys != packed_keys_ && index < keys_.per_group(); ++index)
      pack_panel(kernels_, keys_[index], keys_.lines, keys, job_.k.stride, true);
    for (int64_t index = 0; values != packed_values_ && index < values_.per_group(); ++index)
      pack_panel(kernels_, values_[index], values_.lines, values, job_.v.stride, false);
    packed_keys_ = keys;
    packed_values_ = values;
    std::array<Visible, block_rows> seen;
    int64_t end = 1;
    for (int64_t row = 0; row < rows; ++row) end = std::max(end, (seen[row] = scored(first + row)).end);
    Panels needed = keys_;
    needed.columns = std::min(keys_.columns, round_up(end, keys_.most_columns));
    multiply(pool_, Rows::of(job_.q.at(batch_, head_, first), rows, job_.q.size, job_.q.stride), needed,
             {scores_, stride_});
    for (int64_t row = 0; row < rows; ++row) {
      float* own = scores_ + row * stride_;
      weigh(first + row, seen[row], own);
      std::fill(own, own + seen[row].first, 0.0F);
      std::fill(own + seen[row].end, own + end, 0.0F);
    }
    multiply(pool_, Rows::of(scores_, rows, end, stride_), values_, {job_.y.at(batch_, head_, first), job_.y.stride});
  }

  /// Keeps what is hidden out of the arithmetic.
  void attend_carefully(const float* keys, const float* values, int64_t query) const {
    const Visible seen = job_.scores_others ? Visible{0, job_.k.length} : visible(query);
    score(keys, query, seen);
    finish_scores(query, seen, scores_);
    double largest = std::numeric_limits<double>::lowest();
    for (int64_t key = seen.first; key < seen.end; ++key) largest = std::max<double>(largest, scores_[key]);
    std::vector<double> sums(job_.y.size);
    double total = 0;
    for (int64_t key = seen.first; key < seen.end; ++key) {
      const double weight = std::exp(scores_[key] - largest);
      total += weight;
      for (int64_t i = 0; i < job_.y.size && weight != 0; ++i) sums[i] += weight * values[key * job_.v.stride + i];
    }
    std::ranges::transform(sums, job_.y.at(batch_, head_, query),
                           [&](double sum) { return static_cast<float>(total == 0 ? 0 : sum / total); });
  }

  const Attention& job_;
  ThreadPool pool_;
  const Kernels& kernels_;
  int64_t stride_;  ///< of the scores
  bool packs_;
  Panels keys_;
  Panels values_;
  std::shared_ptr<std::byte> memory_;
  float* spare_;
  float* scores_;
  const float* packed_keys_ = nullptr;
  const float* packed_values_ = nullptr;
  int64_t batch_ = 0;
  int64_t head_ = 0;
};

}  // namespace

Heads Heads::split(const Slot& slot, int64_t half) {
  if (slot.shape.empty()) return {};
  const auto shape = slot.shape.last(4);
  const int64_t pitch = slot.pitch != 0 ? slot.pitch : shape[2] * shape[3];
  return {shifted(slot.as(), half * shape[0] * shape[1] * pitch),
          shape[0],
          shape[1],
          shape[2],
          shape[3],
          shape[1] * pitch,
          pitch,
          shape[3]};
}

Heads Heads::merged(float* data, int64_t batch, int64_t length, int64_t width, int64_t heads, int64_t size) {
  return {data, batch, heads, length, size, length * width, size, width};
}

Heads Heads::of(const Slot& slot, int64_t heads) {
  if (slot.shape.size() == 4) return split(slot);
  return merged(slot.as(), slot.shape[0], slot.shape[1], slot.shape[2], heads, slot.shape[2] / heads);
}

Heads Heads::scratch(const ThreadPool& pool, int64_t rows) const {
  const auto memory = pool.scratch<float>(batch * heads * rows * size);
  return {memory.get(), batch, heads, rows, size, heads * rows * size, rows * size, size, memory};
}

void Heads::copy(int64_t image, int64_t head, int64_t rows, const Heads& target, int64_t first) const {
  const bool is_dense = stride == size && target.stride == size;
  copy_rows(reinterpret_cast<const std::byte*>(at(image, head)), 4 * stride,
            reinterpret_cast<std::byte*>(target.at(image, head, first)), 4 * target.stride, is_dense ? 1 : rows,
            4 * size * (is_dense ? rows : 1));
}

ScoreBias::ScoreBias(const float* data, std::span<const int64_t> shape, std::shared_ptr<float> owner)
    : data(data), owner(std::move(owner)) {
  for (int64_t back = 1, dense = 1; back <= std::ssize(shape); dense *= shape[shape.size() - back++])
    strides[4 - back] = shape[shape.size() - back] == 1 ? 0 : dense;
}

void Attention::run(const ThreadPool& pool) const {
  if (y.batch * y.heads * y.length * y.size == 0) return;
  if (k.length == 0) {
    std::fill_n(y.data, y.batch * y.batch_stride, 0.0F);
    return;
  }
  const int64_t blocks = blocks_of(q.length, block_rows);
  const int64_t cost = (std::min(q.length, block_rows) / 4 + 1) * k.length * (q.size + v.size);
  pool.split(q.batch * q.heads * blocks, cost, [&](int64_t begin, int64_t end) {
    Attender attender(*this, pool);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t first = task % blocks * block_rows;
      attender.attend(task / blocks / q.heads, task / blocks % q.heads, first, std::min(block_rows, q.length - first));
    }
  });
}

}  // namespace onnxray::cpu
