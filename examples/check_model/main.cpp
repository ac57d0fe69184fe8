// check_model MODEL DATA: verifies a model with that data, compares two backends, and explains its first output.

#include <onnxray/tools/compare.h>
#include <onnxray/tools/data.h>
#include <onnxray/tools/verify.h>
#include <onnxray/tools/why.h>

#include <iostream>

using namespace onnxray;

int main(int argc, char** argv) try {
  if (argc != 3) throw Error("usage: check_model MODEL DATA");
  const Registry registry = Registry::standard();
  const Model model = Model::load(argv[1]);
  const Inputs inputs = tools::DataReader(model, argv[1]).read_all(argv[2]).value();

  const tools::Verification verified = tools::verify(registry, model, {}, {.inputs = inputs});
  for (const Diagnostic& fault : verified.faults) std::cout << fault.to_string() << '\n';

  const Session tuned(registry, model.clone());
  const Session plain(registry, model.clone(), {.backend = "reference"});
  const tools::Agreement agreement = tools::compare_sessions(tuned, plain, inputs, 1e-3);
  std::cout << (agreement.difference ? agreement.difference->to_string() : "the backends agree") << '\n';

  Analyses analyses(registry, model);
  for (const tools::Link& link : tools::explain_shape(analyses, *model.graph().outputs()[0]).chain)
    std::cout << link.value->name() << ": " << analyses.get<Shapes>().type(*link.value).to_string() << '\n';
  return verified.faults.empty() && !agreement.difference ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
