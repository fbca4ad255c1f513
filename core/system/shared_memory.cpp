#include "core/system/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>

namespace velocity {

Result<Fd> make_sealed_memory(const char* name, std::size_t bytes) {
  Fd memory{::memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  if (!memory || ::ftruncate(memory.borrow(), static_cast<off_t>(bytes)) != 0 ||
      ::fcntl(memory.borrow(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    if (errno == EFBIG) {
      return fail(
          "the shared memory {} takes {} bytes, which is above the file size limit; raise that "
          "with LimitFSIZE= in the systemd unit, or ulimit -f",
          name, bytes);
    }
    return fail_errno("cannot create the shared memory {}", name);
  }
  return memory;
}

Result<SharedMapping> SharedMapping::map(int fd, std::size_t bytes) {
  return map_with(MAP_SHARED, fd, bytes);
}

Result<SharedMapping> SharedMapping::map_anonymous(std::size_t bytes) {
  return map_with(MAP_SHARED | MAP_ANONYMOUS, -1, bytes);
}

Result<SharedMapping> SharedMapping::map_with(int flags, int fd, std::size_t bytes) {
  void* data = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, fd, 0);
  if (data == MAP_FAILED) return fail_errno("cannot map {} bytes of shared memory", bytes);
  return SharedMapping{static_cast<char*>(data), bytes};
}

SharedMapping::~SharedMapping() {
  if (data_ != nullptr) ::munmap(data_, bytes_);
}

}  // namespace velocity
