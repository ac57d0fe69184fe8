#pragma once

// The library for hosts in C99, and in languages that can call C. docs/c.md has an example.
//
// - A function that can fail returns an error, or NULL if it succeeds. A handle that it was to give is then NULL.
// - A pointer may be NULL only where a comment says so, or where its count is 0. The `_free` functions accept NULL.
// - The caller frees each error and each handle, in any order: no handle needs another to stay.
// - Strings and arrays that a handle gives belong to it, and last until it is freed. No argument is kept.
// - Threads may share a handle that they pass as `const`.

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "onnxray/export.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, modernize-use-nullptr): this is C

/// Any bytes, as a name in a model may be. A zero follows those that the library gives, and is not counted.
typedef struct onnxray_string {
  const char* data;
  size_t size;
} onnxray_string;

typedef struct onnxray_strings {
  const onnxray_string* items;
  size_t count;
} onnxray_strings;

static inline onnxray_string onnxray_c_string(const char* text) {
  const onnxray_string string = {text, text != NULL ? strlen(text) : 0};
  return string;
}

/// As `0.2.0`.
ONNXRAY_API const char* onnxray_version(void);

// Errors

typedef struct onnxray_error onnxray_error;

/// What the command would print: the place, the message, and a line for each note. UTF-8; empty for NULL.
ONNXRAY_API const char* onnxray_error_text(const onnxray_error* error);
/// The file, node, input or function that it is about. It may be empty.
ONNXRAY_API const char* onnxray_error_place(const onnxray_error* error);
ONNXRAY_API void onnxray_error_free(onnxray_error* error);

// Contexts: the plugins, and what is stated about models. A call that fails leaves the context as it was.

typedef struct onnxray_context onnxray_context;

/// One with the standard plugins and the command's defaults.
ONNXRAY_API onnxray_error* onnxray_context_create(onnxray_context** context);
ONNXRAY_API void onnxray_context_free(onnxray_context* context);
ONNXRAY_API onnxray_error* onnxray_context_load_plugin(onnxray_context* context, const char* path);
ONNXRAY_API onnxray_error* onnxray_context_load_operators(onnxray_context* context, const char* path);
/// Its passes and settings replace those of an earlier pipeline. Analyzing, annotating and preparing fail for a model
/// that does not meet its `require`, with a line for each cause.
ONNXRAY_API onnxray_error* onnxray_context_load_pipeline(onnxray_context* context, const char* path);
/// States a dimension's range, both ends included, in place of a pipeline's. Equal ends bind it; INT64_MAX is no limit.
ONNXRAY_API onnxray_error* onnxray_context_set_dim(onnxray_context* context, onnxray_string name, int64_t low,
                                                   int64_t high);
/// Why a standard plugin could not be loaded.
ONNXRAY_API onnxray_error* onnxray_context_warnings(const onnxray_context* context, onnxray_strings* warnings);

// Models. They never change: annotating and preparing give new ones, which share the weights.

typedef struct onnxray_model onnxray_model;

/// Maps the file, which must not be overwritten in place while the model is used. Saving over it is safe.
ONNXRAY_API onnxray_error* onnxray_model_load(const onnxray_context* context, const char* path, onnxray_model** model);
ONNXRAY_API onnxray_error* onnxray_model_from_bytes(const onnxray_context* context, const void* bytes, size_t size,
                                                    onnxray_model** model);
ONNXRAY_API void onnxray_model_free(onnxray_model* model);
/// Writes the whole file or none of it.
ONNXRAY_API onnxray_error* onnxray_model_save(const onnxray_model* model, const char* path);
/// The inputs that a run must be given, or may leave out as optionals. Those that have a default are not listed.
ONNXRAY_API onnxray_error* onnxray_model_inputs(const onnxray_model* model, onnxray_strings* names);
ONNXRAY_API onnxray_error* onnxray_model_outputs(const onnxray_model* model, onnxray_strings* names);
/// Those of the call that gave this model.
ONNXRAY_API onnxray_error* onnxray_model_warnings(const onnxray_model* model, onnxray_strings* warnings);
/// What `analyze -o` would write.
ONNXRAY_API onnxray_error* onnxray_annotate(const onnxray_context* context, const onnxray_model* model,
                                            onnxray_model** annotated);
/// What `prepare` would write.
ONNXRAY_API onnxray_error* onnxray_prepare(const onnxray_context* context, const onnxray_model* model,
                                           onnxray_model** prepared);

// Analyses

typedef struct onnxray_analysis onnxray_analysis;

typedef struct onnxray_type {
  onnxray_string text;         ///< `float[batch, 3]`, `seq(int64[n])` or `?`
  int32_t element_type;        ///< as in ONNX's TensorProto.DataType; 0 if it is unknown, or the value is no tensor
  int32_t rank;                ///< -1 in those cases
  const int64_t* sizes;        ///< for each axis: the number, or -1 where it is none
  const onnxray_string* dims;  ///< for each axis: a number, a name, an expression such as `past + seq`, or `?`
} onnxray_type;

/// A condition on input sizes that every successful run meets.
typedef struct onnxray_requirement {
  onnxray_string condition;  ///< `height % 4 == 0`
  onnxray_string place;      ///< the node that demands it
  onnxray_string reason;
} onnxray_requirement;

/// Runs the analyses of the context's pipeline, or else the standard ones.
ONNXRAY_API onnxray_error* onnxray_analyze(const onnxray_context* context, const onnxray_model* model,
                                           onnxray_analysis** analysis);
ONNXRAY_API void onnxray_analysis_free(onnxray_analysis* analysis);
/// The type of a value of the main graph. This and the next fail if the pipeline infers no shapes.
ONNXRAY_API onnxray_error* onnxray_analysis_type(const onnxray_analysis* analysis, onnxray_string value,
                                                 onnxray_type* type);
ONNXRAY_API onnxray_error* onnxray_analysis_requirements(const onnxray_analysis* analysis,
                                                         const onnxray_requirement** requirements, size_t* count);
ONNXRAY_API onnxray_error* onnxray_analysis_warnings(const onnxray_analysis* analysis, onnxray_strings* warnings);
/// All results, as `analyze --json` prints them.
ONNXRAY_API onnxray_error* onnxray_analysis_json(const onnxray_analysis* analysis, onnxray_string* json);

// Sessions

typedef struct onnxray_session onnxray_session;
typedef struct onnxray_outputs onnxray_outputs;

/// Some of the numbers in ONNX's TensorProto.DataType. All of them are accepted.
enum {
  ONNXRAY_TYPE_FLOAT = 1,
  ONNXRAY_TYPE_UINT8 = 2,
  ONNXRAY_TYPE_INT8 = 3,
  ONNXRAY_TYPE_INT32 = 6,
  ONNXRAY_TYPE_INT64 = 7,
  ONNXRAY_TYPE_STRING = 8,
  ONNXRAY_TYPE_BOOL = 9,
  ONNXRAY_TYPE_FLOAT16 = 10,
  ONNXRAY_TYPE_DOUBLE = 11
};

/// An input or output. `data` is laid out as ONNX's raw_data, row by row; for strings it is an array of onnxray_string.
typedef struct onnxray_tensor {
  onnxray_string name;
  int32_t element_type;
  int32_t rank;
  const int64_t* sizes;
  const void* data;
  size_t byte_count;  ///< of `data`; it must agree with the type and the sizes
} onnxray_tensor;

/// Zeros give the defaults.
typedef struct onnxray_session_options {
  const char* backend;  ///< `cpu`, `opencl`, `reference` or a plugin's; may be NULL
  const char* device;   ///< by index, kind or a part of its name; may be NULL
  int32_t threads;      ///< the most that one run may use
  int32_t fallback;     ///< other than 0: run on the CPU what the device cannot
} onnxray_session_options;

/// Applies the rewrites that the context's pipeline lists. `options` may be NULL.
ONNXRAY_API onnxray_error* onnxray_session_create(const onnxray_context* context, const onnxray_model* model,
                                                  const onnxray_session_options* options, onnxray_session** session);
ONNXRAY_API void onnxray_session_free(onnxray_session* session);
ONNXRAY_API onnxray_error* onnxray_session_warnings(const onnxray_session* session, onnxray_strings* warnings);
/// Reads the inputs where they are, and does not change them.
ONNXRAY_API onnxray_error* onnxray_session_run(const onnxray_session* session, const onnxray_tensor* inputs,
                                               size_t input_count, onnxray_outputs** outputs);
ONNXRAY_API void onnxray_outputs_free(onnxray_outputs* outputs);
/// `index` counts in `onnxray_model_outputs`. Fails if that output is no tensor.
ONNXRAY_API onnxray_error* onnxray_outputs_tensor(const onnxray_outputs* outputs, size_t index, onnxray_tensor* tensor);
/// Any output, a sequence or map too, as its `data` in `run --json`.
ONNXRAY_API onnxray_error* onnxray_outputs_json(const onnxray_outputs* outputs, size_t index, onnxray_string* json);

// NOLINTEND(modernize-use-using, modernize-use-nullptr)

#ifdef __cplusplus
}
#endif
