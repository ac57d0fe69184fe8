#pragma once

// A backend for a GPU, from a device (device.h) and some twenty kernels (recorder.h). The fusions, the operators, the
// weights and the memory of a run are shared by all such backends. docs/backends.md has the steps.

#include <map>

#include "onnxray/gpu/recorder.h"
#include "onnxray/source_kernel.h"

namespace onnxray::gpu {

/// A node as it is known at load: sizes may be symbols, and ranks unknown. Floats are as the model has them.
using Query = LaunchContext;

/// The condition that a node does not meet, as `it has 4 spatial axes, and at most 3 are supported`; or nothing.
using Refusal = std::optional<std::string>;

/// Whether a device can run the nodes of an operator, and how. Views need none.
struct Implementation {
  std::function<void(Recorder&)> record;
  /// Of all outputs, and of the inputs that are not read on the host.
  Types types = Types::Floats;
  /// Inputs that `record` reads by `Recorder::known`: axes, pads, scales. If one is data, the node is recorded in each
  /// run.
  Positions host_inputs = {};
  /// Asked at load, after the types are accepted. If a rank is unknown then, it is asked again in the run.
  std::function<Refusal(const Query&)> refuses = {};
  /// What `refuses` asks for, in a few words, for the table of operators.
  std::string conditions = {};
  /// The launches are right if output 0 is the memory of an input that the definition lets it overwrite.
  bool in_place = false;
};

class ONNXRAY_API Implementations {
 public:
  /// Those that need only the kernels of a Recorder.
  static Implementations shared();

  /// Replaces an earlier one. The default domain is "".
  void add(std::string_view domain, std::string_view name, Implementation implementation);
  /// Null if there is none.
  [[nodiscard]] const Implementation* find(std::string_view domain, std::string_view name) const;

 private:
  std::map<std::string, Implementation, std::less<>> by_key_;
};

/// Records a user's kernel. Narrow floats have become floats, and the outputs hold zeros.
using SourceLauncher = std::function<void(Recorder& step, const Launch& launch, const std::vector<Operand>& inputs,
                                          const std::vector<Operand>& outputs)>;

struct Definition {
  std::string name;      ///< of the backend, as `opencl`
  std::string language;  ///< of its kernels, for messages
  Implementations implementations = Implementations::shared();
  /// Chooses a device by the options. `precision` is float or float16.
  std::function<std::shared_ptr<Context>(const BackendContext&)> open = {};
  /// Is asked once about each SourceKernel for this backend that a model uses.
  std::function<SourceLauncher(const SourceKernel&)> prepare_source = {};
};

/// Defines the backend, with its fusions. What remains is to give it a description and a list of devices.
ONNXRAY_API BackendBuilder define_backend(Registry& registry, Definition definition);

}  // namespace onnxray::gpu
