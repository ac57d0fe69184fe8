// Backends, and the source kernels that are registered for them.

#include <fmt/format.h>

#include <algorithm>

#include "platform/library.h"
#include "registry/state.h"

namespace onnxray {
namespace {

constexpr std::string_view backend_file_prefix = "onnxray_backend_";

/// The library of each installed backend, by name.
std::map<std::string, std::string, std::less<>> installed_backends() {
  std::map<std::string, std::string, std::less<>> paths;
  for (const auto& [name, path] : platform::libraries_in(library_folder() + "/backends")) {
    if (name.starts_with(backend_file_prefix)) paths[name.substr(backend_file_prefix.size())] = path;
  }
  return paths;
}

const Backend* backend_named(const std::deque<Backend>& backends, std::string_view name) {
  const auto found = std::find_if(backends.begin(), backends.end(), [&](const Backend& b) { return b.name == name; });
  return found == backends.end() ? nullptr : &*found;
}

}  // namespace

BackendBuilder Registry::backend(std::string_view name) {
  if (const Backend* other = backend_named(state_->backends, name)) {
    throw state_->clash("the backend " + in_quotes(name), other->plugin);
  }
  Backend& definition = state_->backends.emplace_back();
  definition.name = name;
  definition.plugin = state_->current_plugin;
  return BackendBuilder(definition);
}

const Backend& Registry::load_backend(std::string_view name) {
  if (const Backend* known = backend_named(state_->backends, name)) return *known;
  const auto installed = installed_backends();
  const auto library = installed.find(name);
  if (library == installed.end()) {
    if (name == "cpu") return load_backend("reference");
    const std::vector<std::string> names = backend_names();
    throw Error(fmt::format("the backend {} is not installed", in_quotes(name)))
        .with_note(names.empty() ? "there is none in " + library_folder() + "/backends"
                                 : fmt::format("these are: {}", fmt::join(names, ", ")));
  }
  load_plugin(library->second);
  if (const Backend* loaded = backend_named(state_->backends, name)) return *loaded;
  throw Error(library->second, "this plugin does not define the backend " + in_quotes(name));
}

std::vector<std::string> Registry::backend_names() const {
  auto all = installed_backends();
  for (const Backend& definition : state_->backends) all.try_emplace(definition.name);
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const auto& [name, path] : all) names.push_back(name);
  return names;
}

void Registry::add_kernel(SourceKernel kernel) {
  if (kernel.backend.empty() || kernel.name.empty() || kernel.entry.empty() || !kernel.launch) {
    throw Error("the kernel for " + in_quotes(kernel.name) + " needs a backend, an operator, an entry and a launch");
  }
  if (kernel.domain == "ai.onnx") kernel.domain.clear();
  state_->kernels.push_back(std::move(kernel));
}

const SourceKernel* Registry::find_kernel(std::string_view backend, std::string_view domain, std::string_view name,
                                          int opset) const {
  if (domain == "ai.onnx") domain = "";
  for (auto next = state_->kernels.rbegin(); next != state_->kernels.rend(); ++next) {
    if (next->name == name && next->domain == domain && next->backend == backend && next->opsets.contains(opset)) {
      return &*next;
    }
  }
  return nullptr;
}

BackendBuilder& BackendBuilder::description(std::string_view text) {
  definition_->description = text;
  return *this;
}

BackendBuilder& BackendBuilder::option(std::string_view name, OptionValue fallback, std::string_view help) {
  definition_->options.push_back({std::string(name), std::move(fallback), std::string(help)});
  return *this;
}

BackendBuilder& BackendBuilder::load(Backend::Loader loader) {
  definition_->load = std::move(loader);
  return *this;
}

BackendBuilder& BackendBuilder::takes(std::function<bool(const Node&, const Shapes&)> test) {
  definition_->takes = std::move(test);
  return *this;
}

BackendBuilder& BackendBuilder::compile(std::function<PartKernel(const Model&, const BackendContext&)> compiler) {
  definition_->compile = std::move(compiler);
  return *this;
}

BackendBuilder& BackendBuilder::supports(Backend::Support describe) {
  definition_->supports = std::move(describe);
  return *this;
}

BackendBuilder& BackendBuilder::lends_steps(Backend::EngineMaker engine) {
  definition_->lent_steps = std::move(engine);
  return *this;
}

BackendBuilder& BackendBuilder::footprint(std::function<Footprint(const BackendContext&)> estimate) {
  definition_->footprint = std::move(estimate);
  return *this;
}

BackendBuilder& BackendBuilder::devices(std::function<std::vector<Device>()> list) {
  definition_->devices = std::move(list);
  return *this;
}

}  // namespace onnxray
