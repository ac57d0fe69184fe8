#pragma once

#include <atomic>

#include "io/external_data.h"
#include "onnxray/tensor.h"

namespace onnxray::io {

/// A file that is being read, with the data files that it may refer to.
struct Source {
  explicit Source(std::shared_ptr<const MappedFile> file) : file(std::move(file)) {}
  Source(std::shared_ptr<const MappedFile> file, const std::string& path) : file(std::move(file)), folder(path) {}

  std::shared_ptr<const MappedFile> file;
  DataFolder folder;
};
using SourcePtr = std::shared_ptr<const Source>;

/// Unknown for a number that is no element type today.
ElementType element_type_or_unknown(int64_t number);

/// A tensor that is decoded when it is first asked for.
class LazyTensor : public StoredTensor {
 public:
  [[nodiscard]] const Tensor& load() const final;
  [[nodiscard]] const SourcePtr& source() const { return source_; }
  [[nodiscard]] std::string_view message() const { return message_; }
  [[nodiscard]] virtual std::string_view name() const = 0;
  /// For a diagnostic.
  [[nodiscard]] std::string place() const;

 protected:
  LazyTensor(ElementType type, Sizes shape, SourcePtr source, std::string_view message)
      : StoredTensor(type, std::move(shape)), source_(std::move(source)), message_(message) {}
  [[nodiscard]] virtual Tensor decode() const = 0;

 private:
  SourcePtr source_;
  std::string_view message_;
  mutable std::mutex mutex_;
  mutable std::atomic<bool> is_loaded_ = false;
  mutable Tensor tensor_;
};

/// A TensorProto.
class DenseFileTensor final : public LazyTensor {
 public:
  /// Reads all but the elements. Throws Error for a shape, length or location that cannot be right.
  static std::shared_ptr<const DenseFileTensor> read(const SourcePtr& source, std::string_view message,
                                                     size_t most_axes);

  struct Layout {
    std::string_view name;
    std::string_view raw;
    std::unique_ptr<ExternalRange> external;
  };
  DenseFileTensor(ElementType type, Sizes shape, SourcePtr source, std::string_view message, Layout layout)
      : LazyTensor(type, std::move(shape), std::move(source), message), layout_(std::move(layout)) {}

  [[nodiscard]] std::string_view name() const override { return layout_.name; }
  /// Null if the elements are in the model's file.
  [[nodiscard]] const ExternalRange* external() const { return layout_.external.get(); }
  /// The elements where they lie; empty if they are stored in another form than raw bytes.
  [[nodiscard]] Piece raw() const;
  /// The same, without reading them.
  [[nodiscard]] FileRange raw_range() const;

 private:
  [[nodiscard]] Tensor decode() const override;
  Layout layout_;
};

/// A SparseTensorProto.
class SparseFileTensor final : public LazyTensor {
 public:
  using Part = std::shared_ptr<const DenseFileTensor>;
  static std::shared_ptr<const SparseFileTensor> read(const SourcePtr& source, std::string_view message,
                                                      size_t most_axes);
  SparseFileTensor(Sizes shape, std::string_view message, Part values, Part indices)
      : LazyTensor(values->element_type(), std::move(shape), values->source(), message),
        values_(std::move(values)),
        indices_(std::move(indices)) {}

  [[nodiscard]] std::string_view name() const override { return values_->name(); }
  [[nodiscard]] const DenseFileTensor& values() const { return *values_; }
  /// Null if there are no values.
  [[nodiscard]] const DenseFileTensor* indices() const { return indices_.get(); }

 private:
  [[nodiscard]] Tensor decode() const override;
  Part values_;
  Part indices_;
};

}  // namespace onnxray::io
