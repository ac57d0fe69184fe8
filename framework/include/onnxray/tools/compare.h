#pragma once

// Whether two data, two backends or two models agree.

#include "onnxray/tools/trials.h"

namespace onnxray::tools {

/// How `got` differs from `expected`, or nothing. A float may be off by `tolerance` times the largest finite magnitude
/// in its tensor, and by a few steps of a narrow type; all else must be equal.
ONNXRAY_API std::optional<std::string> difference(const Datum& got, const Datum& expected, double tolerance);

/// The largest difference between floats, as a share of the largest finite magnitude in their tensor of `expected`.
/// It is infinite if the shapes differ, or a NaN or an infinity does. Other elements are not compared.
ONNXRAY_API double largest_error(const Datum& got, const Datum& expected);

/// What rounding explains in a session that stores floats in `precision`.
inline double usual_tolerance(ElementType precision) { return precision == ElementType::Float ? 1e-3 : 3e-2; }

struct Agreement {
  std::optional<Diagnostic> difference = {};  ///< the first, after which nothing more is compared
  std::vector<std::string> runs = {};         ///< the inputs of each, in words
  size_t values = 0;                          ///< how many were compared
};

/// Runs two sessions of one model, and compares each value of the main graph that both compute.
/// Throws Error if a run fails, or the outputs have other names.
ONNXRAY_API Agreement compare_sessions(const Session& session, const Session& baseline, const Inputs& inputs,
                                       double tolerance);

/// Runs both models on `trials.inputs` if they are complete, otherwise on made-up ones, and compares their outputs by
/// position, but for those that depend on random numbers. It is a difference too if only `original` accepts some
/// inputs. Throws Error if that accepts none.
ONNXRAY_API Agreement compare_models(const Registry& registry, const Model& changed, const Model& original,
                                     const TrialOptions& trials, double tolerance);

}  // namespace onnxray::tools
