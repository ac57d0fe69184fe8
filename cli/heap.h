#pragma once

#include <string>

namespace onnxray::cli {

/// Asks for huge pages under the heap, in proportion to the size of a model that is about to be analyzed. A large graph
/// is many small objects, and faulting their pages in one by one takes a third of the time. It is only a hint.
void prepare_heap_for(const std::string& model_path);

}  // namespace onnxray::cli
