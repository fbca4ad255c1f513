// AddressSanitizer sees a use after free, but not the use of a buffer that is kept for its next
// turn. These tell it when such a buffer is not to be touched. In other builds they do nothing.
#pragma once

#include <span>

#if defined(__SANITIZE_ADDRESS__)
#define VELOCITY_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define VELOCITY_ASAN
#endif
#endif

#ifdef VELOCITY_ASAN
#include <sanitizer/asan_interface.h>
#endif

namespace velocity {

// Poison outlasts munmap(), so a mapping must be rid of it first.
#ifdef VELOCITY_ASAN
inline constexpr bool kPoisons = true;
inline void poison(std::span<const char> bytes) {
  __asan_poison_memory_region(bytes.data(), bytes.size());
}
inline void unpoison(std::span<const char> bytes) {
  __asan_unpoison_memory_region(bytes.data(), bytes.size());
}
#else
inline constexpr bool kPoisons = false;
inline void poison(std::span<const char> /*bytes*/) {}
inline void unpoison(std::span<const char> /*bytes*/) {}
#endif

// The bytes may be used while this lives, and not afterwards.
class BufferInUse {
 public:
  explicit BufferInUse(std::span<const char> bytes) : bytes_{bytes} { unpoison(bytes_); }
  BufferInUse(const BufferInUse&) = delete;
  BufferInUse& operator=(const BufferInUse&) = delete;
  ~BufferInUse() { poison(bytes_); }

 private:
  std::span<const char> bytes_;
};

}  // namespace velocity
