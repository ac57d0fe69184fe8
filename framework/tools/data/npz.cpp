#include "data/npz.h"

#include <algorithm>

#include "data/readers.h"
#include "onnxray/diagnostics.h"
#include "onnxray/tools/data.h"

namespace onnxray::tools {

Npz::Npz(std::string_view file) : arrays_(library_readers().unzip(file)) {
  constexpr std::string_view extension = ".npy";
  std::erase_if(arrays_, [&](const formats::ArchivedFile& entry) { return !entry.name.ends_with(extension); });
  for (formats::ArchivedFile& entry : arrays_) entry.name.resize(entry.name.size() - extension.size());
  if (arrays_.empty()) throw Error("this archive has no NumPy array");
}

std::vector<std::string> Npz::names() const {
  std::vector<std::string> names;
  names.reserve(arrays_.size());
  for (const formats::ArchivedFile& entry : arrays_) names.push_back(entry.name);
  return names;
}

Tensor Npz::array(const std::string& name) const {
  const auto found = std::ranges::find(arrays_, name, &formats::ArchivedFile::name);
  if (found == arrays_.end()) throw Error("it has no array " + in_quotes(name) + did_you_mean(name, names()));
  try {
    return parse_npy(found->content);
  } catch (const Error& error) {
    throw Error("array " + in_quotes(name) + ": " + error.diagnostic().message);
  }
}

}  // namespace onnxray::tools
