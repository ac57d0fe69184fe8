// Analyzes, prepares and runs a model with the input X, of floats in 4 columns, and the output Z:
//
//     c_host examples/five_analyses/model.onnx prepared.onnx

#include <onnxray/c_api.h>
#include <stdio.h>
#include <stdlib.h>

static void check(onnxray_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "error: %s\n", onnxray_error_text(error));
  onnxray_error_free(error);
  exit(1);
}

static void print_analysis(const onnxray_context* context, const onnxray_model* model) {
  onnxray_analysis* analysis;
  check(onnxray_analyze(context, model, &analysis));

  onnxray_type type;
  check(onnxray_analysis_type(analysis, onnxray_c_string("Z"), &type));
  printf("Z is %s\n", type.text.data);

  const onnxray_requirement* requirements;
  size_t count;
  check(onnxray_analysis_requirements(analysis, &requirements, &count));
  for (size_t i = 0; i < count; ++i) printf("requires %s\n", requirements[i].condition.data);
  onnxray_analysis_free(analysis);
}

static void run(const onnxray_context* context, const onnxray_model* model) {
  onnxray_session* session;
  check(onnxray_session_create(context, model, NULL, &session));

  const float x[3][4] = {{1, 2, 3, 4}, {-9, -8, -7, -6}, {0, 0, 0, 0}};
  const int64_t sizes[] = {3, 4};
  const onnxray_tensor input = {onnxray_c_string("X"), ONNXRAY_TYPE_FLOAT, 2, sizes, x, sizeof x};
  onnxray_outputs* outputs;
  check(onnxray_session_run(session, &input, 1, &outputs));

  onnxray_tensor z;
  check(onnxray_outputs_tensor(outputs, 0, &z));
  const float* numbers = z.data;
  for (size_t i = 0; i < z.byte_count / sizeof(float); ++i) printf("%g\n", numbers[i]);
  onnxray_outputs_free(outputs);
  onnxray_session_free(session);
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: c_host MODEL PREPARED\n");
    return 2;
  }
  onnxray_context* context;
  onnxray_model* model;
  onnxray_model* prepared;
  check(onnxray_context_create(&context));
  check(onnxray_model_load(context, argv[1], &model));
  print_analysis(context, model);

  check(onnxray_prepare(context, model, &prepared));
  check(onnxray_model_save(prepared, argv[2]));
  run(context, prepared);

  onnxray_model_free(prepared);
  onnxray_model_free(model);
  onnxray_context_free(context);
  return 0;
}
