// The forms of a model that a backend compiles, and the schedules that are kept for them.

#include <algorithm>
#include <list>

#include "execution/executor.h"
#include "execution/lost_requirements.h"
#include "onnxray/execution/concrete.h"
#include "onnxray/execution/origin.h"
#include "pipeline/option_checks.h"

namespace onnxray::execution {
namespace {

/// What sets one form of a model apart, for each graph input.
struct FormOfInput {
  bool takes_default = false;
  Type type = {};  ///< in place of the declared one, unless unknown
};

/// One form of the model, compiled.
struct Form {
  std::string key;
  std::vector<size_t> positions;  ///< of the program's inputs among the model's
  std::unique_ptr<Program> program;
  std::unique_ptr<const LostRequirements> lost_requirements;
  std::unique_ptr<const StepTable> steps;
  std::shared_ptr<const ArenaLayout> layout;
};

/// All that a run at one set of sizes needs.
struct Specialization {
  std::vector<int64_t> signature;
  std::shared_ptr<Form> form;
  std::unique_ptr<const Schedule> schedule;
};

enum class Generality { AsDeclared, SeparateAxes, SameSizes };

std::vector<int64_t> signature_of(std::span<const Datum> inputs) {
  std::vector<int64_t> signature;
  for (const Datum& input : inputs) {
    signature.push_back(-1 - static_cast<int64_t>(input.kind()));
    if (input.kind() != Datum::Kind::Tensor) continue;
    signature.push_back(static_cast<int64_t>(input.tensor().element_type()));
    signature.insert(signature.end(), input.tensor().shape().begin(), input.tensor().shape().end());
  }
  return signature;
}

InputSignature with_separate_axes(InputSignature signature) {
  signature.separate([](const InputSignature::Axis&) { return true; });
  return signature;
}

class CompiledModel final : public Executable {
 public:
  CompiledModel(BackendContext& context, Compiler compiler)
      : context_(context),
        compiler_(std::move(compiler)),
        stated_(context.model(), inference_options(context.options().analysis)),
        separate_(with_separate_axes(stated_)) {}

  void compile_first_form() {
    const std::vector<Datum> none(graph().inputs().size());
    std::vector<Diagnostic> refusals;
    if (!stated_.inner_dims().empty()) {  // they bear on no run, but may be misspelt
      InferenceOptions options = inference_options(context_.options().analysis);
      options.unknown_operators = InferenceOptions::UnknownOperators::Warn;
      ShapeInference(context_.registry(), context_.model(), std::move(options)).infer_model();
    }
    forms_.push_back(compile(describe_inputs(none, Generality::AsDeclared), refusals));
    for (Diagnostic& refusal : refusals) context_.refuse(std::move(refusal));
  }

  [[nodiscard]] std::vector<Datum> run(std::span<const Datum> inputs, RunObserver* observer) const override {
    return run_keeping(inputs, observer, {});
  }

  [[nodiscard]] std::vector<Datum> run_keeping(std::span<const Datum> inputs, RunObserver* observer,
                                               std::span<const KeptValue> kept) const override {
    const std::shared_ptr<const Specialization> chosen = specialization(inputs);
    const Form& form = *chosen->form;
    try {
      return in_terms_of_file(form, [&] {
        if (form.positions.size() == inputs.size()) return execute(*chosen->schedule, inputs, observer, kept);
        std::vector<KeptValue> own(kept.begin(), kept.end());
        for (KeptValue& value : own)
          value.input = std::ranges::find(form.positions, value.input) - form.positions.begin();
        return execute(*chosen->schedule, inputs_of(form, inputs), observer, own);
      });
    } catch (const UnplannedShape& surprise) {
      // Running on finds the node that refuses the shape, which tells the user more.
      static_cast<void>(Interpreter(context_.registry(), context_.model()).run({inputs.begin(), inputs.end()}));
      throw surprise.with_note("yet the nodes accept it, so a shape rule is wrong; `onnxray verify` checks them");
    }
  }

 private:
  static constexpr size_t kept_forms = 4;
  static constexpr size_t kept_sizes = 8;

  [[nodiscard]] const Graph& graph() const { return context_.model().graph(); }

  /// Does `work`, whose errors then name nodes as the file has them.
  template <class Work>
  [[nodiscard]] std::invoke_result_t<Work> in_terms_of_file(const Form& form, const Work& work) const {
    try {
      return work();
    } catch (const Error& error) {
      if (!compiler_.rewrite || typeid(error) != typeid(Error)) throw;
      throw Error(as_in_file(error.diagnostic(), form.program->model(), context_.model()));
    }
  }

  static std::vector<Datum> inputs_of(const Form& form, std::span<const Datum> inputs) {
    std::vector<Datum> taken;
    taken.reserve(form.positions.size());
    for (const size_t position : form.positions) taken.push_back(inputs[position]);
    return taken;
  }

  [[nodiscard]] std::vector<FormOfInput> describe_inputs(std::span<const Datum> inputs, Generality generality) const {
    std::vector<FormOfInput> forms(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Value& input = *graph().inputs()[i];
      forms[i].takes_default = inputs[i].kind() == Datum::Kind::None && input.initializer();
      if (generality == Generality::AsDeclared || inputs[i].kind() != Datum::Kind::Tensor) continue;
      const Tensor& tensor = inputs[i].tensor();
      const Shape unnamed(tensor.rank(), Dim::unknown());
      forms[i].type = generality == Generality::SameSizes
                          ? type_of(tensor)
                          : Type::tensor(tensor.element_type(), separate_.type(input).shape.value_or(unnamed));
      if (input.declared_type().kind == Type::Kind::Optional) forms[i].type = Type::optional(type_of(tensor));
    }
    return forms;
  }

  static std::string key_of(const std::vector<FormOfInput>& inputs) {
    std::string key;
    for (const FormOfInput& input : inputs) key += (input.takes_default ? "=" : input.type.to_string()) + ';';
    return key;
  }

  [[nodiscard]] std::shared_ptr<Form> compile(const std::vector<FormOfInput>& inputs,
                                              std::vector<Diagnostic>& refusals) const {
    auto form = std::make_shared<Form>();
    form->key = key_of(inputs);
    Model model = context_.model().clone();
    stated_.declare(model);
    AnalysisSettings settings{.options = context_.options().analysis.options};
    settings.options["shape"]["unknown_operators"] = std::string("warn");
    settings.options["shape"]["premises"] = std::string("checkable");
    Assumptions assumed = stated_.assumptions();
    const std::vector<const Value*> ports(model.graph().inputs().begin(), model.graph().inputs().end());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].takes_default) model.graph().fix_initializer(*ports[i]);
      if (!inputs[i].takes_default) form->positions.push_back(i);
      if (inputs[i].type.kind == Type::Kind::Unknown) continue;
      // The names may be gone, and what the file declares for inner values may no longer fit.
      model.edit(*ports[i]).declare_type(inputs[i].type);
      assumed.dims.clear();
      settings.options["shape"].erase("declared_shapes");
    }
    record_annotated_assumptions(model, assumed);
    analyze(std::move(model), std::move(settings), *form);
    // A later form must not repeat the random numbers of an earlier one.
    form->program->interpreter().start_draws_at(compiled_forms_++ << 40U);
    const auto report = [&](Diagnostic diagnostic, bool falls_back) {
      if (compiler_.rewrite) diagnostic = as_in_file(diagnostic, form->program->model(), context_.model());
      falls_back ? context_.warn(std::move(diagnostic)) : refusals.push_back(std::move(diagnostic));
    };
    form->steps = in_terms_of_file(*form, [&] {
      std::unique_ptr<Engine> engine = compiler_.engine(*form->program);
      std::unique_ptr<Engine> lender =
          context_.options().fallback && engine->has_device() ? hosts_engine(*form->program) : nullptr;
      return std::make_unique<const StepTable>(*form->program, std::move(engine), context_.options().fallback,
                                               std::move(lender), report);
    });
    return form;
  }

  [[nodiscard]] std::unique_ptr<Engine> hosts_engine(const Program& program) const {
    Registry registry = context_.registry().clone();
    const Backend& host = registry.load_backend("cpu");
    if (!host.lent_steps) return nullptr;
    const SessionOptions options{.threads = context_.options().threads,
                                 .backend_options = complete_options(host.options, {})};
    return host.lent_steps(program,
                           BackendContext(context_.registry(), context_.model(), options, context_.only_checks()));
  }

  void analyze(Model model, AnalysisSettings settings, Form& form) const {
    const auto as_given = [&] { return std::make_unique<Program>(context_.registry(), std::move(model), settings); };
    if (!compiler_.rewrite) {
      form.program = as_given();
      return;
    }
    try {
      Model rewritten = model.clone();
      compiler_.rewrite(rewritten, settings);
      form.program = std::make_unique<Program>(context_.registry(), std::move(rewritten), settings);
    } catch (const Error& error) {
      // If the fault is the model's, this names it in the file's terms.
      form.program = as_given();
      context_.warn({"", "the model runs without fusions, as they failed", {error.what()}});
      return;
    }
    form.lost_requirements = LostRequirements::find(std::move(model), std::move(settings), *form.program);
  }

  [[nodiscard]] std::shared_ptr<Form> form_for(const std::vector<FormOfInput>& inputs) const {
    const std::string key = key_of(inputs);
    const auto found = std::find_if(forms_.begin(), forms_.end(), [&](const auto& form) { return form->key == key; });
    if (found != forms_.end()) return *found;
    std::vector<Diagnostic> refusals;
    std::shared_ptr<Form> form = compile(inputs, refusals);
    if (!refusals.empty()) throw refusal_error(context_.options().backend, refusals);
    if (forms_.size() == kept_forms) forms_.erase(forms_.begin() + 1);
    return forms_.emplace_back(std::move(form));
  }

  [[nodiscard]] static std::unique_ptr<const Schedule> schedule(Form& form, const Bindings& sizes) {
    if (form.layout) {
      auto reused = std::make_unique<const Schedule>(*form.steps, form.layout, sizes);
      if (form.layout->suits(reused->arenas())) return reused;
    }
    form.layout = std::make_shared<const ArenaLayout>(*form.steps, sizes);
    return std::make_unique<const Schedule>(*form.steps, form.layout, sizes);
  }

  [[nodiscard]] Specialization specialize(std::span<const Datum> inputs) const {
    for (const Generality generality : {Generality::AsDeclared, Generality::SeparateAxes, Generality::SameSizes}) {
      std::shared_ptr<Form> form = form_for(describe_inputs(inputs, generality));
      const std::vector<Datum> taken = inputs_of(*form, inputs);
      if (form->lost_requirements && !form->lost_requirements->admit(taken)) continue;
      auto made = in_terms_of_file(*form, [&] {
        const auto sizes = form->program->input_sizes().bind(taken);
        return sizes ? schedule(*form, *sizes) : nullptr;
      });
      if (made) return {signature_of(inputs), std::move(form), std::move(made)};
    }
    throw Error("the shape analysis contradicts the sizes of the inputs");
  }

  [[nodiscard]] std::shared_ptr<const Specialization> find_recent(const std::vector<int64_t>& signature) const {
    const std::lock_guard guard(recent_lock_);
    const auto found =
        std::find_if(recent_.begin(), recent_.end(), [&](const auto& kept) { return kept->signature == signature; });
    if (found == recent_.end()) return nullptr;
    recent_.splice(recent_.begin(), recent_, found);
    return recent_.front();
  }

  [[nodiscard]] std::shared_ptr<const Specialization> specialization(std::span<const Datum> inputs) const {
    const std::vector<int64_t> signature = signature_of(inputs);
    if (auto kept = find_recent(signature)) return kept;
    const std::lock_guard compiling(compile_lock_);
    if (auto kept = find_recent(signature)) return kept;
    auto made = std::make_shared<const Specialization>(specialize(inputs));
    const std::lock_guard guard(recent_lock_);
    recent_.push_front(made);
    if (recent_.size() > kept_sizes) recent_.pop_back();
    return made;
  }

  BackendContext& context_;
  Compiler compiler_;
  InputSignature stated_;
  InputSignature separate_;
  /// Guards the forms. A run at known sizes does not wait for it.
  mutable std::mutex compile_lock_;
  mutable std::vector<std::shared_ptr<Form>> forms_;
  mutable uint64_t compiled_forms_ = 0;
  mutable std::mutex recent_lock_;
  mutable std::list<std::shared_ptr<const Specialization>> recent_;
};

}  // namespace

std::unique_ptr<Executable> load(BackendContext& context, Compiler compiler) {
  auto model = std::make_unique<CompiledModel>(context, std::move(compiler));
  model->compile_first_form();
  return model;
}

}  // namespace onnxray::execution
