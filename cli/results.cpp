#include "results.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "onnxray/execution/concrete.h"
#include "onnxray/model_files.h"
#include "onnxray/tools/data.h"
#include "onnxray/tools/watch.h"
#include "output.h"

namespace onnxray::cli {
namespace {

std::string first_elements(const Datum& datum) {
  constexpr int64_t most_shown = 10;
  if (datum.kind() != Datum::Kind::Tensor) {
    constexpr size_t most_characters = 100;
    const std::string text = to_json(datum).to_string();
    return text.size() <= most_characters ? text : text.substr(0, most_characters) + " ...";
  }
  const Tensor& tensor = datum.tensor();
  Tensor head(tensor.element_type(), {std::min(tensor.size(), most_shown)});
  head.copy_from(tensor, 0, 0, head.size());
  std::vector<std::string> texts = element_texts(head);
  if (head.element_type() == ElementType::String) std::transform(texts.begin(), texts.end(), texts.begin(), in_quotes);
  if (tensor.size() > most_shown) texts.emplace_back("...");
  return fmt::to_string(fmt::join(texts, ", "));
}

const NamedDatum& output_with_scores(const Outputs& outputs) {
  for (const auto accepts : {is_floating, is_integer}) {
    for (const NamedDatum& output : outputs) {
      if (output.datum.kind() == Datum::Kind::Tensor && accepts(output.datum.tensor().element_type())) return output;
    }
  }
  throw Error("no output of the model has scores to rank");
}

void to_probabilities(std::span<double> scores) {
  const auto [lowest, highest] = std::ranges::minmax(scores);
  if (lowest >= 0 && std::abs(std::accumulate(scores.begin(), scores.end(), 0.0) - 1) < 1e-3) return;
  double sum = 0;
  for (double& score : scores) sum += score = std::exp(score - highest);
  for (double& score : scores) score /= sum;
}

std::string result_path(const std::string& folder, std::string_view stem, size_t index, const std::string& format) {
  return fmt::format("{}/{}_{}.{}", folder, stem, index, format);
}

void write_results(const Outputs& outputs, const std::function<Type(const NamedDatum&)>& type_of,
                   const std::string& folder, std::string_view stem, const std::string& format) {
  for (const auto& [name, datum] : outputs) {
    if (format != "npy" || datum.kind() == Datum::Kind::Tensor) continue;
    throw Error("output " + in_quotes(name), "it is " + execution::describe(datum) + ", which .npy cannot hold")
        .with_note("use --format pb or --format json");
  }
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) throw Error(folder, "cannot create the folder for outputs: " + failure.message());
  size_t index = 0;
  for (const NamedDatum& output : outputs) {
    const std::string path = result_path(folder, stem, index++, format);
    if (format == "pb") {
      write_datum(path, output, type_of(output));
    } else {
      write_file(path, format == "npy" ? to_npy(output.datum.tensor()) : to_json(output.datum).to_string() + '\n');
    }
  }
}

}  // namespace

void refuse_outputs_over_model(const Model& model, const std::string& model_path, const std::string& folder,
                               const std::string& format, size_t outputs, size_t shown) {
  for (const auto& [stem, count] : {std::pair("output", outputs), std::pair("shown", shown)}) {
    for (size_t index = 0; index < count; ++index) {
      const std::string path = result_path(folder, stem, index, format);
      std::error_code absent;
      if (std::filesystem::equivalent(path, model_path, absent)) throw Error(path, "this file is the model");
      refuse_to_replace_weights(model, path);
    }
  }
}

void write_outputs(const Outputs& outputs, const Graph& graph, const std::string& folder, const std::string& format) {
  const auto declared = [&](const NamedDatum& output) {
    return (*std::ranges::find(graph.outputs(), output.name, &Value::name))->declared_type();
  };
  write_results(outputs, declared, folder, "output", format);
}

void write_shown(const Outputs& values, const std::string& folder, const std::string& format) {
  const auto own = [](const NamedDatum& value) {
    return value.datum.kind() == Datum::Kind::None ? Type::optional({}) : value.datum.type();
  };
  write_results(values, own, folder, "shown", format);
}

void print_shown(const Outputs& values) {
  for (const auto& [name, datum] : values) {
    print_outputs(Outputs({{name, datum}}));
    if (const std::string range = Statistics(datum).to_string(); !range.empty())
      print_line("  " + styled(range, Style::Faint));
  }
}

void print_outputs(const Outputs& outputs) {
  Table table({Style::Cyan, Style::Green});
  for (const auto& [name, datum] : outputs)
    table.add({printable(name), execution::describe(datum), first_elements(datum)});
  table.print();
}

Json outputs_json(const Outputs& outputs) {
  Json list = Json::array();
  for (const auto& [name, datum] : outputs) {
    Json object = Json::object().add("name", name);
    if (datum.kind() == Datum::Kind::Tensor) {
      Json shape = Json::array();
      for (const int64_t size : datum.tensor().shape()) shape.push(size);
      object.add("element_type", name_of(datum.tensor().element_type())).add("shape", std::move(shape));
    }
    list.push(std::move(object).add("data", to_json(datum)));
  }
  return list;
}

std::vector<std::vector<RankedClass>> rank_classes(const Outputs& outputs, const std::vector<std::string>& labels,
                                                   size_t count, bool probabilities) {
  const auto& [name, datum] = output_with_scores(outputs);
  Sizes shape = datum.tensor().shape();
  while (shape.size() > 2 && shape.back() == 1) shape.pop_back();
  const size_t classes = shape.empty() ? 1 : shape.back();
  if (probabilities && classes == 1) {
    throw Error("output " + in_quotes(name), "it has one score in each row, of which a softmax is always 1")
        .with_note("leave out --probabilities");
  }
  if (!labels.empty() && labels.size() != classes) {
    print_warnings({{"output " + in_quotes(name),
                     fmt::format("it has {} classes, but there are {} labels", classes, labels.size())}});
  }
  std::vector<double> all = datum.tensor().to_vector<double>();
  std::vector<std::vector<RankedClass>> rows;
  for (size_t start = 0; start < all.size(); start += classes) {
    const std::span<double> scores(all.data() + start, classes);
    if (probabilities) to_probabilities(scores);
    std::vector<size_t> order(classes);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
      return scores[a] > scores[b] || (std::isnan(scores[b]) && !std::isnan(scores[a]));
    });
    order.resize(std::min(count, classes));
    std::vector<RankedClass>& row = rows.emplace_back();
    for (const size_t index : order) {
      row.push_back({index, index < labels.size() ? labels[index] : std::to_string(index), scores[index]});
    }
  }
  return rows;
}

}  // namespace onnxray::cli
