#include <doctest/doctest.h>

#include "onnxray/element_context.h"
#include "onnxray/read_context.h"
#include "onnxray/registry.h"
#include "onnxray/results/dependence.h"
#include "onnxray/shape_context.h"
#include "onnxray/text.h"

namespace onnxray {
namespace {

OperatorBuilder define_shape_keeper(Registry& registry, std::string_view name) {
  return registry.op("my", name).inputs(1).outputs(1).typed_like(0).shape([](ShapeContext& node) {
    node.set_shape(0, node.input(0).shape());
  });
}

/// `first .. last` for axis 1 of the output and of the input `x`; empty if nothing is claimed.
std::string time_claim(const Registry& registry, std::string_view text) {
  const Model model = parse_model(text);
  Analyses analyses(registry, model);
  for (const Dependence::Claim& claim : analyses.get<Dependence>().claims) {
    if (claim.input->name() == "x" && claim.axis == 1 && claim.input_axis == 1)
      return claim.first.to_string() + " .. " + claim.last.to_string();
  }
  return "";
}

constexpr auto twice = "g (float[b, t] x) => (y) { a = my.Op(x) y = my.Op(a) }";

TEST_CASE("a host's operator takes part in the depends analysis through its rule") {
  Registry registry = Registry::standard();
  OperatorBuilder op = define_shape_keeper(registry, "Op");
  CHECK(time_claim(registry, twice).empty());
  op.with<Reads>([](ReadContext& node) {
    node.reads(0, 0, {node.same(0), {1, node.position() - 2, node.position()}});
  });
  CHECK(time_claim(registry, twice) == "i - 4 .. i");
}

TEST_CASE("a read that neither rises nor falls with the position counts as one of the whole axis") {
  Registry registry = Registry::standard();
  define_shape_keeper(registry, "Op").with<Reads>([](ReadContext& node) {
    const Dim partner = node.position() + 1 - 2 * mod(node.position(), 2);
    node.reads(0, 0, {node.same(0), {1, partner, partner}});
  });
  CHECK(time_claim(registry, twice).empty());
}

TEST_CASE("a host's operator can be a mask") {
  constexpr auto text = R"(g (float[t, t] w, float[b, t, 4] x) => (y) { lower = my.Lower(w) y = MatMul(lower, x) })";
  Registry registry = Registry::standard();
  OperatorBuilder op = define_shape_keeper(registry, "Lower");
  CHECK(time_claim(registry, text).empty());
  op.with<Elements>([](ElementContext& node) {
    return node.decide(le(node.place()[1], node.place()[0])) == Truth::No ? Element::number(0) : Element{};
  });
  CHECK(time_claim(registry, text) == "0 .. i");
}

}  // namespace
}  // namespace onnxray
