#pragma once

#include <random>

#include "onnxray/attribute.h"

namespace onnxray::fuzz {

/// Seeded choices, which favour the numbers that break things.
class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  size_t below(size_t count) { return random_() % count; }
  bool one_in(size_t count) { return below(count) == 0; }
  template <class List> const auto& pick(const List& list) { return std::data(list)[below(std::size(list))]; }

  int64_t integer();
  float real();
  std::string word();
  ElementType element_type();
  /// Few elements, but an empty one may have huge axes.
  Sizes sizes();
  Tensor tensor(ElementType type, const Sizes& shape);
  AttributeValue attribute();

  /// `list` with an item changed, added or taken away, or with all of them changed.
  template <class T, class Make> std::vector<T> changed(std::vector<T> list, const Make& make) {
    const size_t way = list.empty() ? 0 : below(8);
    const size_t position = list.empty() ? 0 : below(list.size());
    if (way == 0) list.insert(list.begin() + position, make());
    if (way == 1) list.erase(list.begin() + position);
    if (way == 2) list.assign(list.size(), make());
    if (way > 2) list[position] = make();
    return list;
  }

 private:
  std::minstd_rand random_;
};

}  // namespace onnxray::fuzz
