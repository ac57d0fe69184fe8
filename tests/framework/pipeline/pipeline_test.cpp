#include "onnxray/pipeline.h"

#include <doctest/doctest.h>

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
