// many_sessions BACKEND CASE...: four threads share a registry, a model and a session, and each also makes a session
// and runs the analyses. All must get the same results. A case has model.onnx and test_data_set_N/, as in onnx's tests.

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <future>

#include "onnxray/input_folder.h"
#include "onnxray/pipeline.h"
#include "onnxray/results/shapes.h"

namespace {

using namespace onnxray;
namespace fs = std::filesystem;

constexpr size_t thread_count = 4;

void append_bytes(const Datum& datum, std::string& all) {
  if (datum.kind() == Datum::Kind::Sequence) {
    for (const Datum& item : datum.items()) append_bytes(item, all);
  } else if (datum.kind() == Datum::Kind::Tensor) {
    const std::span<const std::byte> bytes = datum.tensor().bytes();
    all.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
}

class Case {
 public:
  Case(const Registry& registry, const fs::path& folder, const std::string& backend)
      : registry_(registry),
        options_{.backend = backend, .threads = 2, .fallback = true},
        model_(Model::load(folder / "model.onnx")),
        analyses_(registry, model_),
        shapes_(analyses_.get<Shapes>()),
        session_(registry, model_.clone(), options_) {
    for (const fs::path& path : fs::directory_iterator(folder)) {
      if (path.filename().string().starts_with("test_data_set_"))
        inputs_.push_back(read_input_folder(path, model_.graph()));
    }
  }

  /// All that one thread computes. It begins with the inputs numbered `first`, so that threads meet at unlike sizes.
  [[nodiscard]] std::string results(size_t first) const {
    std::string all = outputs(session_, first) + outputs(Session(registry_, model_.clone(), options_), first);
    for (const std::string& line : shapes_.summary()) all += line;
    for (const Value* output : model_.graph().outputs()) {
      all += shapes_.inference().declaration(*output).to_string();
      all += shapes_.facts(model_.graph()).upper_bound(shapes_.type(*output).byte_size()).to_string();
    }
    const Analyses own = Pipeline().analyze(registry_, model_);
    for (const Analyses::Named& analysis : own.results()) {
      for (const std::string& line : analysis.result->summary()) all += line;
    }
    return all + model_.to_bytes();
  }

  /// Whether all nodes give the same outputs for the same inputs.
  [[nodiscard]] bool is_deterministic() const {
    return std::ranges::all_of(model_.graphs(), [&](const Graph* graph) {
      return std::ranges::all_of(graph->nodes(), [&](const Node* node) {
        const Operator* definition = registry_.find_operator(*node);
        return definition != nullptr && definition->is_deterministic(*node);
      });
    });
  }

 private:
  [[nodiscard]] std::string outputs(const Session& session, size_t first) const {
    std::vector<std::string> by_inputs(inputs_.size());
    for (size_t step = 0; step < inputs_.size(); ++step) {
      const size_t index = (first + step) % inputs_.size();
      for (const NamedDatum& output : session.run(inputs_[index])) append_bytes(output.datum, by_inputs[index]);
    }
    std::string all;
    for (const std::string& part : by_inputs) all += part;
    return all;
  }

  const Registry& registry_;
  SessionOptions options_;
  Model model_;
  Analyses analyses_;
  const Shapes& shapes_;
  Session session_;
  std::vector<Inputs> inputs_;
};

bool threads_agree(const Case& shared) {
  std::vector<std::future<std::string>> threads;
  for (size_t first = 0; first < thread_count; ++first) {
    threads.push_back(std::async(std::launch::async, &Case::results, &shared, first));
  }
  std::vector<std::string> results;
  results.reserve(threads.size());
  for (std::future<std::string>& thread : threads) results.push_back(thread.get());
  return std::ranges::count(results, shared.results(0)) == thread_count || !shared.is_deterministic();
}

}  // namespace

int main(int argc, char** argv) {
  const Registry registry = Registry::standard();
  int right = 0;
  for (int index = 2; index < argc; ++index) {
    try {
      if (!threads_agree(Case(registry, argv[index], argv[1]))) throw Error("the threads got unlike results");
      ++right;
    } catch (const Error& error) {
      fmt::print(stderr, "{}: {}\n", argv[index], error.what());
    }
  }
  fmt::print("{} of {} cases are right\n", right, std::max(argc - 2, 0));
  return right > 0 && right == argc - 2 ? 0 : 1;
}
