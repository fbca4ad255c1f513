// What the hooks of all drivers share: the running request's pool, and which connections go there.
#pragma once

#include "php/connections/pool/connection_pool.h"
#include "php/zend/api.h"

extern "C" {
#include <ext/hash/php_hash.h>
#include <ext/hash/php_hash_sha.h>
}

namespace velocity {

struct Keeping {
  ConnectionPool* pool = nullptr;  // Null in a warm-up.
  bool keeps_ordinary = false;

  // Null if such a connection is left to its driver.
  [[nodiscard]] ConnectionPool* pool_for(bool is_persistent) const {
    return is_persistent || keeps_ordinary ? pool : nullptr;
  }
  [[nodiscard]] KeptConnection* borrowed_by(const void* borrower) const {
    return pool != nullptr && borrower != nullptr ? pool->borrowed_by(borrower) : nullptr;
  }
};

inline Keeping keeping;

// A fatal error can leave a driver anywhere, with half a command sent or half a reply read.
inline bool has_request_bailed_out() { return CG(unclean_shutdown); }

// Each part goes in with its length, so that no two lists of parts give the same bytes.
class KeyBuilder {
 public:
  explicit KeyBuilder(std::string_view driver) {
    PHP_SHA256InitArgs(&hash_, nullptr);
    add(driver);
  }

  void add(std::uint64_t number) { add_bytes(&number, sizeof number); }
  void add(std::string_view text) {
    add(text.size());
    add_bytes(text.data(), text.size());
  }
  void add(const char* text) { text != nullptr ? add(std::string_view{text}) : add(UINT64_MAX); }
  // False if it holds more than scalars and arrays of them.
  [[nodiscard]] bool add(const zval& value, int depth = 0);
  [[nodiscard]] bool add(HashTable& array, int depth = 0);

  ConnectionKey finish() {
    ConnectionKey key{};
    PHP_SHA256Final(key.data(), &hash_);
    return key;
  }

 private:
  void add_bytes(const void* bytes, std::size_t size) {
    PHP_SHA256Update(&hash_, static_cast<const unsigned char*>(bytes), size);
  }

  PHP_SHA256_CTX hash_;
};

// Whose built-in function is running. Empty if none is.
std::string_view calling_extension();

}  // namespace velocity
