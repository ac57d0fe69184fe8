#include "io/file_kinds.h"

#include <algorithm>

namespace onnxray::io {
namespace {

struct FileSignature {
  size_t offset;
  std::string_view magic;
  std::string_view kind;
};

constexpr std::string_view pytorch_checkpoint = "a PyTorch checkpoint; torch.onnx.export turns its model into ONNX";

constexpr FileSignature file_signatures[] = {
    {0, "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20", pytorch_checkpoint},
    {4, "ORTM", "in ONNX Runtime's own .ort format; use the .onnx file that it was made from"},
    {4, "TFL3", "a TensorFlow Lite model"},
    {0, "GGUF", "a GGUF file"},
    {0, "\x89HDF", "an HDF5 file, such as Keras writes"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "\x1f\x8b", "a gzip archive; unpack it first"},
    {0, "\x89PNG", "a PNG image"},
    {0, "\xff\xd8\xff", "a JPEG image"},
    {0, "\177ELF", "a program or a shared library"},
};

/// Without blanks and a byte order mark at the start.
std::string_view start_of_text(std::string_view head) {
  return head.substr(std::min(head.find_first_not_of(" \t\r\n\xef\xbb\xbf"), head.size()));
}

std::string_view recognize_text(std::string_view head) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' && (byte < '\t' || byte > '\r'); };
  if (std::ranges::any_of(head, is_control)) return {};
  if (head.find("ir_version") != std::string_view::npos) return "a model in text form; onnx.save writes the binary one";
  return start_of_text(head).starts_with('{') ? "a JSON file" : "a text file";
}

}  // namespace

bool is_web_page(std::string_view bytes) {
  constexpr std::string_view starts[] = {"<!DOCTYPE html", "<!DOCTYPE HTML", "<!doctype html", "<html", "<HTML"};
  return std::ranges::any_of(starts, [&](std::string_view start) { return start_of_text(bytes).starts_with(start); });
}

std::string_view recognize_failed_download(std::string_view bytes) {
  if (bytes.starts_with("version https://git-lfs"))
    return "a Git LFS pointer; `git lfs pull` fetches the file that it stands for";
  return is_web_page(bytes) ? "a web page, as a failed download leaves" : "";
}

std::string_view recognize_file(std::string_view bytes) {
  if (bytes.empty()) return "empty";
  if (const std::string_view kind = recognize_failed_download(bytes); !kind.empty()) return kind;
  const std::string_view head = bytes.substr(0, 512);
  for (const auto& [offset, magic, kind] : file_signatures) {
    if (head.size() > offset && head.substr(offset).starts_with(magic)) return kind;
  }
  if (head.starts_with("PK\x03\x04")) {
    const bool has_pickle =
        head.find(".pkl") != std::string_view::npos || head.find("/data/") != std::string_view::npos;
    return has_pickle ? pytorch_checkpoint : "a zip archive, such as a PyTorch or Keras checkpoint";
  }
  // A 64-bit length, then a header in JSON.
  if (head.size() > 9 && head.substr(4, 5) == std::string_view("\0\0\0\0{", 5)) {
    return "a safetensors file, which has weights but no graph";
  }
  if (head.size() > 1 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5) {
    return "a Python pickle, such as a PyTorch checkpoint or a scikit-learn model";
  }
  return recognize_text(head);
}

}  // namespace onnxray::io
