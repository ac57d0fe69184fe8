#include "platform/posix/private_copy.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#ifdef __APPLE__
#include <mach/mach.h>
#include <mach/mach_vm.h>
#endif

#include <cstdlib>
#include <cstring>

#include "onnxray/stop.h"

namespace onnxray::io {
namespace {

/// Passes the bytes through resident memory a few megabytes at a time, for as long as `take` returns true.
template <class Take> bool for_each_chunk(const MappedFile& file, const Take& take) {
  constexpr size_t chunk_bytes = size_t{4} << 20U;
  for (size_t done = 0; done < file.bytes().size(); done += chunk_bytes) {
    check_stop();
    const std::string_view chunk = file.bytes().substr(done, chunk_bytes);
    file.fetch(chunk);
    if (!take(done, chunk)) return false;
    file.evict(chunk);
  }
  return true;
}

/// /var/tmp is on a disk, where /tmp is often in memory.
std::string folder_for_copies() {
  const char* chosen = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): the library sets none
  return chosen != nullptr && chosen[0] == '/' ? chosen : "/var/tmp";
}

/// A copy may take half of what is free. Writing past the limit on file sizes would end the process.
bool has_room(const std::string& folder, size_t size) {
  struct statvfs disk = {};
  rlimit largest_file = {};
  return statvfs(folder.c_str(), &disk) == 0 && size / disk.f_frsize < disk.f_bavail / 2 &&
         getrlimit(RLIMIT_FSIZE, &largest_file) == 0 && size <= largest_file.rlim_cur;
}

/// MAP_FAILED if the folder does not take it.
void* copy_to_file(const MappedFile& file) {
  const size_t size = file.bytes().size();
  const std::string folder = folder_for_copies();
  std::string name = folder + "/.onnxray-XXXXXX";
  const Descriptor copy(has_room(folder, size) ? mkostemp(name.data(), O_CLOEXEC) : -1);
  const auto write_chunk = [&](size_t, std::string_view chunk) {
    // The kernel caches what one call writes as one block, all of which a later read of one row makes resident.
    constexpr size_t block_bytes = size_t{64} << 10U;
    for (size_t done = 0; done < chunk.size(); done += block_bytes) {
      if (!copy.write_all(chunk.substr(done, block_bytes))) return false;
    }
    return true;
  };
  if (!copy.is_open() || unlink(name.c_str()) != 0 || !for_each_chunk(file, write_chunk)) return MAP_FAILED;
  return mmap(nullptr, size, PROT_READ, MAP_PRIVATE, copy.get(), 0);
}

/// One step, so other threads may go on reading.
bool move_mapping(void* start, size_t size, const void* target) {
#ifdef __APPLE__
  auto address = reinterpret_cast<mach_vm_address_t>(target);
  vm_prot_t rights = 0;
  vm_prot_t most_rights = 0;
  return mach_vm_remap(mach_task_self(), &address, size, 0, VM_FLAGS_FIXED | VM_FLAGS_OVERWRITE, mach_task_self(),
                       reinterpret_cast<mach_vm_address_t>(start), false, &rights, &most_rights,
                       VM_INHERIT_SHARE) == KERN_SUCCESS &&
         munmap(start, size) == 0;
#else
  return mremap(start, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, target) != MAP_FAILED;
#endif
}

}  // namespace

void remap_to_private_copy(const MappedFile& file) {
  const size_t size = file.bytes().size();
  void* start = copy_to_file(file);
  const bool is_in_memory = start == MAP_FAILED;
  if (is_in_memory) {
    file.check();  // writing also fails if the file was cut short meanwhile
    // Unlike private memory, shared memory keeps its content when it is evicted.
    start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw system_failure(file.path(), "copy the file into memory");
  }
  try {
    if (is_in_memory) {
      for_each_chunk(file, [&](size_t offset, std::string_view chunk) {
        std::memcpy(static_cast<char*>(start) + offset, chunk.data(), chunk.size());
        return true;
      });
    }
    file.check();
    if (!move_mapping(start, size, file.bytes().data())) throw system_failure(file.path(), "map a copy of the file");
  } catch (...) {
    munmap(start, size);
    throw;
  }
}

}  // namespace onnxray::io
