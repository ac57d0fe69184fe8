#pragma once

// What the rewrite `float16` takes from operators and hosts, and what it reports.

#include "onnxray/registry.h"
#include "onnxray/session.h"

namespace onnxray::float16 {

/// How an operator takes float16.
struct Use {
  enum class Kind {
    Plain,     ///< it follows its neighbours, so as to need few Casts
    Layer,     ///< it gains so much that it is converted wherever that is safe
    Growing,   ///< its results grow with the sizes or very fast, so only a proof shows that they fit
    Periodic,  ///< it needs the low bits of large inputs, so it and what leads to it stay float32
  };
  Kind kind = Kind::Plain;
  /// The float inputs and outputs that stay float32 when the others are converted.
  Positions fixed_inputs = {};
  Positions fixed_outputs = {};
  /// The inputs whose small numbers matter, as a divisor's do. They stay float32 unless proved to keep away from 0.
  Positions poles = {};
  /// If only some nodes of the operator take float16: whether this one does.
  bool (*accepts)(const Node& node) = nullptr;
};

/// The trait of an operator that accepts float16 in place of float. One without it stays float32.
struct Support {
  static constexpr std::string_view name = "onnxray.float16";
  using Value = Use;
};

/// The key in the graph's metadata for the largest error on the samples, as a share of an output's largest value.
inline constexpr std::string_view error_key = "onnxray.float16_error";

/// Data that a host has in memory. An option can only name files.
struct Samples : AnalysisResult {
  static constexpr std::string_view name = "float16_samples";
  std::vector<Inputs> runs;
};

/// Has the rewrite run on these too, whenever it is run with this registry. Call it once for a registry.
inline void give_samples(Registry& registry, std::vector<Inputs> runs) {
  registry.analysis(Samples::name)
      .description("The host's data for float16")
      .run([runs = std::move(runs)](AnalysisContext&) {
        auto samples = std::make_unique<Samples>();
        samples->runs = runs;
        return samples;
      });
}

}  // namespace onnxray::float16
