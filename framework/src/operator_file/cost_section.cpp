#include "operator_file/cost_section.h"

#include "operator_file/name_check.h"
#include "operator_file/signature_match.h"

namespace onnxray::operator_file {

Costs::Value read_cost_section(const yaml::Part& section, const std::shared_ptr<const Signature>& signature) {
  section.allow_keys({"macs", "other_ops", "bytes_moved", "at_most"});
  std::map<std::string, std::string> counts;
  for (const auto& [key, part] : section.entries()) {
    if (key == "at_most") continue;
    try {
      check_launch_size(*signature, counts[key] = part.text());
      if (part.text().starts_with("...")) throw Error("a count is one size; size(x) gives the elements of a tensor");
    } catch (const Error& error) {
      throw error.at(part.place());
    }
  }
  const bool is_upper_bound = section.find("at_most") && section.required("at_most").boolean();

  return [signature, counts, is_upper_bound](CostContext& node) {
    // Which of several cases holds is not sure without the shapes.
    if (signature->cases.size() > 1 && node.shapes().loss(node.node()) != nullptr)
      node.fail("too little is known to choose among the operator's cases");
    std::vector<Type> inputs;
    std::vector<Type> outputs;
    for (size_t i = 0; i < node.input_count(); ++i) inputs.push_back(node.input(i).type);
    for (size_t i = 0; i < node.output_count(); ++i) outputs.push_back(node.output(i).type);
    const LaunchContext typed(node.node(), node.definition(), inputs, outputs);
    const SignatureMatch match(*signature, typed);
    for (const auto& [key, text] : counts) {
      const Dim count = evaluate_size(text, match);
      key == "macs" ? node.macs(count) : key == "other_ops" ? node.other_ops(count) : node.bytes_moved(count);
    }
    if (is_upper_bound) node.at_most();
  };
}

}  // namespace onnxray::operator_file
