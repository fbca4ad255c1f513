// PHP's scalars and arrays as plain bytes, which only this process reads back. References stay
// references, so cycles are kept too. Unlike serialize(), writing runs no script's code, depends on
// no ini value, and needs none of the request's memory.
#pragma once

#include <span>
#include <string_view>
#include <unordered_map>

#include "core/base/result.h"
#include "php/zend/api.h"

namespace velocity {

class ValueWriter {
 public:
  static constexpr int kDepthMax = 128;

  explicit ValueWriter(std::span<char> room) : room_{room} {}

  // On failure nothing is added, and the error completes a sentence that starts with "it".
  Result<> add(std::string_view name, const zval* value);
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  Result<> put_value(const zval* value, int depth);
  Result<> put_array(zend_array* array, int depth);
  void put_text(std::string_view text);
  template <class Number>
  void put(Number number);
  void put_bytes(const void* bytes, std::size_t count);

  std::span<char> room_;
  std::size_t size_ = 0;  // Beyond the room once something has not fitted.
  std::unordered_map<const zend_reference*, std::size_t> reference_numbers_;
};

// Adds what a ValueWriter wrote to `table`, by name. It may bail out.
void read_values(std::string_view bytes, HashTable* table);

}  // namespace velocity
