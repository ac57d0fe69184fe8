#include "runtime/step.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/kernel_text.h"
#include "runtime/parameters.h"
#include "runtime/queue.h"

namespace onnxray::opencl {
namespace {

/// A launch has a larger work-group than its kernel or the device allows.
class GroupTooLarge : public Error {
 public:
  using Error::Error;
};

void check_group(const RecordedLaunch& launch, const DeviceInfo& device) {
  if (launch.group.empty()) return;
  const auto subject = [&] {
    return fmt::format("the work-group [{}] of {}", fmt::join(launch.group, ", "), in_quotes(launch.kernel->entry));
  };
  const auto divides = [](int64_t size, int64_t items) { return size > 0 && items % size == 0; };
  if (!std::ranges::equal(launch.group, launch.items, divides)) {
    throw Error(fmt::format("{} must divide the work items [{}]", subject(), fmt::join(launch.items, ", ")));
  }
  if (element_count(launch.group) > launch.kernel->largest_group ||
      !std::equal(launch.group.begin(), launch.group.end(), device.largest_group_sizes.begin(), std::less_equal())) {
    throw GroupTooLarge(fmt::format("{} must lie within [{}], and have at most {} items", subject(),
                                    fmt::join(device.largest_group_sizes, ", "), launch.kernel->largest_group));
  }
}

}  // namespace

KernelCall& KernelCall::type(std::string_view name, ElementType type) {
  preamble_ += type_declaration(name, type);
  return *this;
}

KernelCall& KernelCall::bits(std::string_view name, ElementType type) {
  const int width = bit_width(type);
  const char* stored = width <= 8 ? "uchar" : (width == 16 ? "ushort" : (width == 32 ? "uint" : "ulong"));
  preamble_ += fmt::format("typedef {} {};\n", stored, name);
  return *this;
}

KernelCall& KernelCall::define(std::string_view name, std::string_view text) {
  preamble_ += fmt::format("#define {} {}\n", name, text);
  return *this;
}

KernelCall& KernelCall::define(std::string_view name, int64_t number) { return define(name, std::to_string(number)); }

KernelCall& KernelCall::arguments(const std::vector<Argument>& more) {
  arguments_.insert(arguments_.end(), more.begin(), more.end());
  return *this;
}

KernelCall& KernelCall::only_if(bool applies) {
  applies_ = applies_ && applies;
  return *this;
}

std::vector<KernelCall> KernelCall::in_ranges(int64_t count, int64_t iterations_each) const {
  const int64_t length = std::max<int64_t>(most_iterations / std::max<int64_t>(iterations_each, 1), 1);
  std::vector<KernelCall> calls;
  for (int64_t first = 0; first < count || calls.empty(); first += length)
    calls.emplace_back(*this).arguments({first, std::min(first + length, count)});
  return calls;
}

// PoCL compiles a kernel anew for each size of work-group, so these do not follow the number of items.
void KernelCall::over_elements(Sizes items) {
  Sizes group(items.size(), 1);
  group.at(0) = std::min<int64_t>(64, step_->device().largest_group);
  over_groups(std::move(items), std::move(group));
}

void KernelCall::over_tasks(Sizes items) {
  if (!step_->device().is_cpu) return over_elements(std::move(items));
  Sizes group(items.size(), 1);
  over_groups(std::move(items), std::move(group));
}

void KernelCall::over_groups(Sizes items, Sizes group) {
  group.resize(items.size(), 1);
  for (size_t axis = 0; axis < items.size(); ++axis) {
    items[axis] = parts_of(items[axis], group[axis]) * group[axis];
  }
  Context& context = step_->context_;
  const bool is_idle = !applies_ || element_count(items) == 0;
  if (is_idle && !step_->sizes_may_change()) return;
  auto launch = std::make_unique<RecordedLaunch>(context.built_in_kernel(file_, entry_, preamble_), arguments_,
                                                 std::move(items), std::move(group), step_->device().is_cpu ? 1 : 0);
  if (context.device().cuts_loops)
    launch->arguments.emplace(launch->arguments.begin(), Fault{"it needs longer loops than this OpenCL driver allows"});
  is_idle ? step_->rehearse(std::move(launch)) : step_->add_launch(std::move(launch));
}

bool StepRecorder::only_reads(const std::string& source, const std::string& entry, size_t parameter) const {
  const std::shared_ptr<const CompiledKernel> compiled = context_.kernel(source, entry);
  return parameter < compiled->declared.size() && compiled->declared[parameter].is_read_only;
}

void StepRecorder::launch(const std::string& source, const std::string& entry, const std::vector<Argument>& arguments,
                          Sizes items, Sizes group) {
  if (items.empty() || items.size() > 3 || *std::min_element(items.begin(), items.end()) < 0) {
    fail(fmt::format("the work items are [{}]; they take one to three sizes, none negative", fmt::join(items, ", ")));
  }
  if (element_count(items) == 0) return;
  add_launch(std::make_unique<RecordedLaunch>(context_.kernel(source, entry), arguments, std::move(items),
                                              std::move(group), 0));
}

void StepRecorder::rehearse(std::unique_ptr<RecordedLaunch> launch) const {
  if (launch->origin == 0 || launch->kernel->was_launched.exchange(true)) return;
  for (Argument& argument : launch->arguments) {
    if (std::holds_alternative<Operand>(argument.value) || std::holds_alternative<Sizes>(argument.value))
      argument = Operand();
  }
  launch->items = launch->group;
  launch->origin = 2;
  gpu::Recording once;
  once.dispatches.push_back(std::move(launch));
  Queue queue(context_);
  queue.enqueue(once, node(), {});
  queue.finish();
}

void StepRecorder::add_launch(std::unique_ptr<RecordedLaunch> launch) {
  RecordedLaunch& recorded = *launch;
  const std::string& entry = recorded.kernel->entry;
  check_group(recorded, context_.device());
  size_t count = 0;
  for (Argument& argument : recorded.arguments) {
    count += std::holds_alternative<Fault>(argument.value) ? 2 : 1;
    if (const auto* table = std::get_if<Sizes>(&argument.value)) {
      argument = upload(Tensor::of<int64_t>({std::ssize(*table)}, *table));
    } else if (auto* operand = std::get_if<Operand>(&argument.value)) {
      *operand = resident(*operand);
    }
  }
  if (count != recorded.kernel->parameters) {
    fail(fmt::format("the kernel {} has {} parameters, but is given {} arguments", in_quotes(entry),
                     recorded.kernel->parameters, count));
  }
  for (size_t i = 0; i < recorded.kernel->declared.size(); ++i) {
    if (const auto problem = mismatch(recorded.kernel->declared[i], recorded.arguments[i]))
      fail(fmt::format("parameter {} of the kernel {}, {}", i, in_quotes(entry), *problem));
  }
  recorded.kernel->was_launched = true;
  add(std::move(launch));
}

// Only a compiled kernel tells how large its work-groups may be, so smaller ones are tried until they fit.
gpu::Recording Context::record(const gpu::NodeSetting& node, const std::function<void(gpu::Recorder&)>& work) {
  for (DeviceTraits traits = device_.traits;; traits.largest_group /= 2) {
    try {
      return StepRecorder(node, *this, traits).record(work);
    } catch (const GroupTooLarge&) {
      if (traits.largest_group <= 1) throw;
    }
  }
}

}  // namespace onnxray::opencl
