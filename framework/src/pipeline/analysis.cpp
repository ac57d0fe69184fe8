// Defining an analysis, and what it sees when it runs.

#include "onnxray/analysis.h"

#include "pipeline/option_checks.h"

namespace onnxray {

AnalysisResult::~AnalysisResult() = default;
void AnalysisResult::annotate(Model& /*model*/) const {}
std::string AnalysisResult::describe(const Node& /*node*/) const { return {}; }
std::vector<std::string> AnalysisResult::summary() const { return {}; }
void AnalysisResult::model_json(Json& /*object*/) const {}
void AnalysisResult::node_json(const Node& /*node*/, Json& /*object*/) const {}
void AnalysisResult::value_json(const Value& /*value*/, Json& /*object*/) const {}

AnalysisBuilder& AnalysisBuilder::description(std::string_view text) {
  definition_->description = text;
  return *this;
}

AnalysisBuilder& AnalysisBuilder::needs(std::string_view analysis) {
  definition_->needs.emplace_back(analysis);
  return *this;
}

AnalysisBuilder& AnalysisBuilder::uses(std::string_view analysis) {
  definition_->uses.emplace_back(analysis);
  return *this;
}

AnalysisBuilder& AnalysisBuilder::annotation_keys(std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) definition_->annotation_keys.emplace_back(key);
  return *this;
}

AnalysisBuilder& AnalysisBuilder::option(std::string_view name, OptionValue fallback, std::string_view help) {
  definition_->options.push_back({std::string(name), std::move(fallback), std::string(help)});
  return *this;
}

AnalysisBuilder& AnalysisBuilder::choice(std::string_view name, std::vector<std::string> choices,
                                         std::string_view help) {
  option(name, choices.at(0), help);
  definition_->options.back().choices = std::move(choices);
  return *this;
}

AnalysisBuilder& AnalysisBuilder::path(std::string_view name, std::string_view help) {
  definition_->options.push_back({std::string(name), std::string(), std::string(help), {}, true});
  return *this;
}

AnalysisBuilder& AnalysisBuilder::run(AnalysisFunction function) {
  definition_->run = std::move(function);
  return *this;
}

AnalysisContext::AnalysisContext(Analyses& analyses, const Analysis& definition)
    : analyses_(&analyses),
      options_(options_of_pass(definition.name, definition.options, analyses.settings().options)) {}

const OptionValue& AnalysisContext::option_value(std::string_view name) const {
  return declared_option(options_, name);
}

}  // namespace onnxray
