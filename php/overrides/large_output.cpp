#include "php/overrides/large_output.h"

#include "core/base/units.h"
#include "php/zend/api.h"

namespace velocity {
namespace {

constexpr std::size_t kLargeOutputBytes = 8 * kKiB;

// Of the only buffer, when that changes nothing and empties itself at this size. Otherwise 0.
std::size_t plain_buffer_bytes() {
  const php_output_handler* buffer = OG(active);
  const bool is_plain = buffer != nullptr && buffer->level == 0 && OG(running) == nullptr &&
                        (buffer->flags & PHP_OUTPUT_HANDLER_USER) == 0 &&
                        (OG(flags) & PHP_OUTPUT_IMPLICITFLUSH) == 0 &&
                        view_of(buffer->name) == "default output handler";
  return is_plain ? buffer->size : 0;
}

bool has_passed_all_on(const php_output_handler& buffer) {
  return buffer.buffer.used == 0 && (buffer.flags & PHP_OUTPUT_HANDLER_STARTED) != 0 &&
         SG(headers_sent) != 0;
}

// A first part fills the buffer, so PHP sends the head and what was waiting, as it would have.
std::size_t echo(const char* bytes, std::size_t count) {
  const std::size_t size = count >= kLargeOutputBytes ? plain_buffer_bytes() : 0;
  if (size == 0 || size >= count) return php_output_write(bytes, count);
  const std::size_t first = has_passed_all_on(*OG(active)) ? 0 : size;
  if (first > 0) php_output_write(bytes, first);
  if ((OG(flags) & PHP_OUTPUT_DISABLED) == 0)
    php_output_write_unbuffered(bytes + first, count - first);
  return count;
}

}  // namespace

void bypass_buffer_for_large_output() {
  if (zend_write == php_output_write) zend_write = echo;
}

}  // namespace velocity
