#include "data/sound.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/model_description.h"
#include "data/readers.h"

namespace onnxray::tools {
namespace {

std::optional<int64_t> described_rate(const ModelDescription& description) {
  for (const char* key : {"sample_rate", "sampling_rate"}) {
    const auto rate =
        nlohmann::json::parse(description.metadata(key).value_or(""), nullptr, /*allow_exceptions=*/false);
    if (rate.is_number() && rate >= 1 && rate <= std::numeric_limits<int>::max()) return rate.get<int64_t>();
  }
  return description.size("/sampling_rate");
}

/// Which axis of an input is which. All others are the batch.
struct SoundForm {
  SoundForm(const Shape& shape, int64_t stored_channels) : time_axis(shape.size() - 1) {
    const auto counts_channels = [&](const Dim& dim) { return dim == 1 || dim == 2 || dim == stored_channels; };
    if (shape.size() > 1 && counts_channels(shape.back())) {
      channel_axis = time_axis--;
    } else if (shape.size() == 3 || (shape.size() == 2 && counts_channels(shape[0]))) {
      channel_axis = time_axis - 1;
    }
    if (channel_axis)
      channels = shape[*channel_axis].is_integer() && shape[*channel_axis].integer() > 0
                     ? shape[*channel_axis].integer()
                     : stored_channels;
  }

  size_t time_axis;
  std::optional<size_t> channel_axis;
  int64_t channels = 1;
};

void mix_to_mono(formats::Sound& sound) {
  size_t length = 0;
  for (auto moment = sound.samples.begin(); moment != sound.samples.end(); moment += sound.channels) {
    sound.samples[length++] =
        std::accumulate(moment, moment + sound.channels, 0.0F) / static_cast<float>(sound.channels);
  }
  sound.samples.resize(length);
  sound.channels = 1;
}

/// To a mean of 0 and a variance of 1, as wav2vec 2.0 and its kin were trained.
void standardize(std::vector<float>& samples) {
  constexpr double least_variance = 1e-7;
  const auto count = static_cast<double>(samples.size());
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count;
  double variance = 0;
  for (const float sample : samples) variance += (sample - mean) * (sample - mean) / count;
  for (float& sample : samples) sample = static_cast<float>((sample - mean) / std::sqrt(variance + least_variance));
}

Tensor waveform_of(const formats::Sound& sound, const SoundForm& form, ElementType type, Sizes shape) {
  Tensor tensor(type, std::move(shape));
  const size_t length = sound.samples.size() / sound.channels;
  const bool is_interleaved = form.channel_axis > form.time_axis;
  std::vector<float> elements(tensor.size());
  for (size_t i = 0; i < elements.size(); ++i) {
    const size_t channel = (is_interleaved ? i : i / length) % form.channels % sound.channels;
    const float sample = sound.samples[(is_interleaved ? i / form.channels : i) % length * sound.channels + channel];
    elements[i] = is_floating(type) ? sample : std::clamp<float>(std::round(sample * 0x1p15F), INT16_MIN, INT16_MAX);
  }
  tensor.assign(elements);
  return tensor;
}

}  // namespace

bool is_sound(std::string_view file) {
  const bool is_wave = file.size() > 12 && file.substr(8, 4) == "WAVE";
  return is_wave || file.starts_with("fLaC") || file.starts_with("OggS");
}

Tensor decode_sound(std::string_view file, const Type& type, std::optional<int64_t> rate,
                    const ModelDescription& description) {
  const auto refusal = [&](const std::string& problem) {
    return Error(problem + ", but the model takes " + type.to_string());
  };
  const Shape declared = type.shape.value_or(Shape(2, Dim::unknown()));
  const ElementType element_type = type.element_type == ElementType::Unknown ? ElementType::Float : type.element_type;
  if (!type.is_tensor() || declared.empty() || declared.size() > 3 ||
      (!is_floating(element_type) && element_type != ElementType::Int16)) {
    throw refusal("a sound is floats or int16 on 1 to 3 axes");
  }
  if (description.number("/feature_size") > 1 || description.number("/num_mel_bins")) {
    throw Error("the model takes features that are computed from a sound, not its samples")
        .with_note(description.config_path() + " describes them");
  }
  formats::Sound sound = library_readers().decode_sound(file);
  const SoundForm form(declared, sound.channels);
  if (form.channels == 1) mix_to_mono(sound);
  if (form.channels != sound.channels && (sound.channels != 1 || form.channels != 2)) {
    throw refusal(fmt::format("the sound has {} channel{}", sound.channels, sound.channels == 1 ? "" : "s"));
  }
  if (!rate) rate = described_rate(description);
  if (!rate) {
    throw Error(fmt::format("the sound has {} Hz, and nothing says which rate the model takes", sound.rate))
        .with_note("say it with --sample-rate, or put the model's preprocessor_config.json beside it");
  }
  constexpr int64_t most_upsampling = 256;  // a header can claim any rate
  if (*rate > most_upsampling * sound.rate)
    throw Error(fmt::format("the sound has {} Hz, too few to be resampled to {} Hz", sound.rate, *rate));
  if (rate != sound.rate) sound = library_readers().resample(sound, *rate);
  const bool describes_sound = description.number("/sampling_rate").has_value();
  if (describes_sound && description.flag("/do_normalize").value_or(false)) standardize(sound.samples);

  const int64_t length = std::ssize(sound.samples) / sound.channels;
  Sizes shape;
  for (const Dim& dim : declared) shape.push_back(dim.is_integer() && dim.integer() > 0 ? dim.integer() : 0);
  if (shape[form.time_axis] != 0 && shape[form.time_axis] != length) {
    throw refusal(fmt::format("the sound has {} samples at {} Hz", length, sound.rate));
  }
  std::ranges::replace(shape, 0, 1);
  shape[form.time_axis] = length;
  if (form.channel_axis) shape[*form.channel_axis] = form.channels;
  return waveform_of(sound, form, element_type, std::move(shape));
}

}  // namespace onnxray::tools
