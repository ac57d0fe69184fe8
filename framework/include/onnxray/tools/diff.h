#pragma once

// Whether two models compute the same, and where they part.
//
//     const ModelDiff found = diff_models(registry, original, converted);
//     if (found.verdict == ModelDiff::Verdict::Differs) std::puts(found.difference->to_string().c_str());

#include "onnxray/json.h"
#include "onnxray/session.h"

namespace onnxray::tools {

struct DiffOptions {
  /// By the names of A's inputs. Those that are missing get random data, at several sizes.
  Inputs inputs = {};
  uint64_t seed = 0;
  /// As for `difference` (compare.h).
  double tolerance = 1e-3;
  /// What is stated about A's inputs. It holds for B's too.
  AnalysisSettings settings = {};
  /// Sees each run.
  RunObserver* observer = nullptr;
};

/// How a node or an output of B stands to A.
struct Likeness {
  enum class Status {
    Unmatched,  ///< A has no such value, as with a step of a formula that A spells otherwise; or it did not run
    Equal,      ///< proved
    Close,      ///< within the tolerance in the run
    Differs,
  };

  Status status = Status::Unmatched;
  /// The value of A that it was held against. Null if it is unmatched, and perhaps if it differs.
  const Value* counterpart = nullptr;
  /// The largest error, as a share of the counterpart's largest magnitude. Infinite for a stray NaN or infinity.
  std::optional<double> error = {};
  /// If B has values of 16 bits or fewer: the error that is left when the values before it are replaced by A's.
  std::optional<double> added_error = {};
};

/// It points into both models.
struct ONNXRAY_API ModelDiff {
  enum class Verdict {
    Equal,  ///< proved: B takes all sizes that A takes, and gives A's outputs
    Close,  ///< not proved, but the outputs agreed in each run
    Differs,
  };

  Verdict verdict = Verdict::Close;
  std::vector<Diagnostic> interface_changes = {};

  /// If equal: whether the proof had to let floats be rounded otherwise, where no step can see it (rounding.h).
  bool is_up_to_rounding = false;
  /// What was stated, or is recorded in the models, as `seq <= 512`.
  std::vector<std::string> assumes = {};
  /// Unless equal: what stood in the way of the proof.
  std::vector<Diagnostic> unproved = {};

  /// The inputs of each run, in words. If the models differ, they do so in the last.
  std::vector<std::string> runs = {};
  std::optional<Diagnostic> difference = {};
  /// The first node of B that computes something which A does not. Null if no node is to blame.
  const Node* node = nullptr;

  /// For the nodes of B's main graph; one with several outputs counts as the worst of them.
  NodeMap<Likeness> nodes = {};
  /// The outputs of B that A has too.
  std::vector<std::pair<const Value*, Likeness>> outputs = {};
  /// The nodes of B that add an error, from the largest down.
  std::vector<const Node*> ranking = {};
  std::vector<Diagnostic> warnings = {};

  /// What `diff --json` prints.
  [[nodiscard]] Json to_json(const Model& b) const;
};

/// `equal`, `close`, `differs` or `unmatched`
ONNXRAY_API std::string_view name_of(ModelDiff::Verdict verdict);
ONNXRAY_API std::string_view name_of(Likeness::Status status);

/// Tries to prove that `b` computes what `a` does. Failing that, runs both by their reference kernels.
/// Throws Error if their inputs cannot be matched, if `a` is refused, or if there is neither a proof nor a run.
ONNXRAY_API ModelDiff diff_models(const Registry& registry, const Model& a, const Model& b,
                                  const DiffOptions& options = {});

}  // namespace onnxray::tools
