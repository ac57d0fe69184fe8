#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>

#include "onnxray/session.h"

namespace onnxray::testing {

/// A small model with random data, on which the cpu backend must agree with the reference.
class Trial {
 public:
  explicit Trial(unsigned seed) : random_(seed), seed_(seed) {}

  int64_t number(int64_t low, int64_t high) { return low + static_cast<int64_t>(random_() % (high - low + 1)); }
  template <class T> T pick(std::initializer_list<T> options) {
    return options.begin()[number(0, std::ssize(options) - 1)];
  }
  bool maybe() { return number(0, 1) == 1; }
  /// Small, or around the width of a vector or a panel, or beyond.
  int64_t odd_size() { return pick({number(1, 5), number(6, 18), number(30, 35), number(62, 70), number(71, 140)}); }
  Sizes odd_shape(int64_t rank);

  /// Reals from `low` to `high`; integers of their whole range.
  Tensor random(Sizes shape, ElementType type = ElementType::Float, double low = -1, double high = 1);
  /// Integers from `low` to `high`.
  Tensor integers(Sizes shape, ElementType type, int64_t low, int64_t high);
  /// In one of three calls, a few of its floats become NaN or infinite.
  Tensor spoiled(Tensor tensor);
  /// Mostly a size from 1 up to this, and now and then 0.
  int64_t size_or_empty(int64_t most) { return number(0, 11) == 0 ? 0 : number(1, most); }
  /// The axes in `named` have a name in the model, and no fixed size.
  void input(const std::string& name, Tensor tensor, const std::map<size_t, std::string>& named = {});
  void weight(const std::string& name, Tensor tensor) { weights_.emplace(name, std::move(tensor)); }
  void weight(const std::string& name, const Sizes& integers) {
    weight(name, Tensor::of({std::ssize(integers)}, integers));
  }
  /// Adds a line of the text syntax.
  template <class... Parts> void node(fmt::format_string<Parts...> line, Parts&&... parts) {
    body_ += fmt::format(line, std::forward<Parts>(parts)...) + '\n';
  }

  /// Compares the `outputs`, for each instruction set, on one and on three threads. If `steps` are given, those must be
  /// the operators that run, apart from Transpose and Reshape. `share` is of each one's largest element.
  void check(const std::vector<std::string>& steps = {}, double share = 2e-5) const;
  /// The same, and no reference kernel may run unless a tensor is empty.
  void check_tuned(double share = 2e-5);

  int opset = 21;
  std::string outputs = "Y";
  Options options;  ///< of the cpu backend

 private:
  [[nodiscard]] std::string text() const;

  std::mt19937 random_;
  unsigned seed_;
  std::vector<std::string> declarations_;
  std::string body_;
  bool wants_tuned_ = false;
  Inputs inputs_;
  std::map<std::string, Tensor> weights_;
};

/// `[1, 2]`
inline std::string listed(const Sizes& sizes) { return fmt::format("[{}]", fmt::join(sizes, ", ")); }

/// Calls `body` with `count` trials, or with ONNXRAY_TRIALS times as many.
void for_each_trial(unsigned count, const std::function<void(Trial&)>& body);

}  // namespace onnxray::testing
