// WebAssembly maps nothing, and has 4 GiB in all. So a file is read in the parts that are asked for.

#include "platform/mapped_file.h"

#include <algorithm>
#include <limits>
#include <map>

#include "io/wire.h"
#include "schema.pb.h"

namespace onnxray::io {
namespace {

using Block = std::unique_ptr<char[]>;

/// Its pages take no memory until they are written.
Block reserve_block(uint64_t size) {
  if (size >= std::numeric_limits<ptrdiff_t>::max()) throw std::bad_alloc();
  return Block(new char[static_cast<size_t>(size)]);
}

void read_range(const std::string& path, uint64_t offset, std::span<char> buffer) {
  const Descriptor file = Descriptor::open_to_read(path);
  if (!file.is_open() || !file.skip(static_cast<int64_t>(offset))) throw system_failure(path, "open the file");
  while (!buffer.empty()) {
    const int64_t count = file.read(buffer);
    if (count < 0) throw system_failure(path, "read the file");
    if (count == 0) throw Error(path, "the file was cut short while the model was in use; load it again");
    buffer = buffer.subspan(static_cast<size_t>(count));
  }
}

/// The ends of the stretches of a file that have not been read, by their starts.
using Holes = std::map<size_t, size_t>;

/// Reads a model's file from start to end, but for the raw data of the main graph's large initializers.
class OutlineReader {
 public:
  OutlineReader(const std::string& path, std::span<char> file) : path_(path), file_(file) {}

  Holes read() && {
    constexpr std::array<int, 3> route = {schema::Model::kGraphFieldNumber, schema::Graph::kInitializerFieldNumber,
                                          schema::Tensor::kRawDataFieldNumber};
    try {
      walk(0, file_.size(), route);
    } catch (const DamagedMessage&) {  // loading the model reports it
    }
    read_until(file_.size());
    return std::move(holes_);
  }

 private:
  static constexpr size_t longest_field_head = 20;
  static constexpr size_t least_read = size_t{64} << 10U;

  void read_until(size_t end) {
    if (std::min(end, file_.size()) <= done_) return;
    const size_t count = std::min(end + least_read, file_.size()) - done_;
    read_range(path_, done_, file_.subspan(done_, count));
    done_ += count;
  }

  void walk(size_t at, size_t end, std::span<const int> route) {
    while (at < end) {
      read_until(at + longest_field_head);
      const Field field = *Fields({file_.data() + at, end - at});
      at += field.whole.size();
      if (field.number != route[0] || field.type != WireType::Bytes) continue;
      if (route.size() > 1) {
        walk(at - field.payload.size(), at, route.subspan(1));
      } else if (at > done_ + least_read) {
        holes_.emplace(std::exchange(done_, at), at);
      }
    }
  }

  const std::string& path_;
  std::span<char> file_;
  size_t done_ = 0;
  Holes holes_;
};

}  // namespace

struct MappedFile::Parts {
  Block whole;  ///< null for a data file, until it is owned
  Holes holes;
  std::map<std::pair<uint64_t, uint64_t>, Block> read;  ///< of a data file, by offset and length
};

MappedFile::~MappedFile() = default;

void MappedFile::map(const Descriptor& /*file*/, size_t size) {
  content_.resize(size);
  read_range(path_, 0, content_);
  bytes_ = content_;
}

std::shared_ptr<const MappedFile> MappedFile::open_data(const std::string& path) {
  const std::optional<FileVersion> version = FileVersion::at(path);
  std::error_code ignored;
  if (!version || !std::filesystem::is_regular_file(path, ignored)) return open(path);
  auto file = std::make_shared<MappedFile>();
  file->path_ = std::filesystem::absolute(path, ignored).string();
  file->version_ = *version;
  file->parts_ = std::make_shared<Parts>();
  return file;
}

std::shared_ptr<const MappedFile> MappedFile::open_model(const std::string& path) {
  const auto file = std::const_pointer_cast<MappedFile>(open_data(path));
  if (!file->parts_) return file;
  if (file->size() >= std::numeric_limits<ptrdiff_t>::max())
    throw Error(path, "the file has 2 GiB or more, which is too much for a model's own file in WebAssembly");
  file->parts_->whole = reserve_block(file->size());
  const std::span<char> whole(file->parts_->whole.get(), static_cast<size_t>(file->size()));
  file->bytes_ = {whole.data(), whole.size()};
  file->parts_->holes = OutlineReader(file->path_, whole).read();
  return file;
}

uint64_t MappedFile::size() const { return parts_ ? version_.size : bytes_.size(); }

std::string_view MappedFile::part(uint64_t offset, uint64_t count) const {
  if (!parts_ || parts_->whole) {
    const std::string_view found((parts_ ? parts_->whole.get() : bytes_.data()) + offset, static_cast<size_t>(count));
    require(found);
    return found;
  }
  Block& kept = parts_->read[{offset, count}];
  if (!kept) {
    Block block = reserve_block(count);
    read_range(path_, offset, {block.get(), static_cast<size_t>(count)});
    kept = std::move(block);
  }
  return {kept.get(), static_cast<size_t>(count)};
}

std::string MappedFile::copy(uint64_t offset, size_t count) const {
  if (!parts_ || (parts_->whole && parts_->holes.empty())) return std::string(part(offset, count));
  std::string copied(count, '\0');
  read_range(path_, offset, copied);
  return copied;
}

void MappedFile::require(std::string_view part) const {
  if (!parts_ || parts_->holes.empty() || part.empty()) return;
  const size_t start = part.data() - bytes_.data();
  Holes& holes = parts_->holes;
  auto hole = holes.lower_bound(start);
  if (hole != holes.begin() && std::prev(hole)->second > start) --hole;
  for (; hole != holes.end() && hole->first < start + part.size(); hole = holes.erase(hole))
    read_range(path_, hole->first, {parts_->whole.get() + hole->first, hole->second - hole->first});
}

void MappedFile::own() const {
  require(bytes_);
  if (!parts_ || parts_->whole) return;
  Block whole = reserve_block(size());
  read_range(path_, 0, {whole.get(), static_cast<size_t>(size())});
  parts_->whole = std::move(whole);
}

void MappedFile::fetch(std::string_view /*part*/) const {}

void MappedFile::evict(std::string_view /*part*/) const {}

}  // namespace onnxray::io
