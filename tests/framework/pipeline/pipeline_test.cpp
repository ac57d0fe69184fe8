#include "onnxray/pipeline.h"

#include <doctest/doctest.h>

#include <fstream>

#include "../scratch_folder.h"
#include "onnxray/registry.h"
#include "onnxray/rewrite.h"

namespace onnxray {
namespace {

/// Defines an analysis that appends its name to `log` when it runs.
AnalysisBuilder logging_analysis(Registry& registry, const std::string& name, std::string& log) {
  return registry.analysis(name).run([name, &log](AnalysisContext&) {
    log += name;
    return std::make_unique<AnalysisResult>();
  });
}

TEST_CASE("what a pass needs runs first, and once") {
  Registry registry;
  std::string log;
  logging_analysis(registry, "a", log);
  logging_analysis(registry, "b", log).needs("a");
  logging_analysis(registry, "c", log).needs("b").needs("a");
  logging_analysis(registry, "d", log);
  const Model model;
  const Pipeline pipeline{std::vector<std::string>{"c", "a"}};
  CHECK(pipeline.analyze(registry, model).results().size() == 3);
  CHECK(log == "abc");
}

TEST_CASE("a missing or circular dependency is named") {
  Registry registry;
  std::string log;
  logging_analysis(registry, "needy", log).needs("absent");
  logging_analysis(registry, "hen", log).needs("egg");
  logging_analysis(registry, "egg", log).needs("hen");
  const Model model;
  Analyses analyses(registry, model);
  CHECK(analyses.find("needy") == nullptr);
  CHECK_THROWS_WITH_AS(analyses.get("needy"), doctest::Contains("needs \"absent\", which is not installed"), Error);
  CHECK_THROWS_WITH_AS(analyses.get("hen"), doctest::Contains("hen -> egg -> hen"), Error);
  CHECK(log.empty());
}

TEST_CASE("retargeting turns each rewrite on once, frees sizes first, and keeps other options") {
  Pipeline pipeline{.rules = {"own", "float16"}};
  auto& options = pipeline.settings.options;
  options["free_sizes"]["axes"] = TextMap{{"x:0", "old"}, {"y:0", "n"}};
  pipeline.retarget({.free_axes = {{"x:0", "n"}}, .float16 = true, .opset = 13, .target = "wonnx"});
  CHECK(pipeline.rules == std::vector<std::string>{"free_sizes", "own", "float16", "set_opset", "fit_target"});
  CHECK(to_string(options["free_sizes"]["axes"]) == "{x:0: n, y:0: n}");
  CHECK(to_string(options["set_opset"]["version"]) == "13");
  CHECK(to_string(options["fit_target"]["keep_opset"]) == "true");
}

TEST_CASE("a rewrite's path is relative to the pipeline file, unless it is one of the option's names") {
  Registry registry;
  registry.rewrite("fit").path("profile", "", {"builtin"}).run([](RewriteContext&) {});
  const testing::ScratchFolder folder;
  const auto read = [&](const std::string& text) {
    std::ofstream(folder.path / "p.yaml") << "passes: [fit: {profile: " << text << "}]";
    const Pipeline pipeline = Pipeline::load(folder / "p.yaml", registry);
    Model model;
    pipeline.prepare(registry, model);
    return to_string(pipeline.settings.options.at("fit").at("profile"));
  };
  CHECK(read("builtin") == "builtin");
  CHECK(read("mine.yaml") == folder / "mine.yaml");
  CHECK_THROWS_WITH_AS(read("biultin"), doctest::Contains("did you mean \"builtin\""), Error);
}

TEST_CASE("options get their defaults and are checked") {
  Registry registry;
  std::pair<double, bool> seen;
  registry.analysis("tuned").option("ratio", 0.5, "").option("fast", false, "").run([&](AnalysisContext& context) {
    seen = {context.option<double>("ratio"), context.option<bool>("fast")};
    return std::make_unique<AnalysisResult>();
  });
  const Model model;
  const auto run = [&](const std::string& pass, const Options& options) {
    Analyses(registry, model, {.options = {{pass, options}}}).get("tuned");
  };
  run("tuned", {{"ratio", int64_t{2}}});
  CHECK(seen == std::pair(2.0, false));
  CHECK_THROWS_WITH_AS(run("tuned", {{"fats", true}}), doctest::Contains("did you mean \"fast\""), Error);
  CHECK_THROWS_WITH_AS(run("tuned", {{"fast", 1.0}}), doctest::Contains("true or false"), Error);
  CHECK_THROWS_WITH_AS(run("tunde", {{"fast", true}}), doctest::Contains("did you mean \"tuned\""), Error);
}

TEST_CASE("options for a rewrite that does not exist are refused") {
  Registry registry;
  registry.rewrite("tidy").option("deep", false, "").run([](RewriteContext&) {});
  Model model;
  CHECK_THROWS_WITH_AS(rewrite_model(registry, model, {"tidy"}, {.options = {{"tidyy", {{"deep", true}}}}}),
                       doctest::Contains("did you mean \"tidy\""), Error);
}

TEST_CASE("sizes and ranges of dimensions are read") {
  CHECK(parse_dim_range("128") == Interval{128, 128});
  CHECK(parse_dim_range(" 1 : 512") == Interval{1, 512});
  CHECK(parse_dim_range("0:") == Interval{0, Interval::no_high});
  CHECK(parse_dim_range(":8") == Interval{0, 8});
  for (const char* text : {"", "-1", "2:1", "1:2:3", "1.5", "1e3", "99999999999999999999"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_dim_range(text), Error);
  }
}

}  // namespace
}  // namespace onnxray
