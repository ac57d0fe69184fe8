#include "onnxray/files.h"

#include <doctest/doctest.h>

#include <filesystem>
#include <numeric>
#include <random>

#include "../scratch_folder.h"
#include "onnxray/text.h"

namespace onnxray {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;
using testing::ScratchFolder;

Tensor count_to(int64_t count) {
  std::vector<float> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  return Tensor::of({count}, numbers);
}

std::vector<float> weights_of(const Model& model, std::string_view name) {
  return model.graph().find(name)->initializer()->load().to_vector<float>();
}

Model weighty_model() {
  Model model;
  model.graph().add_initializer("small", count_to(4));
  model.graph().add_initializer("large", count_to(100'000));
  model.graph().add_node("Constant", {}, {"y"}, {{"value", StoredTensor::of(count_to(300))}});
  model.graph().add_output("y");
  return model;
}

constexpr std::string_view varied_model = R"(main (float[n, 2] x, bool c, seq(int64[?]) s, float[2] d = {3, 4}) => (y)
    <float[2] w = {1, 2}, string[1] t = {"a"}, float[n, 2] a> {
    a = local.F <alpha = 0.5, sizes = [1, -2], words = ["p", "q"], value = int64[1] {5}> (x)
    y = If <then_branch = t () => (u) { u = Add(a, w) }, else_branch = e () => (x) {}> (c)
  }
  <domain: "local"> F <alpha: float = 1.0, sizes> (p) => (r) { r = LeakyRelu <alpha: float = @alpha> (p) })";

TEST_CASE("a model that is read and written has the same bytes") {
  const std::string bytes = parse_model(varied_model).to_bytes();
  const Model model = Model::from_bytes(bytes);
  CHECK(model.to_bytes() == bytes);
  CHECK(model.graph().find("s")->declared_type().to_string() == "seq(int64[?])");
  CHECK(model.graph().find("a")->declared_type().to_string() == "float[n, 2]");
  CHECK_FALSE(model.graph().find("d")->is_fixed_initializer());
  CHECK(weights_of(model, "w") == std::vector<float>{1, 2});
}

TEST_CASE("a damaged model is refused, or else read whole and written again") {
  const std::string bytes = parse_model(varied_model).to_bytes();
  std::mt19937 random(1);
  int accepted = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string damaged = trial < std::ssize(bytes) ? bytes.substr(0, trial) : bytes;
    if (damaged.size() == bytes.size()) damaged[random() % damaged.size()] = static_cast<char>(random());
    std::string written;
    try {
      const Model model = Model::from_bytes(damaged);
      for (const Value* weight : model.graph().initializers()) static_cast<void>(weight->initializer()->load());
      written = model.to_bytes();
    } catch (const Error&) {
      continue;
    }
    ++accepted;
    REQUIRE(Model::from_bytes(written).to_bytes() == written);
  }
  CHECK(accepted > 0);
}

TEST_CASE("the limits can be set") {
  const std::string bytes = parse_model(varied_model).to_bytes();
  CHECK_THROWS_WITH(Model::from_bytes(bytes, {.nesting = 0}), Contains("nested more than 0 deep"));
  CHECK_THROWS_WITH(Model::from_bytes(bytes, {.call_depth = 0}), Contains("calls are nested"));
  CHECK_THROWS_WITH(Model::from_bytes(bytes, {.expanded_nodes = 0}), Contains("more than 0 nodes"));
  CHECK_THROWS_WITH(Model::from_bytes(bytes, {.rank = 1}), Contains("2 axes; the limit is 1"));
}

TEST_CASE("a model can be saved over the file that its weights are mapped from") {
  const ScratchFolder folder;
  weighty_model().save(folder / "m.onnx");
  Model model = Model::load(folder / "m.onnx");
  model.metadata().set("key", "value");
  model.save(folder / "m.onnx");
  CHECK(weights_of(model, "large").back() == 99'999);
  CHECK(read_file(folder / "m.onnx") == model.to_bytes());
}

TEST_CASE("weights go into a second file past the size limit, and never over data that is in use") {
  const ScratchFolder folder;
  weighty_model().save(folder / "m.onnx", {.max_file_bytes = 1000});
  CHECK(fs::file_size(folder / "m.onnx") < 1000);
  const std::string data = read_file(folder / "m.onnx.data");

  Model model = Model::load(folder / "m.onnx");
  CHECK_THROWS_WITH(model.save(folder / "m.onnx.data"), Contains("holds the model's external data"));
  model.graph().add_initializer("more", count_to(500));
  model.save(folder / "m.onnx", {.max_file_bytes = 1000});
  CHECK(read_file(folder / "m.onnx.data") == data);
  const Model again = Model::load(folder / "m.onnx");
  CHECK(weights_of(again, "large").back() == 99'999);
  CHECK(weights_of(again, "more").back() == 499);

  const Model homeless = Model::from_bytes(again.to_bytes());
  CHECK(weights_of(homeless, "small").back() == 3);
  CHECK_THROWS_WITH(weights_of(homeless, "large"), Contains("not loaded from a file"));
}

TEST_CASE("a file that is replaced keeps its permissions, and nothing is left beside it") {
  const ScratchFolder folder;
  write_file(folder / "f", "old");
  fs::permissions(folder / "f", fs::perms::owner_read | fs::perms::owner_write);
  const fs::perms permissions = fs::status(folder / "f").permissions();
  const std::string zeros(9U << 20U, '\0');
  write_file(folder / "f", zeros);
  CHECK((read_file(folder / "f") == zeros));
  CHECK(fs::status(folder / "f").permissions() == permissions);
  CHECK(std::distance(fs::directory_iterator(folder.path), {}) == 1);
  CHECK_THROWS_WITH(write_file(folder / "absent/f", ""), Contains("absent/f: cannot write the file: "));
  CHECK_THROWS_WITH(read_file(folder.path.string()), Contains("a folder"));
}

TEST_CASE("data of each kind is read as it was written") {
  const ScratchFolder folder;
  const Type floats = Type::tensor(ElementType::Float);
  const auto through_file = [&](const Datum& datum, const Type& type) {
    write_datum(folder / "d.pb", {"name", datum}, type);
    const NamedDatum read = read_datum(folder / "d.pb", type);
    CHECK(read.name == "name");
    return read.datum;
  };
  CHECK(through_file(count_to(2000), floats).tensor().data<float>().back() == 1999);
  CHECK(through_file(Tensor::of<std::string>({2}, {"", "é"}), {}).tensor().data<std::string>()[1] == "é");
  CHECK(through_file(Datum::sequence({}), Type::sequence(floats)).items().empty());
  CHECK(through_file({}, Type::optional(floats)).kind() == Datum::Kind::None);
  const Datum pair = Datum::sequence({count_to(1), count_to(3)});
  CHECK(through_file(pair, Type::optional(Type::sequence(floats))).items()[1].tensor().size() == 3);
  const Datum map = Datum::map(Tensor::of<int64_t>({2}, {7, -9}), count_to(2));
  const Datum maps = through_file(Datum::sequence({map}), Type::sequence(Type::map(ElementType::Int64, floats)));
  CHECK(maps.items()[0].keys().data<int64_t>()[1] == -9);
  CHECK(maps.items()[0].values().data<float>()[1] == 1);
}

}  // namespace
}  // namespace onnxray
