#pragma once

#include <set>
#include <unordered_map>

#include "onnxray/results/shapes.h"

namespace onnxray::analyses {

/// `a + b`. Throws Error if that is more bytes than a plan can count.
int64_t add_bytes(int64_t a, int64_t b);

/// How many bytes a value may take.
struct Measure {
  enum class Kind : uint8_t {
    Bounded,  ///< `bytes` is the most
    Growing,  ///< it grows with a dimension that has no upper limit; `bytes` is for a typical size
    Unknown,
  };

  Kind kind = Kind::Unknown;
  int64_t bytes = 0;

  [[nodiscard]] int64_t bounded_bytes() const { return kind == Kind::Bounded ? bytes : 0; }
};

/// Turns symbolic shapes into numbers of bytes.
class Measurer {
 public:
  /// For a size that depends on data, a bound of more than `largest_bound` bytes counts as none.
  Measurer(const Shapes& shapes, const Graph& main, int64_t largest_bound);

  /// A dense tensor, or the content of a sequence or optional. Throws Error if it is too large to count.
  Measure measure(const Value& value);
  /// An expression over the input dimensions that is at least the bytes of a tensor of the main graph.
  [[nodiscard]] Dim byte_formula(const Value& value) const;
  /// The input dimensions that made some measure `Growing`, in the model's order.
  [[nodiscard]] std::vector<std::string> unbounded() const;
  /// For a value whose measure is `Unknown`: the made-up sizes that need a bound.
  [[nodiscard]] std::vector<Dim> open_sizes(const Value& value) const;

 private:
  struct Extent {
    Measure::Kind kind;
    int64_t size;
  };

  Extent extent(const Dim& dim, const Graph& graph);
  Extent find_extent(const Dim& dim, const Facts& facts);

  const Shapes& shapes_;
  int64_t largest_bound_;
  Bindings typical_;
  std::set<std::string> limitless_;
  std::set<std::string> growing_;
  std::unordered_map<const Graph*, std::unordered_map<Dim, Extent>> extents_;
};

}  // namespace onnxray::analyses
