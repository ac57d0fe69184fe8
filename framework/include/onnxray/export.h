#pragma once

// ONNXRAY_EXPORT marks what a library of your own exports.
// ONNXRAY_API marks what the framework library exports. Everything else in it is hidden.
// ONNXRAY_LOCAL marks what each library or program has a copy of, however it is compiled.
// ONNXRAY_ENTRY marks a variable that a header defines, and that each library exports on its own.

#ifdef _WIN32
#define ONNXRAY_EXPORT __declspec(dllexport)
#define ONNXRAY_LOCAL
#define ONNXRAY_ENTRY __declspec(dllexport) __declspec(selectany)
#else
#define ONNXRAY_EXPORT __attribute__((visibility("default")))
#define ONNXRAY_LOCAL __attribute__((visibility("hidden")))
#define ONNXRAY_ENTRY __attribute__((visibility("default"), weak))
#endif

#if defined(__MINGW32__) && !defined(onnxray_EXPORTS)
#define ONNXRAY_API  // the linker imports by itself, and g++ would ask for constants that the DLL does not have
#elif defined(_WIN32) && !defined(onnxray_EXPORTS)
#define ONNXRAY_API __declspec(dllimport)
#else
#define ONNXRAY_API ONNXRAY_EXPORT
#endif
