#include "php/warmup/state/streams.h"

#include <algorithm>
#include <utility>

#include "php/zend/extension_api.h"
#include "php/zend/series.h"

namespace velocity {
namespace {

// Null unless the resource is a stream of a file that was opened by name.
php_stream* file_stream_of(void* entry) {
  const auto& resource = *static_cast<zend_resource*>(entry);
  if (resource.type != php_file_le_stream()) return nullptr;
  auto* stream = static_cast<php_stream*>(resource.ptr);
  const bool is_file = php_stream_is(stream, PHP_STREAM_IS_STDIO) && stream->orig_path != nullptr;
  return is_file ? stream : nullptr;
}

// A script knows the name of its tmpfile(), and opens other files with a context.
bool is_phps_own_temporary(const php_stream& stream) {
  return stream.__exposed == 0 && stream.ctx == nullptr && has_temporary_name(stream.orig_path);
}

// In place, since Phar holds pointers to the stream. The bytes are outside PHP's heap, where they
// would count toward memory_limit, and the stream copies them before it writes.
void move_to_memory(php_stream* stream) {
  const zend_off_t position = php_stream_tell(stream);
  php_stream_rewind(stream);
  zend_string* bytes = php_stream_copy_to_mem(stream, PHP_STREAM_COPY_ALL, /*persistent=*/true);
  if (bytes == nullptr) bytes = ZSTR_EMPTY_ALLOC();
  GC_ADD_FLAGS(bytes, IS_STR_INTERNED);
  php_stream* other = php_stream_memory_open(TEMP_STREAM_DEFAULT, bytes);
  std::swap(stream->ops, other->ops);
  std::swap(stream->abstract, other->abstract);
  std::swap(stream->flags, other->flags);
  php_stream_close(other);
  php_stream_seek(stream, position, SEEK_SET);
}

}  // namespace

bool has_temporary_name(std::string_view path) {
  constexpr std::string_view kPrefix = "/php";
  const std::string_view directory = php_get_temporary_directory();
  if (!path.starts_with(directory)) return false;
  path.remove_prefix(directory.size());
  return path.starts_with(kPrefix) &&
         std::ranges::count(kTemporaryNameLetters, path.size() - kPrefix.size()) > 0;
}

std::string path_given_for(int descriptor) {
  void* entry = nullptr;
  ZEND_HASH_FOREACH_PTR(&EG(regular_list), entry) {
    php_stream* stream = file_stream_of(entry);
    if (stream == nullptr || *stream->orig_path != '/') continue;
    int number = -1;
    stream->ops->cast(stream, PHP_STREAM_AS_FD_FOR_SELECT, reinterpret_cast<void**>(&number));
    if (number == descriptor) return stream->orig_path;
  }
  ZEND_HASH_FOREACH_END();
  return "";
}

void move_unpacked_phars_to_memory() {
  // By number, because each move adds to the list.
  for (zend_long handle = EG(regular_list).nNextFreeElement - 1; handle > 0; --handle) {
    void* entry = zend_hash_index_find_ptr(&EG(regular_list), handle);
    php_stream* stream = entry == nullptr ? nullptr : file_stream_of(entry);
    if (stream != nullptr && is_phps_own_temporary(*stream)) move_to_memory(stream);
  }
}

}  // namespace velocity
