// Collects one request's body: in a string while it is small, then in the spool.
#pragma once

#include <optional>
#include <string>

#include "instances/exchange/exchange.h"
#include "instances/transport/spool.h"

namespace velocity {

// Fails when the spool is full or cannot be written.
class BodyBuffer {
 public:
  BodyBuffer(Spool& spool, std::optional<std::uint64_t> declared_bytes)
      : spool_{spool}, declared_bytes_{declared_bytes.value_or(0)} {}

  Result<> append(std::string_view bytes);
  Result<> finish();

  [[nodiscard]] std::uint64_t size() const { return stored_bytes() + buffer_.size(); }
  [[nodiscard]] RequestBody view() const;  // After finish().

 private:
  struct Store {
    Fd file;
    Spool::Charge charge;
  };

  [[nodiscard]] std::uint64_t stored_bytes() const { return store_ ? store_->charge.bytes() : 0; }
  Result<> store_buffer();
  Result<> move_to(Spool::Medium medium);

  Spool& spool_;
  std::uint64_t declared_bytes_;
  std::string buffer_;  // The whole of a small body, else what has yet to be stored.
  std::optional<Store> store_;
};

}  // namespace velocity
