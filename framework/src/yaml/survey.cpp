#include "yaml/survey.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <limits>
#include <map>
#include <optional>
#include <sstream>

#include "onnxray/diagnostics.h"

namespace onnxray::yaml {
namespace {

/// Sizes are doubles because aliases can make them grow exponentially.
class Surveyor final : public YAML::EventHandler {
 public:
  /// Where the latest document begins, unless it is empty.
  [[nodiscard]] std::optional<int> first_line() const { return first_line_; }
  [[nodiscard]] const Aliases& aliases() const { return aliases_; }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override { first_line_.reset(); }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override { add(anchor, 1); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto complete = anchored_bytes_.find(anchor);
    const double bytes = complete != anchored_bytes_.end() ? complete->second : std::numeric_limits<double>::infinity();
    aliases_.bytes += bytes;
    if (bytes > largest_alias_) aliases_.line_of_largest = mark.line + 1;
    largest_alias_ = std::max(largest_alias_, bytes);
    add(YAML::NullAnchor, bytes);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    note_line(mark);
    add(anchor, static_cast<double>(text.size() + 1));
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  struct Collection {
    YAML::anchor_t anchor;
    double bytes;
  };

  void note_line(const YAML::Mark& mark) { first_line_ = first_line_.value_or(mark.line + 1); }

  void add(YAML::anchor_t anchor, double bytes) {
    if (anchor != YAML::NullAnchor) anchored_bytes_[anchor] = bytes;
    if (!open_.empty()) open_.back().bytes += bytes;
  }

  void open(const YAML::Mark& mark, YAML::anchor_t anchor) {
    note_line(mark);
    open_.push_back({anchor, 1});
  }

  void close() {
    const Collection closed = open_.back();
    open_.pop_back();
    add(closed.anchor, closed.bytes);
  }

  std::optional<int> first_line_;
  Aliases aliases_;
  double largest_alias_ = 0;
  std::map<YAML::anchor_t, double> anchored_bytes_;
  std::vector<Collection> open_;
};

}  // namespace

// YAML::Load ignores all after the first document, and YAML::LoadAll never ends on some texts.
Aliases survey(const std::string& text, const std::string& path) {
  constexpr int most_documents = 8;
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  Surveyor surveyor;
  for (int count = 0; parser.HandleNextDocument(surveyor); ++count) {
    if (count == most_documents) {
      throw Error(path, "not valid YAML: there is a stray character outside any list or mapping");
    }
    if (count > 0 && surveyor.first_line()) {
      throw Error(fmt::format("{}:{}", path, *surveyor.first_line()),
                  "a second YAML document begins here; the file may hold only one");
    }
  }
  return surveyor.aliases();
}

}  // namespace onnxray::yaml
