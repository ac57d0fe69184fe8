// StringConcat, StringSplit and RegexFullMatch.

#include <re2/re2.h>

#include <algorithm>
#include <limits>

#include "onnx/text/groups.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/work.h"

namespace onnxray::ops::text {
namespace {

void infer_string_concat(ShapeContext& node) {
  require_strings(node, 0);
  require_strings(node, 1);
  node.set_type(0, ElementType::String);
  node.set_shape(0, node.broadcast(node.input(0).shape(), node.input(1).shape()));
}

void run_string_concat(KernelContext& node) {
  Tensor z = node.output(0);
  const Tensor x = broadcast_to(node.input(0), z.shape());
  const Tensor y = broadcast_to(node.input(1), z.shape());
  std::ranges::transform(x.data<std::string>(), y.data<std::string>(), z.mutable_data<std::string>().begin(),
                         std::plus());
}

/// The most parts that a string may be split into.
int64_t most_parts(const NodeContext& node) {
  constexpr int64_t any = std::numeric_limits<int64_t>::max();
  const auto splits = node.attribute<int64_t>("maxsplit", any);
  return splits < 0 || splits == any ? any : splits + 1;
}

void infer_string_split(ShapeContext& node) {
  if (node.attribute<std::string>("delimiter", {}).empty()) node.dispute("runtimes differ on what is white space");
  require_strings(node, 0);
  node.set_type(0, ElementType::String);
  node.set_type(1, ElementType::Int64);
  Shape shape = node.input(0).shape();
  node.set_shape(1, shape);
  shape.push_back(node.data_dependent(node.has_attribute("maxsplit") ? Dim(most_parts(node)) : Dim::unknown()));
  node.set_shape(0, std::move(shape));
  if (const Tensor* strings = node.input(0).content()) {
    // Each string is padded to the parts of the longest.
    int64_t longest = 0;
    for (const std::string& whole : strings->data<std::string>())
      longest = std::max<int64_t>(longest, std::ssize(whole));
    limit_work(node, {{strings->size(), longest}});
  }
}

/// Without a delimiter, runs of white space separate the parts. An empty string has no parts.
std::vector<std::string_view> parts_of(std::string_view rest, std::string_view delimiter, int64_t most) {
  constexpr std::string_view spaces = " \t\n\v\f\r";
  if (delimiter.empty()) rest = rest.substr(0, rest.find_last_not_of(spaces) + 1);
  std::vector<std::string_view> parts;
  if (rest.empty()) return parts;
  while (true) {
    if (delimiter.empty()) rest.remove_prefix(rest.find_first_not_of(spaces));
    const size_t end = delimiter.empty() ? rest.find_first_of(spaces) : rest.find(delimiter);
    if (end == std::string_view::npos || std::ssize(parts) + 1 == most) break;
    parts.push_back(rest.substr(0, end));
    rest.remove_prefix(end + delimiter.size());
  }
  parts.push_back(rest);
  return parts;
}

void run_string_split(KernelContext& node) {
  const auto delimiter = node.attribute<std::string>("delimiter", "");
  std::vector<std::vector<std::string_view>> rows;
  Sizes counts;
  for (const std::string& whole : node.input(0).data<std::string>()) {
    counts.push_back(std::ssize(rows.emplace_back(parts_of(whole, delimiter, most_parts(node)))));
  }
  Sizes shape = node.input(0).shape();
  shape.push_back(counts.empty() ? 0 : std::ranges::max(counts));
  std::string* next = node.output(0, shape).mutable_data<std::string>().data();
  for (std::vector<std::string_view>& row : rows) {
    row.resize(shape.back());
    next = std::ranges::copy(row, next).out;
  }
  if (node.has_output(1)) node.output(1).assign(counts);
}

void infer_regex_full_match(ShapeContext& node) {
  require_strings(node, 0);
  node.set_type(0, ElementType::Bool);
  node.set_shape(0, node.input(0).shape());
}

void run_regex_full_match(KernelContext& node) {
  const RE2 pattern(node.attribute<std::string>("pattern"), RE2::Quiet);
  if (!pattern.ok()) node.fail("the pattern is not valid: " + printable(pattern.error()));
  std::ranges::transform(node.input(0).data<std::string>(), node.output(0).mutable_data<bool>().begin(),
                         [&](const std::string& candidate) { return RE2::FullMatch(candidate, pattern); });
}

}  // namespace

void register_strings(Registry& registry) {
  registry.op("", "StringConcat", {20})
      .inputs(2)
      .outputs(1)
      .deterministic()
      .shape(infer_string_concat)
      .kernel(run_string_concat);
  registry.op("", "StringSplit", {20})
      .inputs(1)
      .outputs(2)
      .attributes({"delimiter", "maxsplit"})
      .deterministic()
      .shape(infer_string_split)
      .kernel(run_string_split);
  registry.op("", "RegexFullMatch", {20})
      .inputs(1)
      .outputs(1)
      .attributes({"pattern"})
      .deterministic()
      .shape(infer_regex_full_match)
      .kernel(run_regex_full_match);
}

}  // namespace onnxray::ops::text
