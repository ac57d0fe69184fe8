#include "platform/output_file.h"

#include <algorithm>
#include <vector>

#include "onnxray/files.h"
#include "onnxray/stop.h"

namespace onnxray {
namespace io {
namespace {

constexpr size_t chunk_bytes = size_t{4} << 20U;
constexpr size_t most_in_batch = 1024;

bool is_all_zeros(std::string_view bytes) { return bytes[0] == 0 && bytes.starts_with(bytes.substr(1)); }

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  if (path_.empty()) throw Error("the file to write needs a name");
  if (path_.find('\0') != std::string::npos) throw Error(path_, "a path cannot have a null character");
  std::error_code absent;
  if (std::filesystem::is_directory(path_, absent)) throw Error(path_, "this is a folder, not a file");
  open();
}

void OutputFile::write(const Piece& piece) {
  for (size_t done = 0; done < piece.bytes.size(); done += chunk_bytes) {
    check_stop();
    const std::string_view chunk = piece.bytes.substr(done, chunk_bytes);
    if (piece.file != nullptr) piece.file->fetch(chunk);
    // Zeros become a hole, so that a sparse file stays one. The last byte is written, to give the file its length.
    const bool is_hole =
        !is_stream_ && chunk.size() == chunk_bytes && is_all_zeros(chunk) && file_.skip(chunk_bytes - 1);
    if (!file_.write_all(is_hole ? chunk.substr(0, 1) : chunk)) throw system_failure(path_, "write the file");
    if (piece.file != nullptr) piece.file->evict(chunk);
  }
  size_ += piece.bytes.size();
}

void OutputFile::write_each(std::span<const Piece> pieces) {
  // Pieces of a large file go one by one, so that each leaves memory again.
  const auto is_light = [](const Piece& piece) {
    return piece.file == nullptr || piece.file->bytes().size() <= 4 * chunk_bytes;
  };
  while (!pieces.empty()) {
    std::vector<std::string_view> batch;
    for (const Piece& piece : pieces.first(std::min<size_t>(pieces.size(), most_in_batch))) {
      if (!is_light(piece) || piece.bytes.size() > chunk_bytes) break;
      batch.push_back(piece.bytes);
    }
    size_t written = batch.empty() ? 0 : file_.write_some(batch);
    size_ += written;
    for (; !pieces.empty() && written >= pieces[0].bytes.size(); pieces = pieces.subspan(1))
      written -= pieces[0].bytes.size();
    if (pieces.empty()) break;
    // This also meets, and reports, whatever stopped the batch.
    write({pieces[0].bytes.substr(written), pieces[0].file});
    pieces = pieces.subspan(1);
  }
}

void OutputFile::flush() {
  if (!is_stream_ && !file_.flush()) throw system_failure(path_, "write the file");
}

}  // namespace io

void write_file(const std::string& path, std::string_view bytes) {
  io::OutputFile file(path);
  file.write({bytes});
  file.commit();
}

}  // namespace onnxray
