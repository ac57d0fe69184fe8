#pragma once

/// Marks what the framework library exports. Everything else in it is hidden.
#define ONNXRAY_API __attribute__((visibility("default")))
/// Marks what each library or program has a copy of, however it is compiled.
#define ONNXRAY_LOCAL __attribute__((visibility("hidden")))
/// Marks a variable that a header defines, and that each library exports on its own.
#define ONNXRAY_ENTRY __attribute__((visibility("default"), weak))
