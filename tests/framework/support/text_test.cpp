#include <doctest/doctest.h>

#include <limits>

#include "onnxray/diagnostics.h"
#include "onnxray/json.h"

namespace onnxray {
namespace {

TEST_CASE("printable escapes what a terminal would act on") {
  CHECK(printable("größe 大") == "größe 大");
  CHECK(printable("a\n\x1b[0m\x7f") == "a\\n\\x1b[0m\\x7f");
  CHECK(printable("\xc2\x9b") == "\\u009b");
  CHECK(printable("\xff\xc0\x80\xed\xa0\x80\xe2\x82") == "\\xff\\xc0\\x80\\xed\\xa0\\x80\\xe2\\x82");
}

TEST_CASE("an error keeps its first place") {
  const Error error = Error("too big").at("node 3").at("file").with_note("see here");
  CHECK(std::string(error.what()) == "node 3: too big\n  note: see here");
}

TEST_CASE("JSON is one line of ASCII") {
  const Json numbers = Json::array().push(-1).push(0.5).push(std::numeric_limits<double>::infinity()).push(true);
  CHECK(Json::object().add("a\"", numbers).add("b", "é\n\xff").to_string() ==
        R"({"a\"": [-1, 0.5, null, true], "b": "\u00e9\n\ufffd"})");
}

}  // namespace
}  // namespace onnxray
