#pragma once

// What plugins and hosts need of the operating system. Paths are UTF-8 on all.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "onnxray/export.h"

namespace onnxray::platform {

/// The path that the shared library `name` has in `folder`, as `folder/libname.so`, or `.dll` on Windows.
ONNXRAY_API std::string library_path(std::string_view folder, std::string_view name);
/// The address of a variable that the library at `path` exports as `extern "C"`, or null if it has none of that name.
/// The library is loaded by the first call and stays loaded, so one that is seldom needed costs nothing at the start.
/// Throws Error, with the system's reason, if it cannot be loaded.
ONNXRAY_API const void* library_symbol(const std::string& path, const char* symbol);
/// The address of a function that the process has, or else of that in the system's library with this file name, which
/// is then loaded. Null if it has none. Throws Error, with the system's reason, if the library cannot be loaded.
ONNXRAY_API void* system_function(const std::string& file_name, const char* name);

// The next two need Linux.

/// As `library_symbol`, in a new instance of the library, which shares none of its variables with any other, and stays
/// loaded. For a library that remembers its first host. `library_symbol` must have loaded it, and with it those that it
/// needs. Where it imports the name `imported`, it gets `substitute`.
ONNXRAY_API const void* symbol_in_new_instance(const std::string& path, const char* symbol,
                                               std::string_view imported = {}, const void* substitute = nullptr);
/// For libraries that expect `symbol` from their host. Unless the process has it, loads the system's library with this
/// file name, whose symbols then serve all later ones. Throws Error with the system's reason.
ONNXRAY_API void supply_symbol(const char* symbol, const std::string& file_name);

/// The machine's memory in bytes, or the largest int64_t if unknown. Refuse to allocate more: the system may grant it,
/// and end the process when the pages are touched.
ONNXRAY_API int64_t physical_memory();

enum class PageSize { Normal, Huge };
/// Pages of zeros, which take no memory until they are touched. Null if the system refuses. `size` is a hint.
ONNXRAY_API std::shared_ptr<std::byte> zeroed_pages(int64_t bytes, PageSize size = PageSize::Normal);
/// Says that all these bytes of them are about to be written. Supplying pages together is quicker than one by one.
ONNXRAY_API void supply_pages(std::byte* start, int64_t bytes);

/// Has `hook` called in the child of each later fork, where only the forking thread lives on.
ONNXRAY_API void after_fork(void (*hook)());
/// Whether this is the thread that the process began with.
ONNXRAY_API bool is_main_thread();

/// By Unicode's simple mappings, whatever the user's locale is.
ONNXRAY_API char32_t to_lower(char32_t letter);
ONNXRAY_API char32_t to_upper(char32_t letter);

enum class Stream { Output, Errors };
ONNXRAY_API bool is_terminal(Stream stream);
/// The width of the terminal that shows standard output, or 0.
ONNXRAY_API size_t terminal_columns();
/// Whether writing to `path` writes to standard output.
ONNXRAY_API bool is_standard_output(const std::string& path);
/// For a program's `main`, before any thread starts. A closed pipe or a limit on file sizes then shows as a failed
/// write instead of ending the process, and no driver takes the working directory for its cache. On Windows, the
/// standard streams become binary, and the console shows UTF-8 and colours.
ONNXRAY_API void set_up_process();

}  // namespace onnxray::platform
