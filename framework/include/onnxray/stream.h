#pragma once

#include "onnxray/session.h"

namespace onnxray {

/// A trait: pairs of an output and an input, where the output is that input with more elements along one axis.
struct Extends {
  static constexpr std::string_view name = "onnxray.extends";
  using Value = std::vector<std::pair<size_t, size_t>>;
};

/// For each input that is kept between calls, the output that gives its next value.
using StateLinks = std::map<std::string, std::string, std::less<>>;

/// The model's caches: each input that an operator which `Extends` it turns into an output.
ONNXRAY_API StateLinks find_caches(const Registry& registry, const Model& model);

/// Calls of a session that hand state from one to the next: the tokens of a text, or the chunks of a sound.
///
///     Stream stream(session, {{"state", "next_state"}});
///     for (const Tensor& chunk : chunks) use(stream.run({{"input", chunk}})["output"]);
///
/// The state stays in the backend's memory, where a cache grows in place. A copy of a stream goes on by itself, and
/// costs nothing until both have run. One thread at a time may use a stream; a session serves any number of them.
class ONNXRAY_API Stream {
 public:
  /// Keeps the model's caches. The session must outlive it. Throws Error if there are none.
  explicit Stream(const Session& session);
  /// Throws Error for a name that the model lacks, or a pair of different types.
  Stream(const Session& session, StateLinks links);

  /// Gives the outputs that are not kept. State that `inputs` has replaces what was kept. State that has no value yet
  /// takes the input's default, or else starts as zeros, and a cache as empty. A call that fails changes nothing.
  Outputs run(const Inputs& inputs, RunObserver* observer = nullptr);

  [[nodiscard]] const StateLinks& links() const { return links_; }
  /// A copy of what the next call would get, by the names of the inputs.
  [[nodiscard]] Inputs state() const;
  void reset() { state_.clear(); }

 private:
  const Session* session_;
  StateLinks links_;
  std::vector<KeptValue> kept_;
  Inputs state_;
};

}  // namespace onnxray
