#include "onnxray/inference.h"

#include <doctest/doctest.h>

#include "onnxray/registry.h"
#include "onnxray/shape_context.h"
#include "onnxray/text.h"

namespace onnxray::testing {
namespace {

const Registry& standard_operators() {
  static const Registry registry = Registry::standard();
  return registry;
}

struct Inference {
  explicit Inference(std::string_view text, InferenceOptions options = {})
      : model(Model::from_bytes(parse_model(text).to_bytes())),
        shapes(standard_operators(), model, std::move(options)) {
    shapes.infer_model();
  }

  [[nodiscard]] const Value& value(std::string_view name) const { return *model.graph().find(name); }
  [[nodiscard]] std::string type(std::string_view name) const { return shapes.declaration(value(name)).to_string(); }
  [[nodiscard]] std::vector<std::string> conditions() const {
    std::vector<std::string> texts;
    for (const Requirement& requirement : shapes.requirements()) texts.push_back(requirement.condition.to_string());
    return texts;
  }

  Model model;
  ShapeInference shapes;
};

std::string inference_error(std::string_view text, InferenceOptions options = {}) {
  try {
    Inference(text, std::move(options));
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

using Texts = std::vector<std::string>;
using doctest::Contains;

constexpr std::string_view pool_and_restore = R"(
  main (float[1, 1, h] X) => (Y) <float[3] twice = {1, 1, 2}> {
    half = MaxPool <kernel_shape = [1], strides = [2]> (X)
    back = Resize(half, , twice)
    [join] Y = Concat <axis = 1> (X, back)
  })";

constexpr std::string_view stale_declaration = R"(
  main (float[n, 3] X) => (float[n, 4] Y) { Y = Relu(X) })";

}  // namespace

TEST_CASE("a requirement is stated once, with its node, and simplifies earlier shapes") {
  const Inference found(pool_and_restore, {.dims = {{"h", parse_dim_range("1:")}}});
  CHECK(found.conditions() == Texts{"h % 2 == 0"});
  CHECK(found.shapes.requirements()[0].node->name() == "join");
  CHECK(found.type("back") == "float[1, 1, h]");
}

TEST_CASE("a broken requirement is solved for the name that its axes share") {
  constexpr std::string_view with_table = R"(
    main (float[n] X, float[n] Z) => (Y) <float[4] table = {1, 2, 3, 4}, int64[1] zero = {0}> {
      count = Shape(X)
      rows = Slice(table, zero, count)
      Y = Add(Z, rows)
    })";
  CHECK(doctest::String(inference_error(with_table, {.dims = {{"n", {6, 6}}}}).c_str()) ==
        Contains("requires n <= 4, but n = 6"));
}

TEST_CASE("a size that breaks a requirement is refused with it") {
  const doctest::String message = inference_error(pool_and_restore, {.dims = {{"h", {37, 37}}}}).c_str();
  CHECK(message == Contains("\"join\""));
  CHECK(message == Contains("requires h % 2 == 0, but h = 37"));
  CHECK(Inference(pool_and_restore, {.dims = {{"h", {36, 36}}}}).type("Y") == "float[1, 2, 36]");
  CHECK(doctest::String(inference_error(pool_and_restore, {.dims = {{"hh", {1, 2}}}}).c_str()) ==
        Contains("did you mean \"h\""));
}

TEST_CASE("nothing is assumed of a size unless it is stated") {
  const Inference found(R"(
    main (float[b, past] cache, float[b, seq] X) => (Y) {
      fresh = Relu(X)
      Y = Concat <axis = 1> (cache, fresh)
    })");
  CHECK(found.shapes.assumptions().texts().empty());
}

TEST_CASE("sizes that depend on data have names of their own, and bounds") {
  const Inference found(R"(
    main (float[n, nonzero_0] X) => (A, int64[2, hits] B) {
      A = NonZero(X)
      B = NonZero(X)
    })");
  CHECK(found.type("A") == "int64[2, nonzero_0_1]");
  CHECK(found.type("B") == "int64[2, hits]");
  const Dim count = found.shapes.type(found.value("A")).shape->at(1);
  CHECK(found.shapes.facts(found.model.graph()).upper_bound(count).to_string() == "n*nonzero_0");
  CHECK(found.shapes.origin(count)->depends_on_data);
}

TEST_CASE("nameless input dimensions are unrelated") {
  const Inference found("main (float[?] A, float[?] B) => (P, Q) { P = Relu(A)  Q = Relu(B) }");
  CHECK(found.type("P") != found.type("Q"));
  CHECK(found.shapes.input_dims().size() == 2);
}

TEST_CASE("an expression is told from an input's name that reads like it") {
  const Inference found(R"(
    main (float[a] A, float[b] B, float["a + b"] C) => (Y, Z) {
      Y = Concat <axis = 0> (A, B)
      Z = Concat <axis = 0> (C, C)
    })");
  CHECK(found.type("Y") == "float[(a + b)]");
  CHECK(found.type("Z") == "float[2*{a + b}]");
}

TEST_CASE("indices made from ranges must fit the data") {
  const std::string indices = R"(
    main (float[b, n] X, bool[b, total] M) => (Y)
      <int64 zero = {0}, int64 one = {1}, int64[1] last = {-1}> {
      shape = Shape(X)  mask_shape = Shape(M)
      rows = Gather(shape, zero)  columns = Gather(shape, one)  stride = Gather(mask_shape, one)
      each_row = Range(zero, rows, one)  row = Unsqueeze(each_row, last)  column = Range(zero, columns, one)
  )";
  const InferenceOptions filled = {
      .dims = {{"b", parse_dim_range("1:")}, {"n", parse_dim_range("1:")}, {"total", parse_dim_range("1:")}}};
  const Inference flat(indices + R"(
      start = Mul(row, stride)  index = Add(start, column)  all = Reshape(M, last)  Y = Gather(all, index) })",
                       filled);
  CHECK(flat.conditions() == Texts{"total >= n"});
  const Inference paired(indices + R"(
      r = Expand(row, shape)  c = Expand(column, shape)  r1 = Unsqueeze(r, last)  c1 = Unsqueeze(c, last)
      index = Concat <axis = -1> (r1, c1)  Y = GatherND(M, index) })",
                         filled);
  CHECK(paired.conditions() == Texts{"total >= n"});
}

TEST_CASE("a long size is written as it is printed, and keeps its value") {
  const Inference found(R"(
    main (float[1, 2, height, width] X) => (Y) {
      a = MaxPool <kernel_shape = [1, 1], strides = [2, 2]> (X)  fa = Flatten(a)
      b = MaxPool <kernel_shape = [1, 1], strides = [2, 2]> (a)  fb = Flatten(b)
      c = MaxPool <kernel_shape = [1, 1], strides = [2, 2]> (b)  fc = Flatten(c)
      Y = Concat <axis = 1> (fa, fb, fc)
    })");
  const std::string text = found.shapes.declaration(found.value("Y")).shape->at(1).to_string();
  CHECK(text == found.shapes.type(found.value("Y")).shape->at(1).to_string());
  CHECK(Dim::parse(text).evaluate({{"height", 9}, {"width", 4}}) == 2 * (5 * 2 + 3 * 1 + 2 * 1));
}

TEST_CASE("nodes that look alike share a result only if their attributes, inputs and facts agree") {
  const Inference found(R"(
    main (float[n, 3] X, float[m, 3] W, int64[2] p, int64[2] q) => (after) {
      a = Transpose <perm = [1, 0]> (X)  b = Transpose <perm = [0, 1]> (X)  c = Transpose <perm = [1, 0]> (W)
      by_p = Reshape(X, p)  by_q = Reshape(X, q)
      first = NonZero(X)  second = NonZero(X)
      zero = Constant <value_ints = [0]> ()  three = Constant <value_ints = [3]> ()  two = Constant <value_int = 2> ()
      before = Slice(X, zero, three)  row = Gather(X, two)  after = Slice(X, zero, three)
    })");
  const auto size = [&](std::string_view name, size_t axis) {
    return found.shapes.type(found.value(name)).shape->at(axis);
  };
  CHECK(found.type("a") == "float[3, n]");
  CHECK(found.type("b") == "float[n, 3]");
  CHECK(found.type("c") == "float[3, m]");
  CHECK(size("by_p", 0) != size("by_q", 0));
  CHECK(size("first", 1) != size("second", 1));
  CHECK(size("before", 0) == 3);
  CHECK(size("after", 0) == 3);
}

TEST_CASE("a rule runs once for like nodes, unless it looks at the node or its facts have grown") {
  int plain_calls = 0;
  Registry registry = Registry::standard();
  const auto define = [&](const char* name, ShapeRule rule) {
    registry.op("", name).typed_like(0).shape(std::move(rule));
  };
  define("Plain", [&](ShapeContext& node) {
    ++plain_calls;
    node.set_shape(0, {7});
  });
  define("Named", [](ShapeContext& node) { node.set_shape(0, {std::ssize(node.node().output(0)->name())}); });
  define("Proving", [](ShapeContext& node) { node.set_shape(0, {node.proves(ge(node.input(0)[0], 3)) ? 1 : 2}); });
  const Model model = parse_model(R"(
    main (float[n] X) => (a) {
      a = Plain(X)  b = Plain(X)  c = Named(X)  long = Named(X)
      before = Proving(X)  two = Constant <value_int = 2> ()  item = Gather(X, two)  after = Proving(X)
    })");
  ShapeInference shapes(registry, model);
  shapes.infer_model();
  const auto size = [&](std::string_view name) {
    return shapes.type(*model.graph().find(name)).shape->at(0).integer();
  };
  CHECK(plain_calls == 1);
  CHECK(Sizes{size("b"), size("c"), size("long"), size("before"), size("after")} == Sizes{7, 1, 4, 2, 1});
}

TEST_CASE("a model finds each registry's own definition of an operator, and a later one") {
  const Model model = parse_model("main (float[n] X) => (Y) { Y = Relu(X) }");
  const Node& node = *model.graph().nodes()[0];
  Registry registry = standard_operators().clone();
  const Operator* standard = standard_operators().find_operator(node);
  CHECK(Registry().find_operator(node) == nullptr);
  CHECK(registry.find_operator(node) != standard);
  registry.replace_op("", "Relu");
  CHECK(registry.find_operator(node)->plugin == "host");
  CHECK(standard_operators().find_operator(node) == standard);
}

TEST_CASE("with few proof steps a size is less simple, but has the same value") {
  constexpr std::string_view text = R"(
    main (float[1, 1, n] X) => (Y) {
      times = Constant <value_ints = [1, 1, 2]> ()
      half = MaxPool <kernel_shape = [1], strides = [2]> (X)  whole = Tile(half, times)
      Y = Concat <axis = 1> (whole, X)
      zero = Constant <value_ints = [0]> ()  two = Constant <value_ints = [2]> ()  size = Shape <start = 2> (X)
      cut = Slice(whole, zero, size, two)
    })";
  const auto size_with = [&](InferenceLimits limits) {
    const Inference found(text, {.limits = limits});
    return found.shapes.type(found.value("cut")).shape->at(2);
  };
  CHECK(size_with({}).to_string() == "n");
  CHECK(size_with({.proof_steps_per_node = 0}).to_string() != "n");
  CHECK(size_with({.proof_steps_per_node = 1000, .proof_steps = 0}).to_string() != "n");
  for (int64_t steps = 0; steps < 300; ++steps) {
    const Dim size = size_with({.proof_steps_per_node = steps});
    for (const int64_t n : {2, 6, 40}) CHECK((!size.is_exact() || size.evaluate({{"n", n}}) == n));
  }
}

TEST_CASE("a stale declaration is replaced, refused or trusted") {
  using Declared = InferenceOptions::DeclaredShapes;
  const Inference replaced(stale_declaration);
  CHECK(replaced.type("Y") == "float[n, 3]");
  CHECK(replaced.shapes.warnings().size() == 1);
  CHECK(doctest::String(inference_error(stale_declaration, {.declared_shapes = Declared::Error}).c_str()) ==
        Contains("is declared as float[n, 4], but is float[n, 3]"));
  CHECK(Inference(stale_declaration, {.declared_shapes = Declared::Trust}).type("Y") == "float[n, 4]");
}

TEST_CASE("after an unknown operator, what the model declares is used, but not declared again") {
  constexpr std::string_view text = R"(
    main (float[n] X) => (Z) <float[n, k] known> {
      hidden = my.Op(X)
      known = Relu(hidden)
      Z = Transpose(known)
    })";
  CHECK(doctest::String(inference_error(text).c_str()) == Contains("my:Op"));
  const Inference found(text, {.unknown_operators = InferenceOptions::UnknownOperators::Warn});
  CHECK(found.shapes.type(found.value("Z")).to_string() == "float[k, n]");
  CHECK(found.type("Z") == "float[...]");
}

TEST_CASE("an initializer that a caller may override decides no shape") {
  const Inference found("main (float[6] X, int64[2] target = {2, 3}) => (Y) { Y = Reshape(X, target) }");
  const Shape& shape = *found.shapes.type(found.value("Y")).shape;
  REQUIRE(shape.size() == 2);
  CHECK_FALSE(shape[0].is_exact());
}

TEST_CASE("each call of a function has its own attributes, and errors name the call") {
  constexpr std::string_view functions = R"(
    <domain: "local", opset_import: ["" : 21]>
    Join <axis> (a, b) => (y) { y = Concat <axis: int = @axis> (a, b) })";
  const Inference found(std::string(R"(
    main (float[2, 3] X) => (P, Q) {
      P = local.Join <axis = 0> (X, X)
      Q = local.Join <axis = 1> (X, X)
    })")
                            .append(functions));
  CHECK(found.type("P") == "float[4, 3]");
  CHECK(found.type("Q") == "float[2, 6]");
  const std::string broken = "main (float[2, 3] X, float[2, 4] W) => (P) { [call] P = local.Join <axis = 0> (X, W) }";
  CHECK(doctest::String(inference_error(broken + std::string(functions)).c_str()) == Contains("\"call\""));
}

}  // namespace onnxray::testing
