// The loops that generate text with a decoder in a subgraph. They have shapes, but no kernels.

#include <fmt/format.h>

#include "families.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

namespace search_input {
enum : size_t { prompt, max_length, min_length, beams, returned, length_penalty, repetition_penalty, forced = 10 };
}

enum class ModelKind { DecoderOnly, EncoderDecoder, Whisper };

ModelKind model_kind(const NodeContext& node) {
  const int64_t kind = node.attribute<int64_t>("model_type");
  if (kind < 0 || kind > 2) node.fail(fmt::format("model_type is {}; it must be 0, 1 or 2", kind));
  return static_cast<ModelKind>(kind);
}

/// The rank of what the loop feeds to an input of one of its subgraphs.
size_t fed_rank(const Value& input, ModelKind kind) {
  const std::string_view name = input.name();
  if (name == "past_sequence_length" || name == "beam_width") return 1;
  if (name == "cache_indirection") return 3;
  if (!is_floating(input.declared_type().element_type)) return 2;
  if (name.starts_with("encoder_")) return 3;
  return kind == ModelKind::DecoderOnly ? 5 : 4;
}

/// The loop does not check what it feeds against the sizes that a subgraph declares, so those prove nothing. But it
/// reads the heads, the vocabulary and how many tokens to feed from them, so they must stay.
void enter_subgraphs(ShapeContext& node) {
  const ModelKind kind = model_kind(node);
  for (const Graph* graph : node.node().subgraphs()) {
    SubgraphEntry entry{.repeats = true};
    for (const Value* input : graph->inputs()) {
      const Type& declared = input->declared_type();
      Type& fed = entry.inputs.emplace_back().type;
      if (!declared.is_tensor() || !declared.shape || declared.shape->size() != fed_rank(*input, kind)) continue;
      fed = declared;
      for (Dim& size : *fed.shape) size = node.per_iteration();
    }
    node.infer_subgraph(*graph, std::move(entry));
    node.keep_declared_sizes(*graph);
  }
}

Dim declared_vocabulary(const Graph& decoder) {
  if (decoder.outputs().empty()) return Dim::unknown();
  const std::optional<Shape>& logits = decoder.outputs()[0]->declared_type().shape;
  return logits && logits->size() == 3 && logits->back().is_integer() ? logits->back() : Dim::unknown();
}

Dim vocabulary_size(ShapeContext& node) {
  if (const int64_t stated = node.attribute<int64_t>("vocab_size"); stated > 0) return stated;
  Dim size = declared_vocabulary(node.subgraph("decoder"));
  if (size == declared_vocabulary(node.subgraph(node.has_attribute("init_decoder") ? "init_decoder" : "decoder")))
    return size;
  return node.unknown_size("neither vocab_size nor the decoder's logits state the size of the vocabulary");
}

Dim sequence_length(ShapeContext& node, const Dim& first_tokens) {
  Dim length = node.input(search_input::max_length).integer();
  node.require(gt(length, first_tokens), "max_length must exceed the tokens that a sequence starts with");
  return length;
}

void infer_greedy_search(ShapeContext& node) {
  node.set_type(0, ElementType::Int32);
  enter_subgraphs(node);
  const Shape& prompt = node.input(search_input::prompt).with_rank(2).shape();
  node.set_shape(0, {prompt[0], Dim::unknown()});
  node.set_shape(0, {prompt[0], sequence_length(node, model_kind(node) == ModelKind::DecoderOnly ? prompt[1] : 1)});
}

/// That of the penalties, or else the one that the model declares.
ElementType score_type(const ShapeContext& node, size_t output) {
  const ElementType type = node.require_same_type({search_input::length_penalty, search_input::repetition_penalty});
  return type != ElementType::Unknown ? type : node.node().output(output)->declared_type().element_type;
}

void infer_beam_search(ShapeContext& node) {
  using namespace search_input;
  node.set_type(0, ElementType::Int32);
  for (const size_t output : {1, 2, 4}) {
    if (node.has_output(output)) node.set_type(output, score_type(node, output));
  }
  node.set_type(3, ElementType::Float);
  enter_subgraphs(node);

  const ModelKind kind = model_kind(node);
  const Shape& inputs = node.input(prompt).with_rank(kind == ModelKind::Whisper ? 3 : 2).shape();
  const Dim& batch = inputs[0];
  Dim first_tokens = kind == ModelKind::DecoderOnly ? inputs[1] : 1;
  if (kind == ModelKind::Whisper && node.has_input(forced)) first_tokens = node.input(forced).with_rank(2)[1];
  node.set_shape(0, {batch, Dim::unknown(), Dim::unknown()});
  node.set_shape(4, {batch});

  const Dim length = sequence_length(node, first_tokens);
  const Dim width = node.input(beams).integer();
  const Dim kept = node.input(returned).integer();
  node.require(ge(kept, 1), "num_return_sequences must be positive");
  node.require(le(kept, width), "num_return_sequences must be at most num_beams");
  node.set_shape(0, {batch, kept, length});
  node.set_shape(1, {batch, kept});
  if (node.has_output(2)) node.set_shape(2, {length - first_tokens, batch, width, vocabulary_size(node)});
  if (node.has_output(3))
    node.set_shape(3, {batch, kept, node.data_dependent(), node.data_dependent(length), node.data_dependent()});
  // ONNX Runtime's inference counts the steps from the end of the encoder's input.
  if (node.has_output(2) && kind != ModelKind::DecoderOnly) node.misleads_loaders();
}

OperatorBuilder define_loop(Registry& registry, std::string_view name, int model_type) {
  return registry.op(domain, name)
      .attribute("model_type", model_type)
      .attribute("vocab_size", -1)
      .attributes({"decoder", "encoder", "init_decoder"})
      .attributes({"decoder_start_token_id", "eos_token_id", "pad_token_id", "no_repeat_ngram_size"});
}

}  // namespace

void register_generation(Registry& registry) {
  using namespace search_input;
  const auto greedy = [&](std::string_view name) {
    return define_loop(registry, name, 0).outputs(1).size_inputs({max_length}).shape(infer_greedy_search);
  };
  greedy("GreedySearch").inputs(2, 7).deterministic();
  greedy("Sampling")
      .inputs(2, 9)
      .attributes({"custom", "filter_value", "min_tokens_to_keep", "presence_penalty", "temperature", "top_p"});

  const auto with_beams = [&](std::string_view name, int model_type) {
    return define_loop(registry, name, model_type)
        .attributes({"early_stopping"})
        .size_inputs({max_length, beams, returned})
        .deterministic()
        .shape(infer_beam_search);
  };
  with_beams("BeamSearch", 0).inputs(2, 12).outputs(1, 3);
  with_beams("WhisperBeamSearch", 2)
      .inputs(2, 15)
      .outputs(1, 5)
      .attributes({"beginning_timestamp_token_id", "no_speech_token_id", "no_timestamps_token_id"})
      .attributes({"decoder_output_cross_qk", "start_of_lm_token_id", "transcribe_token_id", "translate_token_id"});
}

}  // namespace onnxray::ops::microsoft
