// Defining a rewrite, and what it sees when it runs.

#include "pipeline/option_checks.h"
#include "registry/state.h"
#include "rewrite/rewriter.h"

namespace onnxray {

RewriteBuilder Registry::rewrite(std::string_view name) {
  if (const Rewrite* other = find_rewrite(name)) throw state_->clash("the pass " + in_quotes(name), other->plugin);
  if (const Analysis* other = find_analysis(name)) throw state_->clash("the pass " + in_quotes(name), other->plugin);
  Rewrite& definition = state_->rewrites.emplace_back();
  definition.name = name;
  definition.plugin = state_->current_plugin;
  return RewriteBuilder(definition);
}

const Rewrite* Registry::find_rewrite(std::string_view name) const {
  for (const Rewrite& definition : state_->rewrites) {
    if (definition.name == name) return &definition;
  }
  return nullptr;
}

std::vector<const Rewrite*> Registry::rewrites() const {
  std::vector<const Rewrite*> all;
  for (const Rewrite& definition : state_->rewrites) all.push_back(&definition);
  return all;
}

std::vector<std::string> default_rewrites(const Registry& registry) {
  std::vector<std::string> names;
  for (const Rewrite* rewrite : registry.rewrites()) {
    if (rewrite->is_default) names.push_back(rewrite->name);
  }
  return names;
}

RewriteBuilder& RewriteBuilder::description(std::string_view text) {
  definition_->description = text;
  return *this;
}

RewriteBuilder& RewriteBuilder::option(std::string_view name, OptionValue fallback, std::string_view help) {
  definition_->options.push_back({std::string(name), std::move(fallback), std::string(help)});
  return *this;
}

RewriteBuilder& RewriteBuilder::path(std::string_view name, std::string_view help, std::vector<std::string> names) {
  definition_->options.push_back({std::string(name), std::string(), std::string(help), std::move(names), true});
  return *this;
}

RewriteBuilder& RewriteBuilder::by_default() {
  definition_->is_default = true;
  return *this;
}

RewriteBuilder& RewriteBuilder::runs_last() {
  definition_->runs_last = true;
  return *this;
}

RewriteBuilder& RewriteBuilder::run(std::function<void(RewriteContext&)> function) {
  definition_->run = std::move(function);
  return *this;
}

RewriteContext::RewriteContext(detail::Rewriter& rewriter, const Rewrite& definition)
    : rewriter_(&rewriter), options_(options_of_pass(definition.name, definition.options, rewriter.settings.options)) {}

const Registry& RewriteContext::registry() const { return rewriter_->registry; }
Model& RewriteContext::model() const { return rewriter_->model; }
const Inferred& RewriteContext::operator[](const Value& value) const { return rewriter_->known(value); }
const ShapeInference& RewriteContext::shapes() const { return rewriter_->shapes(); }
bool RewriteContext::is_constant(const Value& value) const { return rewriter_->is_constant(value); }
void RewriteContext::refresh_shapes() { rewriter_->wants_fresh_shapes = true; }
void RewriteContext::warn(Diagnostic warning) { rewriter_->warn(std::move(warning)); }

void RewriteContext::explain(const Node& node, std::string reason, size_t closeness) {
  if (explains_ && closeness > misses_[node.id()].closeness) misses_[node.id()] = {&node, std::move(reason), closeness};
}

const OptionValue& RewriteContext::option_value(std::string_view name) const { return declared_option(options_, name); }

}  // namespace onnxray
