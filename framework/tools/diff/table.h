#pragma once

// The numbers that two models share. A number stands for a row of elements without a shape, so reshaping changes
// nothing, and transposing, slicing and broadcasting are strides over a row.

#include <unordered_map>

#include "onnxray/facts.h"
#include "onnxray/terms.h"

namespace onnxray::terms {

/// Thrown for a rule that needs what is not known.
struct GiveUp {};

/// Position i of the axis is `stride * (i % period)` into the row. The period is the size or, if only a run decides
/// whether the axis broadcasts, the size before that.
struct Axis {
  Dim size;
  Dim period;
  Dim stride;
};

struct View {
  Dim offset;
  std::vector<Axis> axes;
  Dim row_length;
};

/// The description of a number. Each part says where it ends, so unlike lists of parts give unlike keys.
class Key {
 public:
  explicit Key(std::string_view kind) { add(kind); }

  Key& add(int64_t number) {
    text_.append(reinterpret_cast<const char*>(&number), sizeof number);
    return *this;
  }
  Key& add(ElementType type) { return add(static_cast<int64_t>(type)); }
  Key& add(std::string_view text) {
    add(std::ssize(text)).text_ += text;
    return *this;
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

class Table {
 public:
  /// Sizes are compared under `facts`.
  explicit Table(const Facts& facts) : facts_(facts) {}

  [[nodiscard]] const Facts& facts() const { return facts_; }
  /// One expression for all that are found to be equal.
  Dim canonical(const Dim& size);
  bool same(const Dim& a, const Dim& b) { return a == b || canonical(a) == canonical(b); }
  Key& add(Key& key, const Dim& size);

  size_t number(const Key& key) { return numbers_.try_emplace(key.text(), numbers_.size()).first->second; }
  /// One that nothing else has.
  size_t new_number() { return number(Key("apart").add(std::ssize(numbers_))); }
  /// That of the term's elements in their order.
  size_t row(const Term& term);
  /// That of its elements and its shape.
  size_t identity(const Term& term);

  Term constant(const TensorPtr& tensor);
  /// The elements of a row that is constant, or null.
  [[nodiscard]] const StoredTensor* constant_row(size_t id) const;
  /// A tensor of integers that follow from the input sizes.
  Term sizes(ElementType type, const Sizes& shape, std::vector<Dim> elements);
  /// Null unless the row is one of those.
  [[nodiscard]] const std::vector<Dim>* sizes_row(size_t id) const;

  /// A view with an axis for each of the term's. The term's own view moves into its row if it does not have those.
  View open(Term& term);
  /// `term` under a view of its row, such as an edited result of `open`.
  Term viewed(Term term, View view);
  /// The axes of `view` without those of size 1, and with neighbours joined where one stride will do.
  std::vector<Axis> joined(const View& view);
  Term expanded(Term term, const Shape& shape);
  Shape broadcast(const Shape& a, const Shape& b);

  /// The row `id` times `factor`.
  size_t scaled_row(size_t id, Factor factor);

  struct Application {
    std::string name;
    std::vector<Term> operands;
    bool is_elementwise;
  };
  /// By the number of the result.
  std::unordered_map<size_t, Application> applications;
  /// The outputs of each function, as they were first made. So one model's sizes serve for the other's too.
  std::unordered_map<size_t, std::vector<Term>> results;
  /// Those of `results` that were computed ahead take this many.
  int64_t folded_bytes = 0;

 private:
  size_t viewed_row(size_t id, const View& view);
  size_t constant_number(const TensorPtr& row);

  const Facts& facts_;
  std::unordered_map<std::string, size_t> numbers_;
  std::unordered_map<Dim, Dim> canonical_sizes_;
  std::vector<Dim> size_classes_;
  int64_t size_comparisons_ = 0;
  std::unordered_map<Dim, int64_t> size_numbers_;
  std::unordered_map<TensorPtr, Term> constant_terms_;
  std::unordered_multimap<size_t, size_t> constants_by_hash_;
  std::unordered_map<size_t, TensorPtr> constant_rows_;
  std::unordered_map<size_t, std::vector<Dim>> sizes_rows_;
  std::unordered_map<size_t, std::vector<std::pair<Factor, size_t>>> scaled_rows_;
};

/// The share by which a float that was folded may be off: eight roundings.
inline constexpr double folding_error = 0x1p-21;

/// Numbers with one history went through the same roundings, so they must be the same.
bool is_same_factor(Factor a, Factor b);
/// Nothing if the result, or `b`, is so far from 1 that it might overflow or vanish in one model and not in the other.
std::optional<Factor> multiplied(Factor a, Factor b);

}  // namespace onnxray::terms
