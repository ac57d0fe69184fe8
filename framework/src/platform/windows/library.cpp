#include "platform/library.h"

#include "onnxray/platform.h"
#include "platform/windows/system.h"

namespace onnxray::platform {
namespace {

/// The folder `bin`, which has this library and those of its compiler.
std::filesystem::path own_folder() {
  HMODULE own = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                     reinterpret_cast<const wchar_t*>(&own_folder), &own);
  constexpr DWORD longest = 32768;
  std::wstring path(longest, L'\0');
  path.resize(GetModuleFileNameW(own, path.data(), longest));
  return std::filesystem::path(path).parent_path();
}

/// What it needs is looked for neither in the working directory nor on the PATH.
void* symbol_in(const std::filesystem::path& library, DWORD search, const char* symbol) {
  [[maybe_unused]] static const void* const added = AddDllDirectory(own_folder().c_str());
  DWORD mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);  // else a damaged file opens a dialog
  HMODULE module = LoadLibraryExW(library.c_str(), nullptr, search | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  const DWORD cause = GetLastError();
  SetThreadErrorMode(mode, nullptr);
  if (module != nullptr) return reinterpret_cast<void*>(GetProcAddress(module, symbol));
  if (cause == ERROR_BAD_EXE_FORMAT) throw Error("the file is no DLL for this processor");
  if (cause == ERROR_MOD_NOT_FOUND) throw Error("it, or a DLL that it needs, was not found");
  throw Error(windows::reason_of(cause));
}

}  // namespace

const void* library_symbol(const std::string& path, const char* symbol) {
  const std::filesystem::path library = std::filesystem::absolute(windows::wide(path)).make_preferred();
  return symbol_in(library, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR, symbol);
}

void* system_function(const std::string& file_name, const char* name) {
  return symbol_in(windows::wide(file_name), 0, name);
}

bool suggests_other_version(std::string_view reason) { return reason == windows::reason_of(ERROR_PROC_NOT_FOUND); }

std::filesystem::path own_lib_folder() { return own_folder().parent_path() / "lib"; }

}  // namespace onnxray::platform
