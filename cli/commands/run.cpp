#include <fmt/format.h>

#include "backend_choice.h"
#include "commands.h"
#include "given_inputs.h"
#include "onnxray/stream.h"
#include "onnxray/tools/compare.h"
#include "onnxray/tools/data.h"
#include "onnxray/tools/profile.h"
#include "onnxray/tools/trials.h"
#include "onnxray/tools/watch.h"
#include "output.h"
#include "progress.h"
#include "results.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

[[noreturn]] void refuse_forgotten_inputs(const Graph& graph, const Inputs& given) {
  std::vector<std::string> missing;
  for (const Value* input : graph.inputs()) {
    if (lacks_input(*input, given)) missing.push_back(in_quotes(input->name()));
  }
  const auto others = std::span(missing).subspan(1);
  throw Error("input " + missing.front(),
              others.empty() ? "it is missing" : fmt::format("it is missing, as is {}", fmt::join(others, ", ")))
      .with_note("give it with -i NAME=DATA, or ask for random data with --seed N");
}

/// Data is made up only if none is given, or if a seed asks for it.
Inputs inputs_for_run(const Arguments& arguments, const Workspace& workspace, const Model& model) {
  const AnalysisSettings& settings = workspace.pipeline.settings;
  Inputs given = given_inputs(arguments, model.graph(), settings);
  if (!lacks_inputs(model.graph(), given)) return given;
  if ((arguments.has("--inputs") || arguments.has("--input")) && !arguments.has("--seed")) {
    refuse_forgotten_inputs(model.graph(), given);
  }
  Analyses analyses(workspace.registry, model, settings);
  Inputs all = random_inputs(analyses, seed_argument(arguments), given);
  Inputs made_up = all;
  for (const auto& [name, datum] : given) made_up.erase(name);
  print_warnings({{"", "using random data for " + describe_inputs(model.graph(), made_up)}});
  return all;
}

/// One invocation of the command. Each part adds to the JSON, or prints its lines.
class RunReport {
 public:
  RunReport(const Arguments& arguments, const Session& session, const Inputs& inputs)
      : arguments_(arguments), session_(session), inputs_(inputs), is_json_(arguments.has("--json")) {
    json_.add("backend", session.backend());
  }

  void results(const Outputs& outputs, const std::vector<std::string>& labels) {
    const bool ranks = arguments_.has("--labels") || arguments_.has("--top") || arguments_.has("--probabilities");
    if (arguments_.has("--outputs")) {
      write_outputs(outputs, session_.model().graph(), arguments_.text("--outputs"), arguments_.text("--format"));
    }
    if (ranks) return ranking(outputs, labels);
    if (is_json_) {
      json_.add("outputs", outputs_json(outputs));
    } else {
      print_outputs(outputs);
    }
  }

  void shown(const Outputs& values) {
    if (arguments_.has("--outputs")) write_shown(values, arguments_.text("--outputs"), arguments_.text("--format"));
    if (is_json_) {
      json_.add("shown", outputs_json(values));
    } else {
      print_shown(values);
    }
  }

  void benchmark(double load_ms, double first_ms) {
    const size_t wanted = arguments_.has("--runs") ? arguments_.integer("--runs", 1) : 0;
    const auto [runs, median, fastest, slowest] = measure_latency(session_, inputs_, wanted);
    Json times = Json::object().add("load_ms", load_ms).add("first_run_ms", first_ms).add("runs", runs);
    times.add("median_ms", median).add("min_ms", fastest).add("max_ms", slowest);
    line(fmt::format("{}: loaded in {:.1f} ms, first run {:.3f} ms", printable(session_.backend()), load_ms, first_ms));
    line(fmt::format("median {:.3f} ms over {}, from {:.3f} to {:.3f} ms", median,
                     count_of(static_cast<int64_t>(runs), "run"), fastest, slowest));
    json_.add("benchmark", std::move(times).add("operators", operator_table(wanted)));
  }

  void compare(const Workspace& workspace) {
    SessionOptions options = session_options(arguments_, workspace);
    const double fallback_tolerance = usual_tolerance(options.precision);
    options.backend = arguments_.text("--compare");
    options.precision = ElementType::Float;
    options.backend_options.clear();
    const Session baseline(workspace.registry, session_.model().clone(), std::move(options));
    const double tolerance = arguments_.has("--tolerance") ? arguments_.number("--tolerance") : fallback_tolerance;
    const auto [difference, runs, count] = compare_sessions(session_, baseline, inputs_, tolerance);
    if (difference) throw Error(*difference);
    json_.add("compared", Json::object().add("backend", baseline.backend()).add("values", count));
    line(printable(fmt::format("{} agrees with {} on {}", session_.backend(), baseline.backend(),
                               count_of(static_cast<int64_t>(count), "value"))));
  }

  void stopped(const Diagnostic& cause) {
    json_.add("stopped", diagnostic_json(cause));
    finish();
  }

  void finish() const {
    if (is_json_) print_findings(json_);
  }

 private:
  void line(const std::string& text) const {
    if (!is_json_) print_line(text);
  }

  [[nodiscard]] Json operator_table(size_t runs) const {
    const std::vector<OperatorTime> times = time_operators(session_, inputs_, runs);
    double total = std::numeric_limits<double>::min();
    for (const OperatorTime& time : times) total += time.ms;
    Json rows = Json::array();
    Table table({Style::Cyan, Style::Plain, Style::Plain, Style::Faint, Style::Yellow});
    for (const auto& [op_type, is_reference, calls, ms] : times) {
      rows.push(
          Json::object().add("op_type", op_type).add("reference", is_reference).add("calls", calls).add("ms", ms));
      table.add({printable(op_type), fmt::format("{:9.3f} ms", ms), fmt::format("{:5.1f}%", 100 * ms / total),
                 count_of(calls, "call"), is_reference ? "reference kernel" : ""});
    }
    if (!is_json_) table.print("  ");
    return rows;
  }

  void ranking(const Outputs& outputs, const std::vector<std::string>& labels) {
    const size_t count = arguments_.has("--top") ? arguments_.integer("--top", 1) : 5;
    const bool probabilities = arguments_.has("--probabilities");
    const auto rows = rank_classes(outputs, labels, count, probabilities);
    Json all = Json::array();
    Table table({Style::Faint, Style::Cyan});
    for (size_t row = 0; row < rows.size(); ++row) {
      Json best = Json::array();
      for (const auto& [index, label, score] : rows[row]) {
        best.push(Json::object().add("index", index).add("label", label).add("score", score));
        table.add({rows.size() > 1 ? fmt::format("row {}", row) : "", printable(label),
                   probabilities ? fmt::format("{:.4f}", score) : fmt::format("{:.4g}", score)});
      }
      all.push(std::move(best));
    }
    json_.add("top", std::move(all));
    if (!is_json_) table.print();
  }

  const Arguments& arguments_;
  const Session& session_;
  const Inputs& inputs_;
  bool is_json_;
  Json json_ = Json::object();
};

Outputs run_with_progress(const Session& session, const Inputs& inputs) {
  Progress progress("running");
  return session.run(inputs, progress.observer());
}

Stream open_stream(const Arguments& arguments, const Session& session) {
  StateLinks links;
  for (const auto& [input, output] : arguments.pairs("--state", "INPUT=OUTPUT", Arguments::Sign::First))
    links[input] = output;
  return links.empty() ? Stream(session) : Stream(session, std::move(links));
}

/// The results are those of the last call.
int run_calls(const Arguments& arguments, const Workspace& workspace, const Session& session,
              const std::vector<std::string>& labels) {
  for (const char* flag : {"--benchmark", "--runs", "--trace", "--compare", "--seed", "--show", "--stop-at"}) {
    if (arguments.has(flag))
      throw UsageError{fmt::format("{} is about a single call, so it does not go with --then or --state", flag)};
  }
  const Graph& graph = session.model().graph();
  Stream stream = open_stream(arguments, session);
  const Inputs first = given_inputs(arguments, graph, workspace.pipeline.settings);
  Outputs outputs = stream.run(first);
  for (const std::string& path : arguments.list("--then"))
    outputs = stream.run(inputs_at(path, arguments, graph, workspace.pipeline.settings));
  print_warnings(session.warnings());
  RunReport report(arguments, session, first);
  report.results(outputs, labels);
  report.finish();
  return 0;
}

/// It comes before the run, so that a run which fails or stops still shows its values.
void look_inside(const Arguments& arguments, const Registry& registry, const Model& model,
                 const SessionOptions& options, const Inputs& inputs, RunReport& report) {
  if (arguments.has("--show")) report.shown(show_values(registry, model, inputs, arguments.list("--show"), options));
  if (!arguments.has("--stop-at")) return;
  const Unwanted unwanted = arguments.text("--stop-at") == "nan" ? Unwanted::Nan : Unwanted::NanOrInfinity;
  const std::optional<Diagnostic> first = first_non_finite(registry, model, inputs, unwanted, options);
  if (!first) return;
  report.stopped(*first);
  throw Error(*first);
}

int run_model(const Arguments& arguments) {
  refuse_model_as_output(arguments, "--trace", "a trace");
  reserve_output_for(arguments.text("--trace"));
  const double start_ms = now_ms();
  Workspace& workspace = open_workspace(arguments);
  if (arguments.has("--outputs")) {
    const size_t outputs =
        arguments.has("--only") ? arguments.list("--only").size() : workspace.model.graph().outputs().size();
    refuse_outputs_over_model(workspace.model, arguments.text("MODEL"), arguments.text("--outputs"),
                              arguments.text("--format"), outputs, arguments.list("--show").size());
  }
  SessionOptions options = session_options(arguments, workspace);
  options.rewrites = workspace.pipeline.rewrites(workspace.registry);
  options.outputs = arguments.list("--only");
  const Model whole = arguments.has("--show") || arguments.has("--stop-at") ? workspace.model.clone() : Model();
  auto& session = keep(Session(workspace.registry, std::move(workspace.model), options));
  const double load_ms = now_ms() - start_ms;
  const auto labels = arguments.has("--labels") ? read_labels(arguments.text("--labels")) : std::vector<std::string>();
  if (arguments.has("--then") || arguments.has("--state")) return run_calls(arguments, workspace, session, labels);
  const Inputs inputs = inputs_for_run(arguments, workspace, session.model());
  RunReport report(arguments, session, inputs);
  look_inside(arguments, workspace.registry, whole, options, inputs, report);

  const double first_start_ms = now_ms();
  const Outputs outputs = run_with_progress(session, inputs);
  const double first_ms = now_ms() - first_start_ms;
  print_warnings(session.warnings());
  try {
    session.check_inputs(inputs);
  } catch (const Error& tolerated) {
    print_warnings({tolerated.diagnostic()});
  }

  report.results(outputs, labels);
  if (arguments.has("--benchmark") || arguments.has("--runs")) report.benchmark(load_ms, first_ms);
  if (arguments.has("--trace")) write_file(arguments.text("--trace"), trace(session, inputs).to_string() + '\n');
  if (arguments.has("--compare")) report.compare(workspace);
  report.finish();
  return 0;
}

}  // namespace

Command run_command() {
  std::vector<Parameter> parameters = input_parameters();
  for (Parameter& parameter : backend_parameters()) parameters.push_back(std::move(parameter));
  parameters.insert(
      parameters.end(),
      {option("-o,--outputs", "DIR", "Write output_0.pb, output_1.pb, ... into this folder"),
       repeated("--only", "VALUE", "Give this output or inner value, and compute only what it needs"),
       repeated("--show", "VALUE", "Print this value of any graph too; --outputs gets it as shown_0.pb, ..."),
       option("--stop-at", "", "Stop at the first NaN, or NaN or infinity, and name its node")
           .one_of({"nan", "non-finite"}),
       repeated("--then", "DIR|FILE", "Run again on these inputs, with the state that the call before has left"),
       repeated("--state", "INPUT=OUTPUT", "What is kept between those calls; by default, the model's caches"),
       option("--format", "FORMAT", "The format of the files in --outputs")
           .one_of({"pb", "npy", "json"})
           .with_default("pb"),
       flag("--json", "Print the results as JSON"),
       option("--labels", "FILE", "Print the best classes by these names: one to a line, or a JSON list"),
       option("--top", "K", "How many classes to print; 5 by default"),
       flag("--probabilities", "Print the classes' probabilities in place of their scores"),
       option("--compare", "BACKEND", "Run on this backend too, and name the first node that differs"),
       option("--tolerance", "SHARE",
              "How far floats may differ, as a share of their tensor's largest; 0.001 by default"),
       flag("--benchmark", "Time repeated runs, and each operator in them"),
       option("--runs", "N", "How many runs to time; by default, as many as take a second"),
       option("--trace", "FILE", "Write the time of each node, for ui.perfetto.dev")});
  return {"run", "Run the model", Command::Takes::Model, std::move(parameters), run_model};
}

}  // namespace onnxray::cli
