#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "onnxray/tools/describe.h"
#include "onnxray/tools/watch.h"

namespace onnxray::tools {
namespace {

template <class Numbers> void count_numbers(const Numbers& numbers, Statistics& all) {
  for (const double number : numbers) {
    if (!std::isfinite(number)) {
      ++(std::isnan(number) ? all.nans : all.infinities);
      continue;
    }
    all.lowest = all.finite == 0 ? number : std::min(all.lowest, number);
    all.highest = all.finite == 0 ? number : std::max(all.highest, number);
    all.mean += number;
    ++all.finite;
  }
}

void count_datum(const Datum& datum, Statistics& all) {
  if (datum.kind() == Datum::Kind::Map) count_datum(datum.values(), all);
  if (datum.kind() == Datum::Kind::Sequence) {
    for (const Datum& item : datum.items()) count_datum(item, all);
  }
  if (datum.kind() != Datum::Kind::Tensor) return;
  const ElementType type = datum.tensor().element_type();
  if (type == ElementType::Float) return count_numbers(datum.tensor().data<float>(), all);
  if (is_floating(type) || is_integer(type)) count_numbers(datum.tensor().to_vector<double>(), all);
}

}  // namespace

Statistics::Statistics(const Datum& datum) {
  count_datum(datum, *this);
  if (finite > 0) mean /= static_cast<double>(finite);
}

std::string Statistics::to_string() const {
  std::vector<std::string> parts;
  if (finite > 0) parts.push_back(fmt::format("from {:.6g} to {:.6g}, mean {:.6g}", lowest, highest, mean));
  if (nans > 0) parts.push_back(count_of(nans, "NaN"));
  if (infinities > 0) parts.push_back(fmt::format("{} infinite", infinities));
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace onnxray::tools
